"""`bench prompts`: the template paper's analysis of its descriptions (its section 5)."""

import math
from dataclasses import asdict
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from bench.errors import UsageError
from bench.results.run_folder import RECORDS, image_path, load_result
from bench.util.progress import progress_display
from facemodels.errors import ImageError
from facemodels.imaging.images import load_image
from facemodels.loader import ModelLoader
from facemodels.store.hub import TRANSFORMERS_WEIGHTS
from facemodels.util.extras import require_package
from facemodels.util.text_files import read_text
from methods.template import diversity
from methods.template.method import DESCRIPTION_FILE
from methods.template.vocabulary import load_vocabulary
from metrics.intervals import exact_interval
from metrics.separation import COLLAPSE_COSINE, separation

BATCH = 16


class Similarity(BaseModel):
    descriptions: int
    pairs: int
    identical: int
    bands: dict[str, int]


class ClipFigures(BaseModel):
    model: str
    fingerprint: str
    images: int
    window: int
    cut_descriptions: int
    global_separation: float
    nearest_separation: float
    collapse_rate: float
    top1: float
    intervals: dict[str, tuple[float, float]]
    """Exact 95% bounds of the two rates."""


class Analysis(BaseModel):
    capacity: dict[str, int] | None = None
    """None for a language model's prose, which no vocabulary bounds."""
    similarity: Similarity | None = None
    clip: ClipFigures | None = None

    def as_text(self) -> str:
        lines = []
        if self.capacity:
            factors = (f"{name} {count:.3g}" for name, count in self.capacity.items())
            lines.append(f"The vocabulary's capacity (Eq. 2): {', '.join(factors)}")
        if s := self.similarity:
            lines.append(
                f"RapidFuzz ratio of the {s.pairs} pairs of {s.descriptions} descriptions:"
            )
            lines += [f"  {band:10}{count:10}" for band, count in s.bands.items()]
            lines.append(f"  Identical after normalising: {s.identical}")
        if c := self.clip:
            span = {name: f"95% {low:.4f}-{high:.4f}" for name, (low, high) in c.intervals.items()}
            lines += [
                f"CLIP ({c.model}) on {c.images} images:",
                f"  Global separation             {c.global_separation:.4f}",
                f"  Nearest-neighbour separation  {c.nearest_separation:.4f}",
                f"  Collapse rate at {COLLAPSE_COSINE}         {c.collapse_rate:.4f} "
                f"({span['collapse_rate']})",
                f"  Text-to-image top-1           {c.top1:.4f} ({span['top1']}; "
                f"chance {1 / c.images:.4f})",
                f"  {c.cut_descriptions} descriptions were cut to CLIP's {c.window} tokens.",
            ]
        return "\n".join(lines)


def analyse(
    run: Path | None, vocabulary: Path | None, clip: str | None, device: str, offline: bool
) -> Analysis:
    words = load_vocabulary(vocabulary)
    if run is None:
        if clip:
            raise UsageError("--clip needs a run. Give the folder of a template run.")
        return Analysis(capacity=diversity.capacity(words))

    result = load_result(run)
    by_template = result.method.name == "template"
    if by_template and result.method.models.get("vocabulary") != words.fingerprint:
        raise UsageError(f"{run} was made with another vocabulary. Give that with --vocabulary.")
    return Analysis(
        capacity=diversity.capacity(words) if by_template else None,
        similarity=similarity_of(run),
        clip=_clip(clip, descriptions(run), ModelLoader(device, offline)) if clip else None,
    )


def similarity_of(run: Path) -> Similarity:
    texts = list(descriptions(run).values())
    counts = load_result(run).counts
    if len(texts) != (expected := counts.scored + counts.no_output_face) or expected < 2:
        raise UsageError(
            f"{run} holds {len(texts)} descriptions with their images, of {expected}. "
            "Give a whole template or template-llm run, of two or more images."
        )
    return Similarity(
        descriptions=len(texts),
        pairs=math.comb(len(texts), 2),
        identical=diversity.identical_pairs(texts),
        bands=diversity.similarity_bands(texts),
    )


def descriptions(run: Path) -> dict[Path, str]:
    """By the path of the image that was made from each."""
    paths = sorted((run / RECORDS).rglob(DESCRIPTION_FILE))
    images = (image_path(run, path.parent.relative_to(run / RECORDS).as_posix()) for path in paths)
    pairs = zip(images, paths, strict=True)
    return {image: read_text(path).strip() for image, path in pairs if image.is_file()}


def _clip(name: str, described: dict[Path, str], loader: ModelLoader) -> ClipFigures:
    require_package("transformers")
    from facemodels.clip import Clip

    clip = Clip(loader.hub.folder(name, TRANSFORMERS_WEIGHTS), loader.device)
    paths, parts = list(described), []
    with progress_display("CLIP", len(paths), True) as show:
        for start in range(0, len(paths), BATCH):
            batch = paths[start : start + BATCH]
            try:
                images = [load_image(path) for path in batch]
            except ImageError as error:
                raise UsageError(f"An output is damaged: {error}. Repeat the run.") from None
            parts.append(clip.embed(images, [described[path] for path in batch]))
            show(start + len(batch))
    figures = separation(*(np.concatenate(column) for column in zip(*parts, strict=True)))
    return ClipFigures(
        model=Path(name).name,
        fingerprint=clip.fingerprint,
        images=len(paths),
        window=clip.window,
        cut_descriptions=sum(clip.count_tokens(text) > clip.window for text in described.values()),
        intervals={
            "collapse_rate": exact_interval(figures.collapse_rate, len(paths)),
            "top1": exact_interval(figures.top1, len(paths)),
        },
        **asdict(figures),
    )
