"""Originals beside their outputs, the most recognisable first."""

import base64
import io
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from bench.data.run_originals import source_photos
from bench.errors import UsageError
from bench.results.run_folder import image_path
from bench.results.schema import Run, Sample
from facemodels.errors import ImageError
from facemodels.imaging.images import load_image

THUMBNAIL = (256, 256)


@dataclass(frozen=True)
class Pair:
    file: str
    original: str
    output: str
    """Both as data URLs."""
    sid: float | None
    matched_by: list[str]


def _data_url(path: Path) -> str:
    try:
        image = load_image(path)
    except ImageError as error:
        raise UsageError(f"{path} can't be read: {error}. Pass --no-images.") from None
    image.thumbnail(THUMBNAIL, Image.Resampling.LANCZOS)
    image.save(buffer := io.BytesIO(), "JPEG", quality=88)
    return f"data:image/jpeg;base64,{base64.b64encode(buffer.getvalue()).decode()}"


def most_recognisable(run: Run, data: Path | None, count: int) -> list[Pair]:
    """By how many attackers match, and then by the nearest one's distance over its threshold."""
    points, photos = (
        run.reidentification.panel | run.reidentification.extra,
        source_photos(run, data),
    )

    def matched_by(sample: Sample) -> list[str]:
        return [name for name in points if sample.figures[f"reid.{name}"]]

    def safety(sample: Sample) -> tuple[int, float]:
        ratios = (sample.figures[f"distance.{name}"] / p.threshold for name, p in points.items())
        return -len(matched_by(sample)), min(ratios)

    return [
        Pair(
            sample.file,
            _data_url(photos[sample.file]),
            _data_url(image_path(run.folder, sample.file)),
            sample.figures.get("sid"),
            matched_by(sample),
        )
        for sample in sorted(run.counted, key=safety)[:count]
    ]
