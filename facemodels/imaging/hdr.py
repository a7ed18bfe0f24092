"""HDR photos, whose levels are PQ's or HLG's (ITU-R BT.2100), as an ordinary screen shows them."""

import io
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Light = NDArray[np.floating[Any]]

PQ, HLG = 16, 18  # ITU-T H.273's numbers, as are those of the primaries
WHITE_NITS, HLG_PEAK_NITS, HLG_GAMMA = 203, 1000, 1.2  # ITU-R BT.2408
BT2020_LUMINANCE = np.array([0.2627, 0.678, 0.0593], np.float32)
TO_SRGB = {
    9: [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]],
    12: [[1.2249, -0.2249, 0], [-0.0421, 1.0421, 0], [-0.0196, -0.0786, 1.0983]],
}
KNEE = 0.5  # of white. Brighter parts give way, so that highlights keep their detail
PIXELS_AT_ONCE, SAMPLE_PX = 1_000_000, 256


def colour_tags(image: Image.Image) -> tuple[int, int]:
    """A HEIF's or a PNG's primaries and transfer function, or zeros. Call it before `load`."""
    if tags := image.info.get("nclx_profile"):
        return tags["color_primaries"], tags["transfer_characteristics"]
    if image.format != "PNG" or not (file := getattr(image, "fp", None)):
        return 0, 0
    file.seek(8)
    while len(header := file.read(10)) == 10 and header[4:8] != b"IDAT":
        if header[4:8] == b"cICP":
            return header[8], header[9]
        file.seek(int.from_bytes(header[:4]) + 2, io.SEEK_CUR)
    return 0, 0


def tone_mapped(samples: NDArray[Any], bits: int, primaries: int, transfer: int) -> Image.Image:
    """From RGB in that coding to sRGB. A picture with nothing above white is only converted."""
    light_of = partial(_light, bits=bits, primaries=primaries, transfer=transfer)
    step = max(1, min(samples.shape[:2]) // SAMPLE_PX)
    peak = max(1.0, float(np.quantile(light_of(samples[::step, ::step]).max(axis=-1), 0.999)))
    shown, rows = np.empty(samples.shape, np.uint8), max(1, PIXELS_AT_ONCE // samples.shape[1])
    for band in (slice(top, top + rows) for top in range(0, len(samples), rows)):
        light = _compressed(light_of(samples[band]), peak)
        levels = np.where(light > 0.0031308, 1.055 * light ** (1 / 2.4) - 0.055, 12.92 * light)
        shown[band] = (255 * levels).round()
    return Image.fromarray(shown)


def _light(samples: NDArray[Any], bits: int, primaries: int, transfer: int) -> Light:
    """Linear, in sRGB's primaries, with white at 1. BT.2100, tables 4 and 5."""
    levels = np.linspace(0, 1, 1 << bits, dtype=np.float32)
    if transfer == PQ:
        root = levels ** (1 / 78.84375)
        table = ((root - 0.8359375).clip(0) / (18.8515625 - 18.6875 * root)) ** (1 / 0.1593017578)
        nits = 10_000 * table[samples]
    else:
        bright = (np.exp((levels - 0.55991073) / 0.17883277) + 0.28466892) / 12
        scene = np.where(levels <= 0.5, levels**2 / 3, bright)[samples]
        nits = HLG_PEAK_NITS * scene * (scene @ BT2020_LUMINANCE)[..., None] ** (HLG_GAMMA - 1)
    matrix = np.array(TO_SRGB.get(primaries, np.eye(3)), np.float32)
    return np.asarray((nits @ matrix.T / WHITE_NITS).clip(0))


def _compressed(light: Light, peak: float) -> Light:
    """Above the knee, Reinhard et al.'s (2002) equation 4, which takes `peak` to white."""
    brightest = light.max(axis=-1, keepdims=True).clip(KNEE)
    over, most = (brightest - KNEE) / (1 - KNEE), (peak - KNEE) / (1 - KNEE)
    wanted = KNEE + (1 - KNEE) * over * (1 + over / most**2) / (1 + over)
    return np.asarray((light * wanted / brightest).clip(0, 1))
