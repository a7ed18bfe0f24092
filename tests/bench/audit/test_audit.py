import io
import json
import shutil
from pathlib import Path

import pytest
from PIL import ExifTags, Image, ImageFilter, PngImagePlugin

from facemodels.imaging.images import load_image

XMP = (
    '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-'
    'syntax-ns#"><rdf:Description xmlns:a="urn:a" a:CreatorTool="Editor" {}/></rdf:RDF></x:xmpmeta>'
)
SOURCE_PATH = 'xmlns:r="http://ns.adobe.com/xap/1.0/sType/ResourceRef#" r:filePath="Secret.jpg"'
LEFT_OVER = "data after the picture's end, where an editor may have left the original"


def test_it_passes_only_with_a_strong_attacker(cli, audit, photos, outputs):
    found = audit()
    assert (found["verdict"], found["strong_attackers"]) == ("pass", ["dlib"])
    assert (found["matched"]["any"]["value"], found["strangers"]["any"]) == (0, 0)
    assert found["matched"]["any"]["high"] == pytest.approx(0.708, abs=0.001)
    assert (
        audit(attacker=None)["verdict"] == audit(attacker="dlib@0.2")["verdict"] == "inconclusive"
    )
    assert audit("--limit", 2)["verdict"] == "inconclusive"
    text = cli("audit", photos, outputs, "--attacker", "dlib").stdout
    assert "dlib matched 0 of 3 faces" in text
    assert "anonym" not in text.lower()


def test_a_bystander_who_was_left_is_found(audit, photos, outputs):
    for folder in (photos, outputs):
        both = Image.new("RGB", (400, 256))
        both.paste(load_image(folder / "a.png"))
        both.paste(load_image(photos / "b.png").resize((144, 144)), (256, 0))
        both.save(folder / "a.png")
    found = audit()
    [face] = found["files"]["recognisable"]["a.png"]
    assert face["box"][0] > 256
    assert (found["verdict"], found["matched"]["any"]["value"]) == ("fail", 1 / 4)
    assert audit("--max-reid", 0.25)["verdict"] == "pass"


@pytest.mark.parametrize("turn", [None, Image.Transpose.ROTATE_90, Image.Transpose.ROTATE_180])
def test_an_original_is_recognised_however_it_is_turned(audit, photos, outputs, turn):
    image = load_image(photos / "b.png")
    (image if turn is None else image.transpose(turn)).save(outputs / "b.png")
    files = audit()["files"]
    assert list(files["recognisable"]) == files["unchanged"] == ["b.png"]


def test_a_small_bystander_in_a_large_photo_is_found(audit, photos, outputs):
    for folder in (photos, outputs):
        large = Image.new("RGB", (9000, 600), "grey")
        large.paste(load_image(folder / "a.png").resize((600, 600)))
        large.paste(load_image(photos / "b.png").resize((90, 90)), (4470, 200))
        large.save(folder / "a.png")
    found = audit()
    [face] = found["files"]["recognisable"]["a.png"]
    assert 4470 < face["box"][0] < face["box"][2] < 4560
    assert found["matched"]["any"]["n"] == 4


@pytest.mark.parametrize(("turn", "flags"), [(90, ["--new-layout"]), (180, [])])
def test_a_turned_crop_of_an_original_is_recognised(audit, photos, outputs, turn, flags):
    load_image(photos / "b.png").crop((50, 60, 220, 230)).rotate(turn).save(outputs / "b.png")
    [face] = audit(*flags)["files"]["recognisable"]["b.png"]
    assert "dlib" in face["matched_by"]


@pytest.mark.parametrize(
    "change",
    [
        lambda image: image.filter(ImageFilter.GaussianBlur(5)),
        lambda image: image.crop((20, 30, 240, 250)),
    ],
    ids=["by the picture", "by the face"],
)
def test_an_output_under_another_originals_name_keeps_it_from_passing(
    audit, photos, outputs, change
):
    change(load_image(photos / "c.png")).save(outputs / "a.png")
    found = audit("--max-reid", 1)
    assert (found["verdict"], list(found["files"]["unchecked"])) == ("inconclusive", ["a.png"])
    assert "made from c.png" in found["files"]["unchecked"]["a.png"]


