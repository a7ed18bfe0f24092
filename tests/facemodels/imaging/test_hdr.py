import struct

import imagecodecs
import numpy as np
import pillow_heif
import pytest
from PIL import Image

from facemodels.imaging.images import load_alpha, load_image
from tests.media_files import PICTURE, patched, saved, with_chunk

TO_BT2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.088, 0.8956]])
PQ, HLG = 16, 18


def coded(transfer, gain=1):
    """The picture with its white at 203 nits, from 0 to 1. ITU-R BT.2100, tables 4 and 5."""
    levels = np.asarray(PICTURE) / 255
    linear = np.where(levels > 0.04045, ((levels + 0.055) / 1.055) ** 2.4, levels / 12.92)
    nits = 203 * gain * linear @ TO_BT2020.T
    if transfer == PQ:
        root = (nits / 10_000) ** (2610 / 16384)
        return ((3424 + 2413 * 32 * root) / (4096 + 2392 * 32 * root)) ** (2523 / 32)
    luminance = (nits @ [0.2627, 0.678, 0.0593] / 1000).clip(1e-9)[..., None]
    scene = nits / 1000 * luminance ** (-0.2 / 1.2)
    bright = 0.17883277 * np.log((12 * scene - 0.28466892).clip(1e-9)) + 0.55991073
    return np.where(scene <= 1 / 12, np.sqrt(3 * scene), bright)


def save(path, levels, transfer):
    if path.suffix == ".avif":
        samples = (levels * 1023).round().astype(np.uint16)
        avif = imagecodecs.avif_encode(samples, 95, speed=9, bitspersample=10)
        path.write_bytes(patched(avif, b"colrnclx", 8, bytes([0, 9, 0, transfer])))
    elif path.suffix == ".heic":
        samples = (levels * 65535).round().astype(np.uint16)
        pillow_heif.from_bytes("RGB;16", PICTURE.size, samples.tobytes()).save(
            path, quality=95, chroma=444, color_primaries=9, transfer_characteristics=transfer
        )
    else:
        png = saved("png", Image.fromarray((levels * 255).round().astype(np.uint8)))
        path.write_bytes(with_chunk(png, b"cICP", bytes([9, transfer, 0, 1])))
    return path


@pytest.mark.parametrize("transfer", [PQ, HLG])
@pytest.mark.parametrize("name", ["a.avif", "a.heic", "a.png"])
def test_an_hdr_photo_looks_as_it_is_shown(name, transfer, tmp_path):
    image = load_image(save(tmp_path / name, coded(transfer), transfer))
    assert np.abs(np.asarray(image, int) - PICTURE).mean() < 3


def test_an_avif_is_cropped_as_its_header_asks(tmp_path):
    image = PICTURE.convert("RGBA")
    image.putalpha(Image.linear_gradient("L").resize(image.size))
    content = bytearray(saved("avif", image, icc_profile=b"p" * 28, quality=95))
    at = content.index(b"colrprof")  # the crop takes the profile's place, and is marked essential
    content[at : at + 36] = b"clap" + struct.pack(">4I4i", 100, 1, 61, 1, 5, 1, -10, 1)
    content[content.index(b"\x83\4", content.index(b"ipma")) + 1] |= 0x80
    (tmp_path / "a.avif").write_bytes(content)
    shown = load_image(tmp_path / "a.avif")
    assert np.abs(np.asarray(shown, int) - PICTURE.crop((30, 10, 130, 71))).mean() < 6
    with Image.open(tmp_path / "a.avif") as file:
        assert load_alpha(file).size == shown.size


def test_highlights_above_white_keep_their_detail(tmp_path):
    image = load_image(save(tmp_path / "a.png", coded(PQ, gain=4), PQ))
    assert (np.asarray(image).max(axis=-1) == 255).mean() < 0.02
