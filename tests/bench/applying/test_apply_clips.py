import json
import shutil
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image, ImageFilter

import bench
from facemodels.video.reading import Clip
from tests.clips import save_clip


def scene(head, left, background=(90, 140, 200)):
    image = Image.new("RGB", (192, 96), background)
    if head:
        image.paste(head, (left, 0))
    return image


def face_of(frame, left):
    return np.asarray(frame.image.crop((left + 34, 42, left + 62, 76)), float)


def frames_of(name):
    return list(Clip(Path(name)).frames())


def test_a_face_stays_covered_through_frames_in_which_it_cannot_be_found(heads):
    smear = heads[0].filter(ImageFilter.GaussianBlur(9))
    unfindable = {0, 1, 6, 7, 8, 9, 10, 11, 12}
    save_clip("a.mp4", [scene(smear if n in unfindable else heads[0], 5 * n) for n in range(16)])
    [report] = bench.apply("a.mp4", "b.mp4").files
    assert (report.frames, report.face_frames, len(report.faces)) == (16, 16, 1)
    assert all(face_of(frame, 5 * frame.index).max() < 20 for frame in frames_of("b.mp4"))


def test_a_sideways_face_is_followed_back_from_where_the_search_finds_it(heads):
    lying = heads[0].rotate(180).resize((48, 48))
    save_clip("a.mp4", [scene(lying if n >= 2 else None, 4 * n) for n in range(14)])
    bench.apply("a.mp4", "b.mp4")
    for frame in frames_of("b.mp4")[2:]:
        assert max(frame.image.getpixel((4 * frame.index + 24, 20))) < 20


def test_a_face_that_never_shows_clearly_is_covered_as_in_a_photo(heads):
    faint = heads[0].filter(ImageFilter.GaussianBlur(8))
    save_clip("a.mp4", [scene(faint, n) for n in range(6)])
    [face] = bench.apply("a.mp4", "b.mp4").files[0].faces
    assert face.score < 0.7
    assert all(face_of(frame, frame.index).max() < 20 for frame in frames_of("b.mp4"))


def test_a_clip_in_an_unknown_colour_space_fails_alone(heads):
    Path("event").mkdir()
    save_clip("event/b.mp4", [scene(heads[0], 0)])
    with av.open("event/a.mp4", "w") as file:
        stream = file.add_stream("libx264", 10, width=64, height=64)
        stream.codec_context.colorspace = 14  # ICtCp
        file.mux([*stream.encode(av.VideoFrame(64, 64, "yuv420p")), *stream.encode()])
    unknown, plain = bench.apply("event", "out").files
    assert (unknown.status, plain.status) == ("failed", "written")
    assert "colours" in unknown.reason


def test_a_track_ends_at_a_cut(heads):
    save_clip("a.mkv", [scene(heads[0], 0)] * 5 + [scene(None, 0, "white")] * 5)
    bench.apply("a.mkv", "b.mkv")
    covered = [face_of(frame, 0).max() < 20 for frame in frames_of("b.mkv")]
    assert covered == [True] * 5 + [False] * 5


def test_a_generative_method_gives_a_track_one_new_face(heads):
    colours = iter(["red", "lime"])
    save_clip("a.mp4", [scene(heads[0], 6 * n) for n in range(8)])
    bench.apply("a.mp4", "b.mp4", lambda image: Image.new("RGB", image.size, next(colours)))
    for frame in frames_of("b.mp4"):
        assert np.abs(face_of(frame, 6 * frame.index) - (255, 0, 0)).max() < 25


def test_a_phones_clip_is_covered_upright_and_loses_its_sound_unless_asked(heads, cli):
    save_clip("a.mov", [scene(heads[0], 0).rotate(90, expand=True)] * 3, rotation=-90, audio=True)
    assert "Sound dropped" in cli("apply", "a.mov", "b.mov").stdout
    assert "voices" in cli("apply", "a.mov", "c.mov", "--keep-audio").stdout
    assert [Clip(Path(name)).has_audio for name in ("b.mov", "c.mov")] == [False, True]
    assert all(face_of(frame, 0).max() < 20 for frame in frames_of("b.mov"))


def test_boxes_hold_for_their_stretch_of_a_clip(heads):
    save_clip("a.mp4", [scene(heads[0], 0)] * 6)
    boxes = [
        {"file": "a.mp4", "action": "spare", "box": [0, 0, 96, 96], "end_s": 0.1},
        {"file": "a.mp4", "action": "add", "box": [120, 30, 170, 80], "start_s": 0.4},
    ]
    Path("boxes.json").write_text(json.dumps({"boxes": boxes}))
    bench.apply("a.mp4", "b.mp4", boxes="boxes.json")
    frames = frames_of("b.mp4")
    assert [face_of(each, 0).max() < 20 for each in frames] == [False] * 2 + [True] * 4
    assert [face_of(each, 96).max() < 20 for each in frames] == [False] * 4 + [True] * 2


@pytest.mark.parametrize("name", ["talking.mp4", "sign-eat.mkv", "classroom.gif"])
def test_a_cut_off_clip_gets_a_clear_error_and_no_output(data, cli, name):
    Path(name).write_bytes((data / "clips" / name).read_bytes()[:100_000])
    result = cli("apply", name, "out")
    assert (result.exit_code, "cut off" in result.output) == (2, True)
    assert not list(Path("out").iterdir())


def test_a_container_that_is_not_written_becomes_an_mp4_that_pairs(heads, cli):
    Path("event").mkdir()
    save_clip("event/a.wmv", [scene(heads[0], 0)] * 2, codec="wmv2")
    save_clip("event/a.mp4", [scene(heads[1], 90)] * 2)
    Path("event/code.ts").write_text("export {};\n")
    done = cli("apply", "event", "out")
    assert (done.exit_code, "a.wmv is written as MP4" in done.stdout) == (0, True)
    assert all(face_of(frame, 0).max() < 20 for frame in frames_of("out/a.wmv.mp4"))
    audit = cli("audit", "event", "out", "--json", "--attacker", "embedded-recogniser")
    assert json.loads(audit.stdout)["outputs"] == {"a.mp4": "a.mp4", "a.wmv": "a.wmv.mp4"}
    assert "end b.wmv in .mp4" in cli("apply", "event/a.wmv", "b.wmv").output


def test_a_motion_photos_video_is_left_out_with_a_warning(heads):
    heads[0].save("a.jpg")
    video = Path(save_clip("a.mp4", [heads[0]] * 2)).read_bytes()
    assert not bench.apply("a.jpg", "plain").warnings
    Path("a.jpg").write_bytes(Path("a.jpg").read_bytes() + video)
    assert "motion photo" in bench.apply("a.jpg", "out").warnings[0]
    assert b"ftyp" not in Path("out/a.jpg").read_bytes()


@pytest.mark.slow
def test_the_audit_takes_no_passing_hand_for_a_missed_face(data, cli):
    Path("event").mkdir()
    shutil.copy(data / "clips/sign-eat.mkv", "event")
    assert cli("apply", "event", "release").exit_code == 0
    assert "is unchanged" not in cli("audit", "event", "release").output