def test_two_shots_of_one_scene_are_no_mixup(audit, photos, outputs):
    for folder in (photos, outputs):
        load_image(folder / "a.png").save(folder / "again.jpg")
    shutil.copy(photos / "a.png", outputs / "a.png")
    assert audit("--max-reid", 0.25)["verdict"] == "pass"


def test_a_picture_is_noticed_under_any_name(audit, photos, outputs):
    gps = Image.Exif()
    gps[ExifTags.IFD.GPSInfo] = {ExifTags.GPS.GPSLatitude: (1.0, 2.0, 3.0)}
    load_image(photos / "a.png").save(backup := outputs / "a.jpg_original", "JPEG", exif=gps)
    (outputs / "Thumbs.db").write_bytes(b"header" + backup.read_bytes())
    (outputs / "page.html").write_text('<img src="data:image/png;base64,AAAA">')
    (outputs / "link").symlink_to("nowhere")
    for name, text in (("notes.txt", "Masked."), ("empty", ""), ("._a.png", "notes")):
        (outputs / name).write_text(text)
    files = audit()["files"]
    assert sorted(files["unchecked"]) == ["Thumbs.db", backup.name, "link", "page.html"]
    assert files["metadata_leaks"] == {backup.name: ["GPS position"]}
    assert files["other_files"] == ["._a.png", "empty", "notes.txt"]


def test_what_was_not_checked_keeps_it_from_passing(audit, outputs):
    (outputs / "a.png").rename(outputs / "extra.png")
    (outputs / "b.png").write_bytes(b"")
    (outputs / "Thumbs.db").write_bytes(b"x")
    found = audit()
    assert (found["verdict"], found["files"]["missing"]) == ("inconclusive", ["a.png"])
    assert sorted(found["files"]["unchecked"]) == ["b.png", "extra.png"]
    assert found["files"]["other_files"] == ["Thumbs.db"]


def test_a_text_file_must_be_read_first(audit, outputs):
    (outputs / "a.png.json").write_text('{"latitude": 10.5}')
    assert (audit()["verdict"], audit("--allow-text-files")["verdict"]) == ("inconclusive", "pass")


def test_nothing_in_the_outputs_folder_is_passed_over(audit, photos, outputs):
    (outputs / "images").mkdir()
    for path in outputs.glob("*.png"):
        path.rename(outputs / "images" / path.name)
    for name in ("labels.csv", "clip.MOV"):
        (outputs / name).write_text("file")
    for folder in (".hidden", "originals"):
        shutil.copytree(photos, outputs / folder, ignore=shutil.ignore_patterns("[bc].png"))
    found = audit()
    assert found["verdict"] == "inconclusive"
    assert sorted(found["files"]["unchecked"]) == [".hidden/a.png", "clip.MOV", "originals/a.png"]


def test_a_photo_without_a_face_needs_a_look(audit, photos, outputs):
    for folder in (photos, outputs):
        Image.new("RGB", (99, 99), "green").save(folder / "lawn.png")
    assert (audit()["verdict"], audit("--allow-faceless")["verdict"]) == ("inconclusive", "pass")


def with_thumbnail(image):
    """EXIF whose second directory points at a JPEG."""
    image.resize((96, 96)).save(jpeg := io.BytesIO(), "JPEG")
    entries = [(0x201, 44), (0x202, jpeg.tell())]
    directory = b"".join(
        tag.to_bytes(2) + b"\0\4\0\0\0\1" + value.to_bytes(4) for tag, value in entries
    )
    return b"Exif\0\0MM\0*\0\0\0\x08\0\0\0\0\0\x0e\0\2" + directory + bytes(4) + jpeg.getvalue()


