"""Faces that come and go between two searches, fade, or leave in a hurry."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import bench
from facemodels.imaging.images import load_image
from facemodels.video.reading import Clip
from tests.clips import save_clip
from tests.pasted_faces import paste_faces

BACKGROUNDS = ("classroom.gif", "sign-eat.mkv", "head-pose.gif", "sign-sorry.mkv", "talking.mp4")


@pytest.fixture(scope="module")
def portraits(data):
    return sorted((data / "celeba-hq/images").iterdir())


@pytest.fixture(scope="module")
def room(data):
    """With no one in it."""
    return next(Clip(data / "clips/one-by-one.mp4").frames()).resized((320, 180))


def masked(images, rate=25):
    save_clip("a.mp4", images, times_ms=[index * 1000 // rate for index in range(len(images))])
    bench.apply("a.mp4", "b.mp4")
    return [frame.image for frame in Clip(Path("b.mp4")).frames()]


def is_black(image, box):
    return np.asarray(image.crop(box)).max() < 30


@pytest.fixture
def trial(data, portraits, cli, audit_weights, monkeypatch):
    """Returns the faces left uncovered, and how many of as many decoys are covered."""
    monkeypatch.setenv("BENCH_WEIGHTS", str(audit_weights))

    def run(seed, count, length, uncovers_one):
        background = data / "clips" / BACKGROUNDS[seed % len(BACKGROUNDS)]
        (source := Path(f"in-{seed}")).mkdir()
        pasted, decoys = paste_faces(background, portraits, source / "a.mp4", seed, count, length)
        bench.apply(source, output := Path(f"out-{seed}"))
        images = [frame.image for frame in Clip(output / "a.mp4").frames()]
        left = [each for each in pasted if not each.is_covered(images)]
        by_chance = sum(each.is_covered(images) for each in decoys)
        if uncovers_one and not left:  # so that the audit is tried although apply missed none
            min(pasted, key=lambda each: (len(each.frames), each.face_px)).paste_on(images)
            save_clip(output / "a.mp4", images, times_ms=range(0, 40 * len(images), 40))
        if uncovers_one or left:
            files = json.loads(cli("audit", source, output, "--json").stdout)["files"]
            assert files["recognisable"] or files["doubtful"], (seed, left)
        return left, by_chance

    return run


def test_pasted_faces_are_covered_and_one_that_is_left_does_not_pass(trial):
    left, by_chance = trial(0, count=10, length=24, uncovers_one=True)
    assert (left, by_chance < 5) == ([], True)


@pytest.mark.slow
def test_99_in_100_pasted_faces_are_covered(trial, capsys):
    trials = [trial(seed, 8, length=32, uncovers_one=seed % 4 == 0) for seed in range(100, 150)]
    left, by_chance = [each for own, _ in trials for each in own], sum(n for _, n in trials)
    with capsys.disabled():
        print(f"\nOf 400 faces, {len(left)} are left: {left}. {by_chance} decoys are covered.")
    assert len(left) <= 4
    assert by_chance < 400 / 3


@pytest.mark.parametrize("turn", [30, 135, 250])
def test_a_face_that_is_slanted_throughout_is_covered(room, portraits, turn):
    image = room.copy()
    image.paste(load_image(portraits[0]).resize((72, 72)).rotate(turn), (100, 50))
    assert all(is_black(each, (126, 76, 146, 96)) for each in masked([image] * 3))


@pytest.mark.parametrize("order", [1, -1], ids=["in", "out"])
@pytest.mark.parametrize("frames", [4, 50])
def test_a_dissolving_face_is_covered_however_faint(room, portraits, frames, order):
    other = room.transpose(Image.Transpose.ROTATE_180)
    other.paste(load_image(portraits[1]).resize((96, 96)), (30, 40))
    shares = [*[0] * 20, *np.linspace(0, 1, frames + 2)[1:-1], 1, 1]
    images = masked([Image.blend(room, other, share) for share in shares][::order])[::order]
    covered = [is_black(each, (62, 82, 94, 116)) for each in images]
    assert all(covered[index] for index, share in enumerate(shares) if share > 0.03)
    assert not covered[0]


@pytest.mark.parametrize("order", [1, -1], ids=["leaving", "entering"])
@pytest.mark.parametrize(
    ("corner", "part"), [((274, 40), (304, 80, 320, 112)), ((20, -52), (52, 0, 84, 24))]
)
def test_half_a_face_at_the_edge_is_covered_after_a_leap(room, portraits, corner, part, order):
    head, images = load_image(portraits[2]).resize((96, 96)), [room.copy() for _ in range(8)]
    for image, place in zip(images, [(140, 50)] * 4 + [corner], strict=False):
        image.paste(head, place)
    assert is_black(masked(images[::order])[::order][4], part)


def test_a_recording_with_a_wrong_rate_gets_no_larger_mask(room, heads):
    images = [room.copy() for _ in range(30)]
    for index, image in enumerate(images):
        image.paste(heads[0], (7 * index, 40))
    shares = []
    for rate in (30, 1000):
        save_clip(f"{rate}.webm", images, codec="libvpx", rate=rate, times_ms=range(0, 990, 33))
        bench.apply(f"{rate}.webm", "out")
        frames = Clip(Path(f"out/{rate}.webm")).frames()
        shares.append(np.mean([np.asarray(each.image).max(axis=2) < 16 for each in frames]))
    assert shares[1] == pytest.approx(shares[0], abs=0.02)
