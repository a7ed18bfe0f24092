import io
import struct
import subprocess
import sys
import unicodedata
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageCms

import bench
from facemodels.imaging.images import hash_pixels, load_image

UNDO = {
    2: "FLIP_LEFT_RIGHT", 3: "ROTATE_180", 4: "FLIP_TOP_BOTTOM", 5: "TRANSPOSE", 6: "ROTATE_90",
    7: "TRANSVERSE", 8: "ROTATE_270",
}  # fmt: skip


@pytest.fixture
def photo(photos):
    return load_image(photos / "a.png").crop((8, 0, 248, 256))


def rows_against(photo, folder):
    """Each file of the folder, scored as an output of the photo."""
    run = bench.score({path.stem: photo for path in Path(folder).iterdir()}, folder)
    assert run.counts.scored == run.counts.total
    return {Path(sample.file).stem: sample for sample in run.samples}


def with_red_and_blue_primaries_swapped():
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    return profile.replace(b"rXYZ", b"????").replace(b"bXYZ", b"rXYZ").replace(b"????", b"bXYZ")


def png(width, height, depth, rows):
    def chunk(kind, body):
        return len(body).to_bytes(4) + kind + body + zlib.crc32(kind + body).to_bytes(4)

    header = struct.pack(">IIBBBBB", width, height, depth, 2, 0, 0, 0)
    parts = chunk(b"IHDR", header), chunk(b"IDAT", zlib.compress(rows)), chunk(b"IEND", b"")
    return b"\x89PNG\r\n\x1a\n" + b"".join(parts)


def test_every_lossless_form_is_the_same_photo(photo):
    Path("forms").mkdir()
    for name in ("plain.png", "upper.PNG", "tiff.tif", "bitmap.bmp"):
        photo.save(f"forms/{name}")
    photo.save("forms/webp.webp", lossless=True)
    photo.save("forms/misnamed.jpg", "PNG")
    photo.convert("RGBA").save("forms/alpha.png")
    photo.convert("CMYK").save("forms/cmyk.tif")
    deep = (np.asarray(photo).astype(np.uint16) * 257).astype(">u2")
    Path("forms/deep.png").write_bytes(
        png(*photo.size, 16, b"".join(b"\0" + r.tobytes() for r in deep))
    )
    for orientation, undo in UNDO.items():
        exif = Image.Exif()
        exif[ExifTags.Base.Orientation] = orientation
        for suffix in ("png", "tif"):
            photo.transpose(Image.Transpose[undo]).save(
                f"forms/{suffix}{orientation}.{suffix}", exif=exif
            )
    assert [name for name, row in rows_against(photo, "forms").items() if not row.unchanged] == []


def test_every_lossy_form_scores_nearly_the_same(photo):
    Path("forms").mkdir()
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    for suffix in ("jpg", "webp", "heic", "avif"):
        lying = photo.transpose(Image.Transpose.ROTATE_90)
        lying.save(f"forms/{suffix}.{suffix}", quality=95, exif=exif.tobytes())
    photo.convert("CMYK").save("forms/cmyk.jpg", quality=95)
    photo.quantize().save("forms/palette.png")
    swapped = Image.merge("RGB", photo.split()[::-1])
    swapped.save("forms/profile.png", icc_profile=with_red_and_blue_primaries_swapped())
    for name, row in rows_against(photo, "forms").items():
        assert (row.figures["sid"] < 0.04, row.figures["psnr_db"] > 33) == (True, True), name


def test_a_path_an_image_and_an_array_are_the_same_photo(photo):
    photo.save("photo.png")
    array = np.asarray(photo)
    forms = ["photo.png", photo, array, array / 255, array.astype(np.uint16) * 257]
    assert bench.score([photo] * 5, forms).counts.unchanged == 5
    for wrong, reason in [
        (array * 1.0, "range 0 to 1"),
        (array / 127.5 - 1, "from -"),
        (array.astype(int), "uint8"),
    ]:
        with pytest.raises(bench.UsageError, match=reason):
            bench.score([photo], [wrong])


def test_grey_photos_work(photo):
    grey = photo.convert("L")
    run = bench.run("blur", {"image": grey, "array": np.asarray(grey)})
    assert run.counts.scored + run.counts.no_output_face == 2
    assert run.samples[0].figures == run.samples[1].figures


