import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageCms, ImageOps, PngImagePlugin

import bench
from facemodels.imaging.images import load_image
from tests.bench.applying.looking import FACES, SKY, contents, is_black


@pytest.mark.parametrize("suffix", ["JPG", "png", "webp", "tif", "bmp", "heic", "avif", "gif"])
def test_a_photo_keeps_its_format_size_and_colour_and_loses_its_metadata(couple, suffix, cli):
    exif, text = Image.Exif(), PngImagePlugin.PngInfo()
    exif[0x013B] = "Anna Secret"
    text.add_text("Author", "Anna Secret")
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    couple.save(f"a.{suffix}", exif=exif, pnginfo=text, icc_profile=profile, comment="Anna Secret")
    assert cli("apply", f"a.{suffix}", "out").exit_code == 0
    output = Path(f"out/a.{suffix}")
    with Image.open(f"a.{suffix}") as old, Image.open(output) as new:
        assert (new.format, new.size) == (old.format, old.size)
    assert all(is_black(output, face) for face in FACES)
    assert load_image(output).getpixel(SKY) == pytest.approx(couple.getpixel(SKY), abs=8)
    assert b"Anna" not in output.read_bytes()
    assert b"acsp" not in output.read_bytes()


def test_a_phones_jpeg_comes_out_upright_at_its_own_quality(couple):
    exif = Image.Exif()
    exif[0x0112] = 6
    couple.rotate(90, expand=True).save("a.jpg", quality=62, exif=exif)
    bench.apply("a.jpg", "b.jpeg")
    with Image.open("a.jpg") as old, Image.open("b.jpeg") as new:
        assert (new.size, new.quantization) == (couple.size, old.quantization)
        assert not new.getexif()
    assert all(is_black("b.jpeg", face) for face in FACES)


def test_transparency_stays_but_holds_no_face(couple):
    image = couple.copy()
    image.putalpha(couple.convert("L").point(lambda level: max(level, 1)))
    image.paste((200, 10, 10, 0), (210, 100, 224, 112))
    image.save("a.png")
    bench.apply("a.png", "b.png")
    with Image.open("b.png") as new:
        assert new.getpixel(SKY) == (0, 0, 0, 0)
        assert new.crop(FACES[0]).getcolors() == [(28 * 34, (0, 0, 0, 255))]


def test_a_folder_lists_what_has_no_face_and_what_was_not_copied(event, couple, cli):
    (event / "guests.txt").write_text("Anna")
    (event / "raw.CR2").write_bytes(b"raw")
    (event / "half.png").write_bytes((event / "day 1/a.png").read_bytes()[:2000])
    couple.save(event / "pages.tif", save_all=True, append_images=[couple])
    result = cli("apply", event, "out", "--json")
    assert result.exit_code == 1
    files = {each["file"]: each for each in json.loads(result.stdout)["files"]}
    assert {name: each["status"] for name, each in files.items()} == {
        "day 1/a.png": "written", "wall.jpg": "written", "guests.txt": "not_copied",
        "raw.CR2": "failed", "half.png": "failed", "pages.tif": "failed",
    }  # fmt: skip
    assert sorted(contents(Path("out"))) == ["day 1/a.png", "wall.jpg"]
    assert "No face found, so look at (1):\n  wall.jpg" in cli("apply", event, "out").stdout


def broken(image):
    raise RuntimeError("no luck")


@pytest.mark.parametrize(
    ("method", "parameters", "reason"),
    [
        (broken, {}, "no luck"),
        ("none", {}, "as it was"),
        ("blur", {"sigma": 0.0001}, "as it was"),
        (ImageOps.invert, {}, "as it was"),
        (lambda image: image.resize((90, 30)), {}, "shape"),
    ],
)
def test_nothing_passes_through_a_method_that_fails(couple, method, parameters, reason):
    couple.save("a.png")
    [report] = bench.apply("a.png", "b.png", method, parameters=parameters).files
    [(why, count)] = report.masked.items()
    assert (reason in why, count) == (True, 2)
    assert all(is_black("b.png", face) for face in FACES)