def exif_segment(exif):
    return b"\xff\xe1" + (len(exif.tobytes()) + 2).to_bytes(2) + exif.tobytes()


def test_metadata_leaks_are_named_and_never_quoted(audit, photos, outputs):
    source, masked = load_image(photos / "a.png"), load_image(outputs / "a.png")
    gps, artist, harmless = Image.Exif(), Image.Exif(), Image.Exif()
    gps[ExifTags.IFD.GPSInfo] = {ExifTags.GPS.GPSLatitude: (1.0, 2.0, 3.0)}
    artist[ExifTags.Base.Artist], harmless[ExifTags.Base.Software] = "Secret", "Editor"
    text = PngImagePlugin.PngInfo()
    text.add_text("Author", "Secret", zip=True)
    cases = {
        "gps.jpg": ({"exif": gps}, "GPS position"),
        "gps2.heic": ({"exif": gps.tobytes()}, "GPS position"),
        "artist.webp": ({"exif": artist}, "EXIF Artist"),
        "xmp.jpg": ({"xmp": XMP.format('a:PersonInImage="Secret"').encode()}, "XMP PersonInImage"),
        "text.png": ({"pnginfo": text}, "PNG text Author"),
        "comment.jpg": ({"comment": "Secret"}, "a comment"),
        "thumb.jpg": ({"exif": with_thumbnail(source)}, "a thumbnail that may show the original"),
        "pages.tif": (
            {"save_all": True, "append_images": [source.copy()]},
            "further frames, which were not checked",
        ),
        "email.jpg": ({"xmp": XMP.format('a:CiEmailWork="Secret"').encode()}, "XMP CiEmailWork"),
        "two.jpg": ({"extra": b"\xff\xfe\0\x08Secret", "comment": "Lavc58.1"}, "a comment"),
        "portrait.jpg": (
            {"extra": b"\xff\xe1\0\x25http://ns.adobe.com/xmp/extension/\0"},
            "extended XMP, where cameras keep the original",
        ),
        "layers.tif": ({"tiffinfo": {37724: b"8BIMLayr"}}, "layers, which were not checked"),
        "page.tif": ({"tiffinfo": {ExifTags.Base.PageName: "Secret"}}, "EXIF PageName"),
        "path.jpg": ({"xmp": XMP.format(SOURCE_PATH).encode()}, "XMP filePath"),
        "second.jpg": ({"exif": harmless, "extra": exif_segment(artist)}, "EXIF Artist"),
        "packet.gif": ({}, "XMP PersonInImage"),
        "tail.png": ({}, LEFT_OVER),
        "tail2.jpg": ({"exif": with_thumbnail(masked), "progressive": True}, LEFT_OVER),
        "progressive.jpg": ({"progressive": True}, None),
        "own.jpg": ({"exif": with_thumbnail(masked)}, None),
        "tool.jpg": ({"exif": harmless, "xmp": XMP.format("").encode()}, None),
    }
    for name, (options, _) in cases.items():
        source.save(photos / f"{Path(name).stem}.png")
        masked.save(outputs / name, **options)
    for name in ("tail.png", "tail2.jpg"):
        (outputs / name).write_bytes((outputs / name).read_bytes() + b"the old file's last part")
    packet = XMP.format('a:PersonInImage="Secret"').encode()
    block = b"!\xff\x0bXMP DataXMP" + packet + b"\1" + bytes(range(255, -1, -1)) + b"\0"
    (outputs / "packet.gif").write_bytes((outputs / "packet.gif").read_bytes()[:-1] + block + b";")
    found = audit("--max-reid", 1, attacker=None)
    assert found["files"]["metadata_leaks"] == {
        name: [leak] for name, (_, leak) in cases.items() if leak
    }
    [tail] = found["files"]["hidden_data"]["tail.png"]
    assert (tail["size"], tail["offset"] + tail["size"]) == (
        24,
        (outputs / "tail.png").stat().st_size,
    )
    assert found["verdict"] == "fail"
    assert "Secret" not in json.dumps(found)