def test_an_output_upside_down_is_not_taken_for_another_person(photo):
    [sample] = bench.score([photo], [photo.rotate(180)]).samples
    assert (sample.status, "upside down" in sample.reason) == ("failed", True)


@pytest.mark.slow
def test_a_face_in_48_megapixels_is_found_and_covered(photo):
    Path("large").mkdir()
    large = Image.new("RGB", (8000, 6000), "grey")
    large.paste(photo.resize((480, 512)), (3000, 2000))
    large.save("large/a.jpg")
    run = bench.run("mask", "large")
    assert run.complete
    assert load_image(run.folder / "images/a.png").getpixel((3240, 2300)) == (0, 0, 0)


def test_labels_reach_files_in_any_unicode_form_and_with_backslashes(photo):
    decomposed = unicodedata.normalize("NFD", "Zoë's día")
    Path("labels.csv").write_text(
        f"file,identity\nZoë's día\\1.JPG,{decomposed}\n2.jpg,Zoë's día\n"
    )
    run = bench.run("none", {f"{decomposed}/1.jpg": photo, "2.jpg": photo}, labels="labels.csv")
    assert [sample.person for sample in run.samples] == [0, 0]


CAPPED = """
import resource, sys
from pathlib import Path
from bench.data.labels import read_identities
from facemodels.errors import FileError, ImageError
from facemodels.imaging.images import load_image

used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 100_000_000,) * 2)
for read, name in ((load_image, "big.png"), (load_image, "bomb.png"), (read_identities, "big.csv")):
    try:
        read(Path(name))
    except (FileError, ImageError) as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_what_is_past_a_limit_is_refused_before_it_fills_memory():
    Path("big.png").write_bytes(png(16_000, 16_000, 8, bytes(99)))
    Path("bomb.png").write_bytes(png(90_000, 90_000, 8, bytes(99)))
    with Path("big.csv").open("wb") as file:
        file.truncate(201_000_000)
    done = subprocess.run([sys.executable, "-c", CAPPED], capture_output=True, text=True)
    assert done.stderr == ""
    assert done.stdout.splitlines() == [
        *["it has over 250 megapixels; reduce it"] * 2,
        "big.csv is over 200 MB. Keep the rows and columns you need.",
    ]


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_200_megapixels_are_scored_in_5_gigabytes(photo):
    Path("large").mkdir()
    large = Image.new("RGB", (16_320, 12_240), "grey")
    large.paste(photo.resize((7_500, 8_000), Image.Resampling.BILINEAR), (4_000, 2_000))
    large.save("large/phone.jpg")
    # Not RLIMIT_AS: a CUDA build of PyTorch maps 3 GB of libraries that it never reads.
    script = "import resource; resource.setrlimit(resource.RLIMIT_DATA, (5 * 10**9,) * 2)\n"
    script += "import bench; print(bench.run('blur', 'large').complete)"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout == "True\n", done.stderr


def test_a_large_photo_that_exhausts_memory_costs_that_image(photos, photo, monkeypatch):
    def hash_if_small(image):
        if image.width > 1000:
            raise MemoryError
        return hash_pixels(image)

    photo.resize((5000, 5000), Image.Resampling.NEAREST).save(photos / "large.jpg")
    monkeypatch.setattr("bench.observation.detection.hash_pixels", hash_if_small)
    run = bench.run("blur", photos)
    assert (run.counts.failed, len(run.counted)) == (1, 3)
    assert "not enough memory" in run.samples[-1].reason


def test_too_many_faces_cost_that_image(photos, photo, monkeypatch):
    monkeypatch.setattr("bench.observation.detection.MOST_FACES", 1)
    Image.fromarray(np.hstack([photo, photo])).save(photos / "b.png")
    run = bench.run("mask", photos)
    assert (run.counts.unreadable, run.samples[1].reason) == (
        1,
        "the source: it shows over 1 faces; cut it into parts",
    )


def test_a_truncated_photo_is_never_scored_in_part(photos, photo):
    photo.save(whole := io.BytesIO(), "JPEG")
    (photos / "cut.jpg").write_bytes(whole.getvalue()[: whole.tell() * 9 // 10])
    run = bench.run("none", photos)
    assert (run.counts.scored, run.counts.unreadable) == (3, 1)
