"""Originals beside their outputs and what an attack recovered, the most recognisable first."""

import base64
import io
from dataclasses import dataclass
from pathlib import Path

from PIL import Image, ImageChops

from bench.data.run_originals import source_photos
from bench.errors import UsageError
from bench.results.run_folder import RECOVERED, image_path, notes_folder
from bench.results.schema import Run, Sample
from facemodels.errors import ImageError
from facemodels.imaging.images import load_image

SIDE_PX = 512
MARGIN = 0.15  # of the changed region's longer side


@dataclass(frozen=True)
class Pair:
    file: str
    pictures: dict[str, str]
    """Data URLs, by their captions."""
    sid: float | None
    named_by: list[str]
    """The attacks that pick its person more often than not."""
    matched_by: list[str]


def _read(path: Path) -> Image.Image:
    try:
        return load_image(path)
    except ImageError as error:
        raise UsageError(f"{path} can't be read: {error}. Pass --no-images.") from None


def _data_url(image: Image.Image) -> str:
    image.thumbnail((SIDE_PX, SIDE_PX), Image.Resampling.LANCZOS)
    image.save(buffer := io.BytesIO(), "JPEG", quality=88)
    return f"data:image/jpeg;base64,{base64.b64encode(buffer.getvalue()).decode()}"


def _around_the_change(source: Image.Image, output: Image.Image) -> list[Image.Image]:
    """A small face in a large photo could not be judged from a thumbnail of the whole."""
    changed = source.size == output.size and ImageChops.difference(source, output).getbbox()
    if not changed:
        return [source, output]
    left, top, right, bottom = changed
    more = round(MARGIN * max(right - left, bottom - top))
    box = (
        max(left - more, 0), max(top - more, 0),
        min(right + more, source.width), min(bottom + more, source.height),
    )  # fmt: skip
    return [source.crop(box), output.crop(box)]


def _pictures(run: Run, file: str, photo: Path) -> dict[str, str]:
    shown = _around_the_change(_read(photo), _read(image_path(run.folder, file)))
    if (recovered := notes_folder(run.folder, file) / RECOVERED).is_file():
        shown.append(_read(recovered))
    return dict(zip(("Original", "Output", "Reversed"), map(_data_url, shown), strict=False))


def most_recognisable(run: Run, data: Path | None, count: int) -> list[Pair]:
    """By how many attacks succeed, and then by the nearest attacker's distance."""
    points = run.reidentification.panel | run.reidentification.extra
    photos = source_photos(run, data)
    attacks = ["unchanged", *run.ladder.attacks] if run.ladder else []

    def matched_by(sample: Sample) -> list[str]:
        return [name for name in points if sample.figures[f"reid.{name}"]]

    def hits(sample: Sample, attack: str) -> int:
        own = (
            share
            for key, share in sample.figures.items()
            if f"{key}.".startswith(f"risk.{attack}.")
        )
        return sum(share > 0.5 for share in own)

    def safety(sample: Sample) -> tuple[int, float]:
        ratios = (sample.figures[f"distance.{name}"] / p.threshold for name, p in points.items())
        return -len(matched_by(sample)) - sum(hits(sample, a) for a in attacks), min(ratios)

    return [
        Pair(
            sample.file,
            _pictures(run, sample.file, photos[sample.file]),
            sample.figures.get("sid"),
            [attack for attack in attacks if hits(sample, attack)],
            matched_by(sample),
        )
        for sample in sorted(run.counted, key=safety)[:count]
    ]
