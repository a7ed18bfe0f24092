import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image, ImageOps

import bench
from bench.applying import command, placing
from facemodels.imaging.images import load_image
from facemodels.search.search import FaceSearch
from facemodels.util.paths import cache_home
from tests.bench.applying.looking import FACES, boxes_file, contents, is_black
from tests.clips import save_clip

PHOTO, CORNER = "out/day 1/a.png", [204, 92, 222, 110]
BY_HAND = {"file": "day 1/a.png", "action": "add", "box": CORNER}


@pytest.fixture(autouse=True)
def _no_records(tmp_path, monkeypatch):
    monkeypatch.setenv("BENCH_HOME", str(tmp_path / "cache"))


@pytest.fixture(params=["as it was", "cache deleted", "release moved", "originals moved"])
def meanwhile(request):
    """Does that, and gives the folders. Only after the second is there no record."""

    def do():
        if request.param == "cache deleted":
            shutil.rmtree(cache_home())
        if request.param == "release moved":
            return Path("event"), Path("out").rename("moved")
        is_moved = request.param == "originals moved"
        return Path("event").rename("moved") if is_moved else Path("event"), Path("out")

    do.has_record = request.param != "cache deleted"
    return do


def set_aside():
    return list(contents("user-data").values())


def paint(path):
    image = load_image(Path(path))
    image.paste("red", CORNER)
    image.save(path)


def test_a_cover_added_by_hand_outlasts_a_run_without_its_boxes(event, meanwhile):
    bench.apply(event, "out", boxes=boxes_file(BY_HAND))
    before = contents("out")
    source, out = meanwhile()
    release = bench.apply(source, out)
    assert release.complete == meanwhile.has_record
    assert ("are kept in day 1/a.png" in release.as_text()) == meanwhile.has_record
    assert contents(out) == before
    bench.apply(source, out, overwrite=True)
    assert contents(out) == before


def test_it_outlasts_another_method_other_boxes_a_new_export_and_a_deleted_output(event, couple):
    bench.apply(event, "out", boxes=boxes_file(BY_HAND))
    bench.apply(event, "out", "veil")
    bench.apply(event, "out", boxes=boxes_file(BY_HAND | {"box": [200, 2, 220, 20]}))
    couple.point(lambda level: level + 3).save(event / "day 1/a.png")
    bench.apply(event, "out")
    shutil.rmtree("out")
    bench.apply(event, "out", allow_less_cover=True)
    assert [is_black(PHOTO, box) for box in (CORNER, (200, 2, 220, 20))] == [True, True]


def test_the_user_can_take_it_back(event, cli):
    bench.apply(event, "out", boxes=boxes_file(BY_HAND))
    assert cli("apply", event, "out", "--boxes", boxes_file(), "--allow-less-cover").exit_code == 0
    assert not is_black(PHOTO, CORNER)
    assert not bench.apply(event, "out").warnings


def test_a_clips_cover_outlasts_a_shorter_time_and_a_deleted_cache(heads):
    save_clip("a.mp4", [Image.new("RGB", (96, 64), "teal")] * 5)
    mark = {"file": "a.mp4", "action": "add", "box": [20, 20, 50, 50], "start_s": 0.1}
    bench.apply("a.mp4", "b.mp4", boxes=boxes_file(mark | {"end_s": 0.2}))
    assert not bench.apply("a.mp4", "b.mp4", boxes=boxes_file(mark | {"end_s": 0.3})).warnings
    before = Path("b.mp4").read_bytes()
    bench.apply("a.mp4", "b.mp4", boxes=boxes_file(mark | {"end_s": 0.1}))
    shutil.rmtree(cache_home())
    with pytest.raises(bench.UsageError, match=r"at 0\.10 s, and the new one would not"):
        bench.apply("a.mp4", "b.mp4", overwrite=True)
    assert Path("b.mp4").read_bytes() == before


def test_an_output_that_was_painted_over_stays_where_it_is(event, meanwhile, cli):
    bench.apply(event, "out")
    paint(PHOTO)
    before = contents("out")
    source, out = meanwhile()
    for flags, remedy in ([], "--overwrite"), (["--overwrite"], "--allow-less-cover"):
        done = cli("apply", source, out, *flags)
        assert (done.exit_code, remedy in done.stdout, contents(out)) == (1, True, before)
    assert bench.apply(source, out, boxes=boxes_file(BY_HAND), overwrite=True).complete
    shutil.rmtree(cache_home())
    assert set_aside() == [before["day 1/a.png"]]


def test_an_original_in_an_outputs_place_is_not_taken_for_it(event):
    bench.apply(event, "out")
    shutil.copyfile(event / "day 1/a.png", PHOTO)
    assert not bench.apply(event, "out").complete
    assert bench.apply(event, "out", overwrite=True).complete
    assert is_black(PHOTO, FACES[0])


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (("mask", {}), ("mask", {"margin": 0.1})),
        (("veil", {}), ("blur", {})),
        (("mask", {}), (ImageOps.flip, {})),
        (("blur", {"sigma": 0.2}), ("blur", {"sigma": 0.1})),
        (("blur", {}), ("pixelate", {"blocks": 16})),
    ],
)
def test_a_method_that_hides_less_needs_the_users_word(event, before, after):
    def apply(method, parameters, **options):
        return bench.apply(event, "out", method, parameters=parameters, **options)

    apply(*before)
    strong = contents("out")
    with pytest.raises(bench.UsageError, match="--allow-less-cover"):
        apply(*after)
    assert contents("out") == strong
    assert apply(*after, allow_less_cover=True).complete
    assert contents("out") != strong
    assert apply(*before).complete
    assert contents("out") == strong