def test_a_method_that_fails_on_one_face_still_redraws_the_other(couple):
    answers = iter([Image.new("RGB", (50, 50), "red"), None])
    couple.save("a.png")
    [report] = bench.apply("a.png", "b.png", lambda image: next(answers)).files
    assert sorted(face.outcome for face in report.faces) == ["covered", "masked"]
    output = load_image(Path("b.png"))
    colours = {colour for face in FACES for _, colour in output.crop(face).getcolors()}
    assert colours == {(255, 0, 0), (0, 0, 0)}
    assert output.getpixel(SKY) == couple.getpixel(SKY)


def test_a_method_that_makes_a_new_picture_has_its_face_put_in(heads):
    heads[0].rotate(90).save("a.png")
    new = ImageOps.expand(heads[1], (120, 10, 0, 40), "grey")
    [report] = bench.apply("a.png", "b.png", lambda image: new, new_layout=True).files
    assert not report.masked
    face = np.asarray(load_image(Path("b.png")).rotate(-90).crop(FACES[0]), float)
    old, wanted = (np.abs(face - np.asarray(head.crop(FACES[0]))).mean() for head in heads)
    assert wanted < old


def test_a_method_that_needs_all_faces_gets_them(event):
    release = bench.apply(event, "out", "k-same", parameters={"k": 2})
    assert [face.outcome for face in release.files[0].faces] == ["covered"] * 2


def test_boxes_add_and_spare_and_only_their_file_is_made_again(event, couple):
    bench.apply(event, "out")
    boxes = [
        {"file": "day 1/a.png", "action": "spare", "box": [0, 0, 96, 96]},
        {"file": "day 1/a.png", "action": "add", "box": [210, 98, 222, 110]},
    ]
    Path("boxes.json").write_text(json.dumps({"boxes": boxes}))
    release = bench.apply(event, "out", boxes="boxes.json")
    assert [each.status for each in release.files] == ["written", "kept"]
    output = load_image(Path("out/day 1/a.png"))
    assert output.crop(FACES[0]).tobytes() == couple.crop(FACES[0]).tobytes()
    assert is_black("out/day 1/a.png", FACES[1])
    assert output.getpixel(SKY) == (0, 0, 0)


@pytest.mark.parametrize(
    ("change", "message", "code"),
    [
        ({"file": "day 1/b.png"}, "day 1/a.png", 2),
        ({"box": [50, 50, 20, 20]}, "not a width", 2),
        ({"box": [900, 0, 950, 50]}, "covers none", 1),
    ],
)
def test_a_box_that_would_cover_nothing_is_refused(event, cli, change, message, code):
    box = {"file": "day 1/a.png", "action": "add", "box": [1, 1, 9, 9]} | change
    Path("boxes.json").write_text(json.dumps({"boxes": [box]}))
    result = cli("apply", event, "out", "--boxes", "boxes.json")
    assert (result.exit_code, message in result.output) == (code, True)
    assert not Path("out/day 1/a.png").exists()


@pytest.mark.parametrize(
    ("source", "output"),
    [
        ("event", "event"),
        ("event/day 1", "event"),
        ("event", "link"),
        ("event/wall.jpg", "event"),
        ("event/wall.jpg", "link/wall.jpg"),
        ("event/wall.jpg", "wall.png"),
        ("missing", "out"),
    ],
)
def test_the_originals_are_never_written_to(event, cli, source, output):
    Path("link").symlink_to(event)
    before = contents(event)
    assert cli("apply", source, output).exit_code == 2
    assert contents(event) == before


def test_outputs_inside_the_input_are_not_taken_for_originals(event):
    bench.apply(event, event / "out")
    assert [each.status for each in bench.apply(event, event / "out").files] == ["kept"] * 2


def test_without_yunet_faces_are_still_covered_and_it_says_so(heads, cli, monkeypatch):
    monkeypatch.delenv("BENCH_WEIGHTS")
    heads[0].save("a.png")
    assert "built-in detectors" in cli("apply", "a.png", "b.png", "--offline").stdout
    assert is_black("b.png", FACES[0])


@pytest.mark.slow
def test_ray_writes_the_same_files(event):
    bench.apply(event, "local")
    assert bench.apply(event, "ray", engine="ray", workers=1).complete
    assert contents(Path("ray")) == contents(Path("local"))
