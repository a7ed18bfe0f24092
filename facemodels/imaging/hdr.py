"""HDR photos, whose levels are PQ's or HLG's (ITU-R BT.2100), as an ordinary screen shows them."""

import io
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
PIXELS_AT_ONCE, SAMPLE = 1_000_000, (256, 256)


def hdr_coding(image: Image.Image) -> tuple[int, int] | None:
    """The primaries and the transfer function, if that is HDR's. Call it before `load`."""
    primaries = transfer = 0
    if tags := image.info.get("nclx_profile"):
        primaries, transfer = tags["color_primaries"], tags["transfer_characteristics"]
    elif image.format in ("AVIF", "PNG") and (file := getattr(image, "fp", None)):
        at = file.tell()
        file.seek(0)
        primaries, transfer = (_of_avif if image.format == "AVIF" else _of_png)(file)
        file.seek(at)
    return (primaries, transfer) if transfer in (PQ, HLG) else None


def _of_png(file: io.BufferedIOBase) -> tuple[int, int]:
    file.seek(8)
    while len(header := file.read(10)) == 10 and header[4:8] != b"IDAT":
        if header[4:8] == b"cICP":
            return header[8], header[9]
        file.seek(int.from_bytes(header[:4]) + 2, io.SEEK_CUR)
    return 0, 0


def _of_avif(file: io.BufferedIOBase) -> tuple[int, int]:
    """Pillow doesn't tell. The first picture is the photo; a gain map's tags come later."""
    import av  # slow, and seldom needed

    try:
        with av.open(io.BytesIO(file.read()), "r", "mov") as container:
            context = container.streams.video[0].codec_context
            return context.color_primaries, context.color_trc
    except (av.FFmpegError, IndexError):
        return 0, 0


def tone_mapped(image: Image.Image, primaries: int, transfer: int) -> Image.Image:
    """From RGB in that coding to sRGB. A picture with nothing above white is only converted."""
    sample = _light(image.resize(SAMPLE, Image.Resampling.NEAREST), primaries, transfer)
    peak = max(1.0, float(np.quantile(sample.max(axis=-1), 0.999)))
    shown, rows = Image.new("RGB", image.size), max(1, PIXELS_AT_ONCE // image.width)
    for top in range(0, image.height, rows):
        band = image.crop((0, top, image.width, min(top + rows, image.height)))
        light = _compressed(_light(band, primaries, transfer), peak)
        levels = np.where(light > 0.0031308, 1.055 * light ** (1 / 2.4) - 0.055, 12.92 * light)
        shown.paste(Image.fromarray((255 * levels).round().astype(np.uint8)), (0, top))
    return shown


def _light(image: Image.Image, primaries: int, transfer: int) -> Light:
    """Linear, in sRGB's primaries, with white at 1. BT.2100, tables 4 and 5."""
    levels = np.arange(256, dtype=np.float32) / 255
    if transfer == PQ:
        root = levels ** (1 / 78.84375)
        table = ((root - 0.8359375).clip(0) / (18.8515625 - 18.6875 * root)) ** (1 / 0.1593017578)
        nits = 10_000 * table[np.asarray(image)]
    else:
        bright = (np.exp((levels - 0.55991073) / 0.17883277) + 0.28466892) / 12
        scene = np.where(levels <= 0.5, levels**2 / 3, bright)[np.asarray(image)]
        nits = HLG_PEAK_NITS * scene * (scene @ BT2020_LUMINANCE)[..., None] ** (HLG_GAMMA - 1)
    matrix = np.array(TO_SRGB.get(primaries, np.eye(3)), np.float32)
    return np.asarray((nits @ matrix.T / WHITE_NITS).clip(0))


def _compressed(light: Light, peak: float) -> Light:
    """Above the knee, Reinhard et al.'s (2002) equation 4, which takes `peak` to white."""
    brightest = light.max(axis=-1, keepdims=True).clip(KNEE)
    over, most = (brightest - KNEE) / (1 - KNEE), (peak - KNEE) / (1 - KNEE)
    wanted = KNEE + (1 - KNEE) * over * (1 + over / most**2) / (1 + over)
    return np.asarray((light * wanted / brightest).clip(0, 1))