def test_a_weaker_method_replaces_nothing_whatever_happened_since(event, meanwhile, cli):
    bench.apply(event, "out")
    before = contents("out")
    source, out = meanwhile()
    assert cli("apply", source, out, "--method", "blur").exit_code != 0
    assert contents(out) == before


def test_a_search_that_now_misses_a_face_does_not_uncover_it(event, monkeypatch):
    bench.apply(event, "out")
    find = FaceSearch.find
    monkeypatch.setattr(FaceSearch, "find", lambda search, image: find(search, image)[1:])
    monkeypatch.setattr(command, "software_hash", lambda: "an update")
    photo, wall = bench.apply(event, "out").files
    assert (photo.status, wall.status) == ("failed", "written")
    assert all(is_black(PHOTO, face) for face in FACES)


def test_another_input_does_not_overwrite_a_file_of_the_same_name(event, heads, meanwhile):
    bench.apply(event, "out")
    before = contents("out")
    _, out = meanwhile()
    Path("second").mkdir()
    heads[0].save("second/wall.jpg")
    assert not bench.apply("second", out).complete
    with pytest.raises(bench.UsageError, match="--overwrite"):
        bench.apply("second/wall.jpg", out)
    assert contents(out) == before
    bench.apply("second", out, overwrite=True)
    assert set_aside() == [before["wall.jpg"]]


def test_inputs_with_other_names_can_share_a_release(event, heads):
    bench.apply(event, "out")
    Path("second").mkdir()
    heads[0].save("second/b.jpg")
    release = bench.apply("second", "out")
    assert release.complete
    assert "also holds outputs of another input: wall.jpg, day 1/a.png" in release.as_text()


def test_a_card_that_is_filled_again_does_not_cost_the_earlier_output(event, heads):
    bench.apply(event, "out")
    before = contents("out")
    heads[0].save(event / "wall.jpg")
    (event / "day 1/a.png").write_bytes(b"damaged")
    assert [each.status for each in bench.apply(event, "out").files] == ["failed", "written"]
    assert sorted(set_aside()) == sorted(before.values())
    assert list(contents("out")) == ["wall.jpg"]


def test_the_output_of_a_deleted_original_is_listed_and_left(event, meanwhile, cli):
    bench.apply(event, "out")
    (event / "day 1/a.png").unlink()
    source, out = meanwhile()
    for _ in range(2):
        done = cli("apply", source, out)
        assert (done.exit_code, "delete or move (1):\n  day 1/a.png" in done.stdout) == (1, True)
    (out / "day 1/a.png").unlink()
    assert bench.apply(source, out).complete


def test_names_that_differ_only_in_case_are_pointed_out(event, heads):
    heads[0].save(event / "Wall.jpg")
    assert "Wall.jpg, wall.jpg differ only in letter case" in bench.apply(event, "out").as_text()


@pytest.mark.parametrize("overwrite", [False, True])
def test_on_a_disk_that_ignores_case_one_output_does_not_replace_another(event, heads, overwrite):
    (event / "DAY 1").mkdir()
    heads[0].save(event / "DAY 1/a.png")
    Path("out/day 1").mkdir(parents=True)
    Path("out/DAY 1").symlink_to("day 1")
    first, second, _ = bench.apply(event, "out", overwrite=overwrite).files
    assert (first.status, second.status) == ("written", "failed")
    assert load_image(Path(PHOTO)).size == heads[0].size


@pytest.mark.parametrize("name", ["wall.jpg", "day 1", "wall.jpg/inner"])
def test_someone_elses_file_is_not_touched(event, name):
    (mine := Path("out", name)).parent.mkdir(parents=True)
    mine.write_bytes(b"mine")
    assert not bench.apply(event, "out").complete
    assert mine.read_bytes() == b"mine"


KILLED_IN_A_CLIP = """
import os, signal, bench
from facemodels.video.writing import ClipWriter
ClipWriter.finish = lambda writer: os.kill(os.getpid(), signal.SIGKILL)
bench.apply("clips", "out")
"""


def test_a_killed_run_leaves_nothing_in_the_release(heads, root):
    Path("clips").mkdir()
    save_clip("clips/a.mkv", [heads[0]] * 3)
    environment = os.environ | {"PYTHONPATH": str(root)}
    killed = subprocess.run([sys.executable, "-c", KILLED_IN_A_CLIP], env=environment)
    assert (killed.returncode, contents("out")) == (-signal.SIGKILL, {})
    Path("out/gone").mkdir()
    Path("out/gone/.1234.deidbench-unfinished").write_bytes(b"half copied")
    assert bench.apply("clips", "out").complete
    assert list(contents("out")) == ["a.mkv"]
    assert not list(cache_home().rglob("unfinished"))


def test_a_run_stopped_between_its_record_and_its_file_goes_on(event, monkeypatch):
    bench.apply(event, "out")
    record = placing.Placer._record

    def stop(placer, job, report, content):
        record(placer, job, report, content)
        if report.status == "written":
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(placing.Placer, "_record", stop)
        with pytest.raises(KeyboardInterrupt):
            bench.apply(event, "out", boxes=boxes_file(BY_HAND))
    assert sorted(contents("out")) == ["day 1/a.png", "wall.jpg"]
    assert bench.apply(event, "out", boxes="boxes.json").complete
    assert is_black(PHOTO, CORNER)


def test_a_function_has_no_fingerprint_so_its_outputs_are_made_again(event):
    for colour in (255, 0, 0), (0, 0, 255):
        bench.apply(event, "out", lambda image, c=colour: Image.new("RGB", image.size, c))
        assert load_image(Path(PHOTO)).getpixel((48, 60)) == colour
