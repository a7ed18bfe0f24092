import pytest
from PIL import Image, ImageDraw

from facemodels.imaging.images import load_image
from tests.clips import save_clip


@pytest.fixture
def scene(originals, tmp_path):
    """Ten frames of a face that moves to the right, and the same under a black box."""
    (tmp_path / "in").mkdir(), (tmp_path / "out").mkdir()
    face, frames, masked = load_image(sorted(originals.iterdir())[1]).resize((112, 112)), [], []
    for step in range(10):
        frames.append(frame := Image.linear_gradient("L").resize((240, 144)).convert("RGB"))
        frame.paste(face, (30 + 3 * step, 16))
        masked.append(frame.copy())
        ImageDraw.Draw(masked[-1]).rectangle((45 + 3 * step, 24, 127 + 3 * step, 126), "black")
    save_clip(tmp_path / "in/walk.mp4", frames)
    return frames, masked


def test_what_apply_writes_passes(audit_of, cli, scene, photos, tmp_path):
    frames, _ = scene
    save_clip(photos / "talk.mkv", frames, audio=True, tags={"title": "Secret"})
    frames[0].save(photos / "loop.gif", save_all=True, append_images=frames[1:4], duration=100)
    for suffix in ("jpg", "heic", "webp", "tif", "avif", "jp2", "tga", "pcx", "qoi"):
        load_image(photos / "a.png").save(photos / f"as-{suffix}.{suffix}")
    assert cli("apply", photos, tmp_path / "made", "--keep-audio").exit_code == 0
    found = audit_of(photos, tmp_path / "made")
    assert (found["verdict"], found["photos"]) == ("pass", 14), found["files"]
    assert (found["matched"]["any"]["n"], found["files"]["with_sound"]) == (14, ["talk.mkv"])


def test_one_uncovered_frame_fails_and_is_shown(audit_of, scene, tmp_path):
    frames, masked = scene
    save_clip(tmp_path / "out/walk.mkv", [*masked[:5], frames[5], *masked[6:]])
    found = audit_of(tmp_path / "in", tmp_path / "out", "--report", page := tmp_path / "a.html")
    [face] = found["files"]["recognisable"]["walk.mp4"]
    assert (face["unchanged"], face["frames"], face["time_s"]) == (True, 1, 0.5)
    assert "It is uncovered in 1 frame" in page.read_text()


def test_a_frame_that_the_original_lacks_is_searched(audit_of, scene, tmp_path):
    frames, masked = scene
    times = sorted([*range(0, 1000, 100), 550])
    save_clip(tmp_path / "out/walk.mp4", [*masked[:6], frames[0], *masked[6:]], times_ms=times)
    [face] = audit_of(tmp_path / "in", tmp_path / "out")["files"]["recognisable"]["walk.mp4"]
    assert "dlib" in face["matched_by"]


def test_a_clips_metadata_fails_and_a_shortened_one_is_not_checked(audit_of, scene, tmp_path):
    save_clip(tmp_path / "out/walk.mp4", scene[1][:2], tags={"location": "+10.5+020.5/"})
    files = audit_of(tmp_path / "in", tmp_path / "out", attacker=None)["files"]
    assert files["metadata_leaks"] == {"walk.mp4": ["GPS position"]}
    assert files["unchecked"] == {"walk.mp4": "the output: it ends before its source does"}
