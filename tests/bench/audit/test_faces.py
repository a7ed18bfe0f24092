import csv
import json
import shutil

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageOps

from bench.audit import layers
from bench.audit.containers import ledger
from bench.scoring.checks.pixels import BRIGHTENED
from facemodels.imaging.images import load_image
from tests.bench.audit.portraits import FACE, with_face
from tests.media_files import SRGB

CAUSES = {
    "c2pa_text_jpg.jpg": [ledger.CREDENTIALS],
    "c2pa_text_png.png": [ledger.CREDENTIALS],
    "comfy_make.webp": ["EXIF Make", "EXIF Model"],
    "heic_clap.heic": [ledger.OUTSIDE_THE_FRAME],
    "untruncated_tif.tif": [ledger.AFTER_THE_END],
    "untruncated_webp.webp": [ledger.AFTER_THE_END],
}
CROWDS = (
    "0_Parade_Parade_0_102.jpg",
    "2_Demonstration_Protesters_2_65.jpg",
    "6_Funeral_Funeral_6_690.jpg",
)
UNTOUCHED = ("dark_5.png", "profile_4.png", "sideways.jpg")


def blurred(region):
    return region.filter(ImageFilter.GaussianBlur(region.width / 8))


def test_each_reported_leak_is_named(audit_of, data, tmp_path):
    for side in ("originals", "outputs"):
        (tmp_path / side).mkdir()
        for path in data.glob(f"leaks/*/{side}/*"):
            shutil.copyfile(path, tmp_path / side / path.name)
    found = audit_of(tmp_path / "originals", tmp_path / "outputs")
    files = found["files"]
    assert (found["verdict"], files["metadata_leaks"], files["unchecked"]) == ("fail", CAUSES, {})
    faces = {file: face for file, [face] in files["recognisable"].items()}
    assert {file: face["seen_in"] for file, face in faces.items()} == {
        "bits8in16.png": layers.LOW_BITS,
        "bits10.png": layers.DARK_LEVELS,
        **dict.fromkeys(UNTOUCHED),
    }
    assert all(faces[file]["unchanged"] and faces[file]["box"][0] > 256 for file in UNTOUCHED)


