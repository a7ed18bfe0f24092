import json
import shutil
import sys
from pathlib import Path

import pytest
from PIL import Image, ImageFilter, ImageOps

import bench
from bench.suites.suite import BUILT_IN
from facemodels.imaging.images import load_image
from tests.clips import save_clip

FRAMES = 10
HEAD = (10, 0, 86, 96)


def shifted(box, frame):
    return box[0] + 3 * frame, box[1], box[2] + 3 * frame, box[3]


@pytest.fixture(scope="module")
def frames(originals):
    head = load_image(sorted(originals.iterdir())[0]).resize((96, 96))
    scenes = [Image.linear_gradient("L").resize((256, 96)).convert("RGB") for _ in range(FRAMES)]
    for number, scene in enumerate(scenes):
        scene.paste(head, (3 * number, 0))
    return scenes


@pytest.fixture(scope="module")
def source(frames, tmp_path_factory):
    return save_clip(tmp_path_factory.mktemp("clips") / "a.mp4", frames).parent


@pytest.fixture
def suite(yunet_weights, tmp_path):
    path = tmp_path / "suite.toml"
    path.write_text(BUILT_IN["embedded"].read_text().replace('"mtcnn-hog"', '"yunet"'))
    return path


@pytest.fixture
def scored(source, suite):
    def score(images, name="a.mp4", **options):
        Path("outputs").mkdir()
        save_clip(Path("outputs", name), images, **options)
        return bench.score(source, "outputs", suite=suite)

    return score


def covered(frames, but=(), cover=lambda region: Image.new("RGB", region.size)):
    images = [frame.copy() for frame in frames]
    for number, image in enumerate(images):
        if number not in but:
            image.paste(cover(image.crop(shifted(HEAD, number))), shifted(HEAD, number))
    return images


def values(run):
    names = ("missed", "longest_gap_s", "tracks_missed", "worst_frame.embedded-recogniser")
    return [run.metrics[f"video.{name}"].value for name in names]


def test_frames_that_slip_through_are_counted_and_matched(frames, scored):
    run = scored(covered(frames, but={1, 5, 6, 7}), "a_anonymized.mkv")
    assert run.complete
    assert values(run) == pytest.approx([0.4, 0.3, 1, 1])
    assert run.metrics["video.flicker"].value > 0.05
    assert not run.metrics["video.missed"].seen


def test_a_blur_is_no_miss(frames, scored):
    run = scored(covered(frames, cover=lambda region: region.filter(ImageFilter.BoxBlur(12))))
    assert values(run)[:3] == [0, 0, 0]


def test_a_rescaled_darkened_and_retimed_copy_misses_every_frame(frames, scored):
    copies = [frame.resize((128, 48)).point(lambda level: level // 2) for frame in frames]
    late = [copies[0], *copies]
    run = scored([each for each in late for _ in "ab"], times_ms=range(0, 1100, 50))
    assert values(run)[0] == 1


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda frames: frames[:3], "ends before"),
        (lambda frames: frames * 2, "goes on"),
        (lambda frames: [ImageOps.flip(each) for each in frames], "not its source's picture"),
        (lambda frames: [each.rotate(90, expand=True) for each in frames], "on its side"),
    ],
)
def test_an_output_that_does_not_fit_is_a_failure_and_no_privacy(frames, scored, change, reason):
    run = scored(change(frames))
    assert not run.complete
    assert reason in run.clips.files[0].reason
    assert run.metrics["video.missed"].value is None


def test_runs_on_clips_make_a_board_that_is_checked(source, suite, cli):
    none, mask = (bench.run(name, source, suite=suite, out=name) for name in ("none", "mask"))
    assert values(none) == pytest.approx([1, 1, 1, 1])
    assert none.metrics["video.flicker"].value == 0
    assert (values(mask), mask.metrics["video.missed"].seen) == ([0, 0, 0, 0], True)
    assert values(bench.score(source, "mask", suite=suite)) == values(mask)
    assert cli("compare", "mask", "none", "--gate", "video.missed").exit_code != 0
    for name in ("none", "mask"):
        assert cli("leaderboard", "--add", name, "--dir", "boards").exit_code == 0
    [page] = Path("boards").glob("*/README.md")
    assert "10 of 10" in page.read_text()
    result = page.with_name("none") / "result.json"
    stored = json.loads(result.read_text())
    stored["metrics"]["video.missed"]["value"] = 0.5
    result.write_text(json.dumps(stored))
    assert cli("leaderboard", "--check", "--dir", "boards").exit_code == 1


def test_a_method_that_fails_on_a_clip_is_not_masked_for(source, suite):
    run = bench.run(lambda image: None, source, suite=suite)
    assert (run.complete, run.clips.files[0].status) == (False, "failed")


def test_a_command_is_given_the_clips_file(source, suite, cli):
    script = "import shutil, sys; shutil.copytree(sys.argv[1], sys.argv[2], dirs_exist_ok=True)"
    command = json.dumps([sys.executable, "-c", script, "{input}", "{output}"])
    Path("copy.toml").write_text(f'name = "copy"\nclips = true\ncommand = {command}\n')
    done = cli("run", "--method", "copy.toml", "--data", source, "--suite", suite)
    assert (done.exit_code, "10 of 10" in done.stdout) == (0, True)


def test_clips_beside_photos_leave_the_photos_metrics_alone(source, suite, originals):
    Path("both").mkdir()
    shutil.copy(sorted(originals.iterdir())[0], "both")
    alone = bench.run("mask", "both", suite=suite, out="alone")
    shutil.copy(source / "a.mp4", "both")
    both = bench.run("mask", "both", suite=suite, out="together")
    assert (both.dataset.hash, both.warnings) == (alone.dataset.hash, alone.warnings)
    assert both.metrics["sid"] == alone.metrics["sid"]
    assert both.metrics["video.missed"].n == FRAMES
