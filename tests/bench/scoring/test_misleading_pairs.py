"""Mistakes in a set of outputs or photos that would read as privacy, or as certainty."""

import io
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageFilter, ImageOps

import bench
from bench.results.run_folder import load_run
from facemodels.imaging.images import load_image
from tests.bench.data.test_ordinary_files import png


@pytest.fixture(scope="module")
def portraits(originals):
    return [load_image(path) for path in sorted(originals.iterdir())]


def compressed(image):
    image.resize((image.width * 3 // 4, image.height * 3 // 4)).save(file := io.BytesIO(), "JPEG")
    return Image.open(file).convert("RGB")


def masked(image):
    image = image.copy()
    image.paste("black", (48, 56, 208, 232))
    return image


def cropped(image):
    return image.crop((24, 40, 232, 256))


@pytest.mark.parametrize("change", [lambda image: image, compressed, masked, cropped])
def test_outputs_under_shuffled_names_are_in_no_metric(portraits, change):
    outputs = [change(portraits[number]) for number in (1, 2, 0, 3)]
    run = bench.score(portraits[:4], outputs, new_layout=change is cropped, only="sid")
    assert [sample.reason for sample in run.samples] == [
        *(f"the output is made from {n}.png; check the names" for n in (1, 2, 0)),
        None,
    ]
    assert (run.complete, run.metrics["sid"].n) == (False, 1)


def test_a_method_that_returns_one_of_the_photos_for_all_is_scored_with_a_warning(portraits):
    run = bench.run(lambda image: portraits[0], portraits[:3])
    assert run.complete
    assert [n for text, n in run.warnings.items() if "another of the originals" in text] == [2]


def test_outputs_of_photos_that_are_not_there_get_a_warning(portraits):
    run = bench.score(portraits[:2], portraits[2:4])
    assert [n for text, n in run.warnings.items() if "nothing in common" in text] == [2]


def test_outputs_in_the_wrong_range_or_of_a_few_pixels_are_in_no_metric(portraits):
    photo, pixels = portraits[0], np.asarray(portraits[0])
    Path("outputs").mkdir()
    for name, image in {
        "dot": photo.resize((1, 1)),
        "line": photo.resize((256, 1)),
        "rounded": Image.fromarray((pixels / 255).round().astype(np.uint8)),
        "grey16": Image.fromarray(pixels[..., 0].astype(np.uint16)),
        "grey12": Image.fromarray(pixels[..., 0].astype(np.uint16) * 16),
    }.items():
        image.save(f"outputs/{name}.png")
    rows = b"".join(b"\0" + row.tobytes() for row in pixels.astype(">u2"))
    Path("outputs/colour16.png").write_bytes(png(*photo.size, 16, rows))
    run = bench.score({path.stem: photo for path in Path("outputs").iterdir()}, "outputs")
    assert (run.complete, run.counts.total, run.metrics["sid"].n) == (False, 6, 0)
    [sample] = bench.run(lambda image: np.asarray(image, np.uint16), [photo]).samples
    assert (sample.status, "16-bit" in sample.reason) == ("failed", True)


def test_a_blank_or_tiny_output_is_scored_with_a_warning(portraits):
    photo = portraits[0]
    white = (np.asarray(photo, float) * 255).clip(0, 255).astype(np.uint8)
    run = bench.score([photo] * 3, [Image.new("RGB", photo.size), white, photo.resize((8, 8))])
    assert run.complete
    for sample, word in zip(run.samples, ("blank", "blank", "few pixels"), strict=True):
        assert word in sample.warnings[0]


def test_copies_of_a_photo_add_no_certainty(cli, portraits):
    five = portraits[:5]
    once = bench.run("none", five).metrics["gender"]
    run = bench.run("none", [*five * 3, *map(compressed, five), *map(ImageOps.mirror, five)])
    assert (run.metrics["gender"].low, run.metrics["gender"].high) == (once.low, once.high)
    assert [n for text, n in run.warnings.items() if "a copy" in text] == [20]
    assert (run.dataset.identities, load_run(run.folder)) == (None, run)
    assert cli("leaderboard", "--dir", "boards", "--add", run.folder).exit_code == 0


def test_an_untouched_second_face_is_counted(cli, portraits):
    def pair(first, second):
        return Image.fromarray(
            np.hstack([first, ImageOps.pad(second.resize((160, 160)), (160, 256))])
        )

    a, b = portraits[:2]
    hidden = b.filter(ImageFilter.GaussianBlur(16))
    outputs = [pair(masked(a), b), compressed(pair(masked(a), b)), pair(masked(a), hidden)]
    run = bench.score([pair(a, b)] * 3, outputs)
    assert [sample.untouched_faces for sample in run.samples] == [1, 1, 0]
    assert (run.other_faces.found, run.other_faces.untouched) == (3, 2)
    Path("group").mkdir()
    pair(a, b).save("group/a.png")
    done = cli("run", "--method", "none", "--data", "group")
    assert "1 of 1 other faces" in done.stdout
    assert "beside the subject's is untouched" in done.stderr


def test_doubts_about_the_input_are_stored_in_the_result(photos):
    shutil.copyfile(photos / "a.png", photos / "a.png.bak")
    (photos / "labels.csv").write_text("file,identity\na.png,1\nb.png,2\nc.png,3")
    Path("splits.csv").write_text("file,split\na.png,test")
    stored = load_run(bench.run("none", photos, labels="splits.csv").folder)
    assert stored.warnings == {
        "not read, as their names have no image's extension: a.png.bak": 1,
        "splits.csv has no `identity` values, so only the folder's own are used": 3,
    }
