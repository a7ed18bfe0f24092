"""Each folder of the shared release cases, through `bench apply` and then `bench audit`."""

import json
from pathlib import Path

import av
import numpy as np
import pytest

from facemodels.imaging.images import load_image
from facemodels.video.reading import Clip
from tests.clips import distance


@pytest.fixture
def release(data, cli, audit_weights, monkeypatch):
    """Returns the case's folder, once every file of it is written and the audit has passed."""
    monkeypatch.setenv("BENCH_WEIGHTS", str(audit_weights))

    def run(case, exit_code=0):
        source = data / "release-cases" / case
        applied = cli("apply", source, "out", "--json")
        assert applied.exit_code == exit_code, applied.output
        assert sorted(p.name for p in Path("out").iterdir()) == sorted(
            p.name for p in source.iterdir()
        )
        audit = json.loads(cli("audit", source, "out", "--json").stdout)
        assert audit["verdict"] == "pass", (audit["reasons"], audit["files"])
        assert len(audit["outputs"]) == len(list(source.iterdir()))
        return source, json.loads(applied.stdout)

    return run


def stored_frames(name):
    """As any program decodes them, and not through our reader."""
    with av.open(f"out/{name}") as file:
        return [frame.to_image() for frame in file.decode(video=0)]


def are_black(images, *boxes):
    return all(np.asarray(image.crop(box)).max() < 32 for image in images for box in boxes)


def has_red_name(image):
    red, green, _ = np.moveaxis(np.asarray(image, int), -1, 0)
    return (red[:30] - green[:30] > 80).sum() > 20


def test_turns_mid_stream(release):
    release("turns-mid-stream")
    frames = stored_frames("class.webm")
    assert [each.size for each in frames] == [(360, 640)] * 6 + [(640, 360)] * 12
    faces = [(98, 210, 106, 220), (175, 176, 183, 186), (314, 178, 322, 188), (419, 216, 427, 226)]
    assert are_black(frames[6:], *faces)


def test_grows_mid_stream(release):
    release("grows-mid-stream")
    last = stored_frames("call.webm")[-1]
    assert last.size == (480, 360)
    assert are_black([last], (220, 90, 250, 130))


def test_brief_sideways(release):
    release("brief-sideways")
    assert are_black(stored_frames("clip.mp4")[9:16], (85, 85, 140, 125))


def test_dissolve(release):
    release("dissolve")
    assert are_black(stored_frames("clip.mp4")[5:], (60, 95, 100, 135), (330, 80, 365, 125))


def test_fast_exit(release):
    release("fast-exit")
    assert are_black(stored_frames("clip.mp4")[13:14], (455, 100, 480, 160))


def test_transparent(release):
    release("transparent")
    assert are_black(stored_frames("vp9.webm"), (0, 0, 120, 240), (270, 0, 320, 240))


def test_container_crop(release):
    source, _ = release("container-crop")
    with av.open(source / "clip.mov") as file:
        assert has_red_name(next(file.decode(video=0)).to_image())
    assert {(f.size, has_red_name(f)) for f in stored_frames("clip.mov")} == {((240, 180), False)}


def test_anamorphic_webm(release):
    release("anamorphic-webm")
    assert {each.size for each in stored_frames("clip.webm")} == {(320, 240)}


def test_interlaced(release):
    release("interlaced")
    for frame in stored_frames("clip.mp4"):
        rows = np.asarray(frame.convert("L"), float)
        assert distance(rows[1:], rows[:-1]) < distance(rows[2:], rows[:-2])


def test_hdr_photo(release, data):
    release("hdr-photo")
    same_scene = next(Clip(data / "release-cases/refused/ordinary.mp4").frames()).image
    below_the_face = (0, 130, 320, 240)
    made = load_image(Path("out/photo.avif"))
    assert distance(made.crop(below_the_face), same_scene.crop(below_the_face)) < 8


def test_two_video_tracks(release):
    _, report = release("two-video-tracks", exit_code=1)
    failed = [each["file"] for each in report["files"] if each["status"] == "failed"]
    assert failed == ["clip.mp4, video track 2"]


@pytest.mark.parametrize(
    "case", ["skipped-videos", pytest.param("refused", marks=pytest.mark.slow)]
)
def test_every_video_is_written(release, case):
    release(case)
    for path in Path("out").iterdir():
        assert are_black([frame.image for frame in Clip(path).frames()], (148, 65, 168, 90))


@pytest.mark.parametrize("case", ["fast-pan", "half-width", "same-stem", "thumbnail-sidecar"])
def test_the_audit_raises_no_false_alarm(release, case):
    release(case)
