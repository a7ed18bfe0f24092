import json
import unicodedata
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image

import bench
from bench.data.boxes import Correction, answers
from facemodels.imaging.faces import Face
from facemodels.imaging.images import load_image
from facemodels.video.reading import Clip
from tests.bench.applying.looking import FACES, boxes_file, is_black
from tests.clips import save_clip

CORNER = [204, 92, 222, 110]
OUTER, INNER, BESIDE = Face((0, 0, 100, 100)), Face((10, 10, 40, 40)), Face((50, 50, 82, 82))


def red(image):
    return Image.new("RGB", image.size, "red")


def said(action, face, **more):
    return Correction(file="a.png", action=action, box=face.box, **more)


@pytest.mark.parametrize(
    ("faces", "corrections", "wanted"),
    [
        ([INNER, OUTER, BESIDE], [said("spare", OUTER)], {1: "show"}),
        ([INNER, OUTER], [said("accept", OUTER), said("show", INNER)], {0: "show", 1: "accept"}),
        ([INNER, BESIDE], [said("show", OUTER)], {}),
        ([INNER], [said("show", OUTER)], {0: "show"}),
        ([INNER], [said("show", OUTER, seen="by the page")], {}),
        ([INNER], [said("accept", OUTER), said("no_face", OUTER)], {}),
        ([INNER], [said("add", INNER), said("show", INNER)], {}),
        ([INNER], [said("accept", INNER), said("show", INNER)], {0: "accept"}),
    ],
)
def test_a_box_is_about_one_face_at_most(faces, corrections, wanted):
    assert answers(faces, corrections) == wanted


@pytest.mark.parametrize(
    "name",
    ["./day 1/é.png", "day 1\\é.png", ".\\day 1//é.png ", "Day 1/É.PNG", "{event}/day 1/é.png",
     unicodedata.normalize("NFD", "day 1/é.png")],
)  # fmt: skip
def test_a_name_is_read_as_people_type_it(event, name):
    (event / "day 1/a.png").rename(event / "day 1/é.png")
    box = {"file": name.format(event=event), "action": "add", "box": CORNER}
    bench.apply(event, "out", boxes=boxes_file(box))
    assert is_black("out/day 1/é.png", CORNER)


def test_a_typo_is_refused_also_beside_a_right_name(event):
    right = {"file": "wall.jpg", "action": "add", "box": [1, 1, 9, 9]}
    with pytest.raises(bench.UsageError, match=r"Did you mean wall\.jpg"):
        bench.apply(event / "wall.jpg", "out", boxes=boxes_file(right, right | {"file": "wal.jpg"}))
    others = boxes_file(right, right | {"file": "day 1/a.png"})
    assert bench.apply(event / "wall.jpg", "out", boxes=others).complete


@pytest.mark.parametrize(
    ("action", "shows"), [("show", True), ("accept", False), ("no_face", False), ("spare", False)]
)
def test_only_show_puts_a_real_face_back_in_place_of_a_new_one(couple, action, shows):
    couple.save("a.png")
    box = {"file": "a.png", "action": action, "box": [25, 25, 72, 88]}
    release = bench.apply("a.png", "b.png", red, boxes=boxes_file(box, version=1))
    output = load_image(Path("b.png"))
    assert output.getpixel((48, 60)) == (couple.getpixel((48, 60)) if shows else (255, 0, 0))
    assert output.getpixel((148, 60)) == (255, 0, 0)
    assert ("write `show`" in release.as_text()) == (action == "spare")


def test_a_box_around_two_people_shows_neither_and_says_so(couple):
    couple.save("a.png")
    box = {"file": "a.png", "action": "spare", "box": [0, 0, 224, 112]}
    assert "must fit one face" in bench.apply("a.png", "b.png", boxes=boxes_file(box)).as_text()
    assert all(is_black("b.png", face) for face in FACES)


@pytest.mark.parametrize("method", ["blur", red])
def test_cover_this_masks_a_face_that_the_method_had_not_hidden_well(couple, method):
    couple.save("a.png")
    box = {"file": "a.png", "action": "add", "box": [25, 25, 72, 88]}
    bench.apply("a.png", "b.png", method, boxes=boxes_file(box))
    assert [is_black("b.png", face) for face in FACES] == [True, False]


def test_show_ends_when_another_photo_takes_the_name(couple):
    couple.save("a.png")
    box = {"file": "a.png", "action": "show", "box": [25, 25, 72, 88], "seen": "0123456789abcdef"}
    assert "no longer holds" in bench.apply("a.png", "b.png", boxes=boxes_file(box)).as_text()
    assert is_black("b.png", FACES[0])


def test_a_box_moves_along_its_path():
    save_clip("a.mp4", [Image.new("RGB", (160, 48), "teal")] * 5)
    path = [[0, 10, 10, 30, 30], [0.4, 130, 10, 150, 30]]
    box = {"file": "a.mp4", "action": "add", "box": path[0][1:], "path": path}
    bench.apply("a.mp4", "b.mp4", boxes=boxes_file(box))
    rows = [np.asarray(frame.image)[20, 20::30, 1] < 30 for frame in Clip(Path("b.mp4")).frames()]
    assert np.array_equal(rows, np.eye(5, dtype=bool))


@pytest.mark.parametrize(
    ("box", "message"),
    [
        ({"action": "add"}, "needs a box"),
        ({"action": "add", "box": CORNER, "start_s": 3}, "after its last frame"),
        ({"action": "add", "box": CORNER, "path": [[1, *CORNER], [0, *CORNER]]}, "must rise"),
        ({"action": "cover", "box": CORNER}, "'add'"),
    ],
)
def test_a_mark_that_would_do_nothing_is_refused(couple, box, message):
    couple.save("a.png")
    Path("boxes.json").write_text(json.dumps({"boxes": [{"file": "a.png", **box}]}))
    with pytest.raises(bench.UsageError, match=message):
        bench.apply("a.png", "b.png", boxes="boxes.json")


def test_a_run_without_the_boxes_covers_a_shown_face_and_says_so(couple):
    couple.save("a.png")
    box = {"file": "a.png", "action": "show", "box": [0, 0, 96, 96]}
    bench.apply("a.png", "b.png", boxes=boxes_file(box))
    assert not is_black("b.png", FACES[0])
    assert "covered again in a.png" in bench.apply("a.png", "b.png").as_text()
    assert is_black("b.png", FACES[0])


@pytest.mark.parametrize(("version", "box"), [(1, [40, 10, 50, 30]), (2, [80, 10, 100, 30])])
def test_version_1_measures_a_stretched_clip_in_its_stored_pixels(version, box):
    with av.open("a.mp4", "w") as file:
        stream = file.add_stream("libx264", 10, width=64, height=48)
        stream.codec_context.sample_aspect_ratio = Fraction(2)
        frame = av.VideoFrame.from_image(Image.new("RGB", (64, 48), "teal"))
        file.mux([*stream.encode(frame), *stream.encode()])
    mark = {"file": "a.mp4", "action": "add", "box": box}
    bench.apply("a.mp4", "b.mp4", boxes=boxes_file(mark, version=version))
    [frame] = Clip(Path("b.mp4")).frames()
    assert [frame.image.getpixel((x, 20))[1] < 30 for x in (45, 90)] == [False, True]


def test_an_empty_file_is_not_taken_for_no_boxes(event):
    Path("boxes.toml").touch()
    with pytest.raises(bench.UsageError, match="is empty"):
        bench.apply(event, "out", boxes="boxes.toml")