def test_a_face_is_seen_wherever_the_pixels_keep_it(audit_of, originals, tmp_path):
    source = load_image(sorted(originals.iterdir())[1])
    masked = with_face(source, lambda region: Image.new("RGB", region.size))
    photos, outputs = tmp_path / "in", tmp_path / "out"
    photos.mkdir(), outputs.mkdir()
    changes = {
        "dark": lambda region: region.point(lambda level: level // 40),
        "veiled": lambda region: Image.blend(region, Image.new("RGB", region.size, "red"), 0.93),
        "negative": ImageOps.invert,
        "blue": lambda region: Image.merge(
            "RGB", [*masked.crop(FACE).split()[:2], region.split()[2]]
        ),
    }
    for name, change in changes.items():
        with_face(source, change).save(outputs / f"{name}.png")
    ImageDraw.Draw(half := source.copy()).rectangle((0, 0, 115, 256), "black")
    half.save(outputs / "half.png")
    source.resize((150, 150)).save(outputs / "small.jpg", quality=50)
    Image.merge("RGBA", (*masked.split(), source.convert("L"))).save(outputs / "alpha.png")
    Image.merge("RGBA", (*masked.split(), source.convert("L"))).save(outputs / "fourth.bmp")
    Image.merge("RGBA", (*source.split(), Image.new("L", source.size))).save(outputs / "clear.png")
    deep = np.asarray(with_face(source, blurred), np.uint16) * 256 + np.asarray(source)
    cv2.imwrite(outputs / "deep.png", deep[..., ::-1])
    cv2.imwrite(outputs / "deeper.tif", deep[..., ::-1])
    curve = SRGB.index(b"para") + 16  # its gain, offset and slope
    source.save(outputs / "profile.png", icc_profile=SRGB[:curve] + bytes(12) + SRGB[curve + 12 :])
    for path in outputs.iterdir():
        source.save(photos / f"{path.stem}.png")
    found = audit_of(photos, outputs, attacker=None)
    faces = {file[:-4]: face for file, [face] in found["files"]["recognisable"].items()}
    assert {name: face["seen_in"] for name, face in faces.items() if face["unchanged"]} == {
        **dict.fromkeys(("dark", "veiled"), BRIGHTENED),
        **dict.fromkeys(("negative", "blue", "half", "small", "clear")),
        **dict.fromkeys(("alpha", "fourth"), layers.EXTRA_CHANNEL),
        **dict.fromkeys(("deep", "deeper"), layers.LOW_BITS),
        "profile": layers.WITHOUT_PROFILE,
    }
    assert found["verdict"] == "fail"


def softened(path):
    return (
        load_image(path).rotate(12, Image.Resampling.BICUBIC).filter(ImageFilter.GaussianBlur(2.5))
    )


def test_a_dimmed_face_is_seen_by_its_pixels_and_by_the_recognisers(audit, photos, outputs):
    softened(photos / "b.png").point(lambda level: level // 20).save(outputs / "b.png")
    [face] = audit()["files"]["recognisable"]["b.png"]
    assert (face["unchanged"], "dlib" in face["matched_by"]) == (True, True)


def test_weak_recognisers_ask_for_a_look_and_a_strong_one_fails(audit, photos, outputs):
    softened(photos / "b.png").save(outputs / "b.png")
    weak, strong = audit(attacker=None), audit()
    assert (weak["verdict"], list(weak["files"]["doubtful"])) == ("inconclusive", ["b.png"])
    assert weak["files"]["recognisable"] == {}
    [face] = strong["files"]["recognisable"]["b.png"]
    assert (strong["verdict"], face["unchanged"]) == ("fail", False)
    assert "dlib" in face["matched_by"]


def test_a_black_box_matches_no_one_at_any_threshold(audit):
    found = audit(attacker="dlib@5")
    assert (found["verdict"], found["matched"]["any"]["matches"]) == ("pass", 0)


def test_a_blur_does_not_stand_out_and_is_called_reversible(audit_of, data, tmp_path):
    (photos := tmp_path / "in").mkdir(), (outputs := tmp_path / "out").mkdir()
    for path in sorted((data / "fairface/val").iterdir())[:24]:
        shutil.copyfile(path, photos / path.name)
        blurred(load_image(path)).save(outputs / path.name)
    # At this threshold, strangers match.
    flags = "--allow-doubtful", "--allow-faceless", "--allow-reversible"
    found = audit_of(photos, outputs, *flags, attacker="dlib@0.75")
    assert found["strangers"]["dlib"] > 0.2
    assert (found["verdict"], found["files"]["recognisable"]) == ("pass", {})
    [false_alarms] = found["false_alarms"].values()
    assert false_alarms["value"] < found["strangers"]["dlib"]
    assert len(found["files"]["reversible"]) >= 20


def test_a_washed_out_bystander_is_found(audit, photos, outputs):
    pale = load_image(photos / "b.png").point(lambda level: 243 + level // 20)
    for folder in (photos, outputs):
        both = Image.new("RGB", (512, 256))
        both.paste(load_image(folder / "a.png"))
        both.paste(pale, (256, 0))
        both.save(folder / "a.png")
    [face] = audit(attacker=None)["files"]["recognisable"]["a.png"]
    assert (face["unchanged"], face["box"][0] > 256) == (True, True)


def test_small_blurred_faces_are_reversible_and_not_taken_for_unchanged(
    audit_of, cli, data, tmp_path
):
    with (data / "wider/boxes.csv").open() as table:
        sizes = {r["file"]: (int(r["width"]), int(r["height"])) for r in csv.DictReader(table)}
    (photos := tmp_path / "in").mkdir()
    for file in CROWDS:
        load_image(data / "wider/squashed" / file).resize(sizes[file]).save(
            photos / file, quality=88
        )
    assert cli("apply", photos, tmp_path / "out", "--method", "blur").exit_code == 0
    files = audit_of(photos, tmp_path / "out")["files"]
    doubtful = [face for each in files["doubtful"].values() for face in each]
    assert (files["recognisable"], len(files["reversible"])) == ({}, len(CROWDS))
    assert all(face["is_faint"] for face in doubtful)


def test_boxes_spare_a_face_and_add_one(audit, photos, outputs, tmp_path):
    shutil.copy(photos / "a.png", outputs)
    boxes = [{"file": "a.png", "action": "spare", "box": [0, 0, 256, 256]}]
    (path := tmp_path / "boxes.json").write_text(json.dumps({"boxes": boxes}))
    found = audit("--boxes", path)
    assert (found["verdict"], found["files"]["spared"]) == ("pass", {"a.png": 1})
    boxes.append({"file": "b.png", "action": "add", "box": [0, 200, 45, 250]})
    path.write_text(json.dumps({"boxes": boxes}))
    [face] = audit("--boxes", path)["files"]["recognisable"]["b.png"]
    assert (face["box"], face["unchanged"]) == ([0, 200, 45, 250], True)


def test_without_yunet_it_searches_too_and_says_so(audit_of, data, dlib_weights):
    case = data / "leaks/sideways-face"
    found = audit_of(case / "originals", case / "outputs", "--offline")
    assert (found["search"], list(found["files"]["recognisable"])) == (
        "mtcnn-hog",
        ["sideways.jpg"],
    )
    assert "YuNet is not on this machine" in found["notes"][0]
