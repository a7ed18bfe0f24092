"""Take a dataset through the pipeline, a batch at a time."""

import re
from collections.abc import Iterator, Sequence

from bench.datasets import Item
from bench.errors import UsageError
from bench.pipeline import Pipeline
from bench.progress import progress_display
from bench.result import Sample
from facemodels.images import count_pixels

PIXELS_AT_ONCE = 64_000_000
EARLY_IMAGES = 8


def batches(items: Sequence[Item], size: int) -> Iterator[list[Item]]:
    """Large photos come in smaller batches, so that memory doesn't depend on the camera."""
    batch: list[Item] = []
    pixels = 0
    for item in items:
        own = count_pixels(item.path)
        if batch and (len(batch) == size or pixels + own > PIXELS_AT_ONCE):
            yield batch
            batch, pixels = [], 0
        batch.append(item)
        pixels += own
    yield batch


def process_all(
    pipeline: Pipeline, items: Sequence[Item], progress: bool, keep_going: bool
) -> list[Sample]:
    samples: list[Sample] = []
    pipeline.prepare(items)
    with progress_display(pipeline.outputs.record.name, len(items), progress) as show:
        for batch in batches(items, pipeline.outputs.batch_size or pipeline.batch_size):

            def show_share(share: float, done: int = len(samples), size: int = len(batch)) -> None:
                show(done + 0.95 * share * size)

            samples += pipeline.process(batch, show_share)
            show(len(samples))
            if not (keep_going or pipeline.observed) and len(samples) < len(items):
                _stop_if_all_fail_alike(samples)
    return samples


def _stop_if_all_fail_alike(samples: Sequence[Sample]) -> None:
    lost = [sample for sample in samples if sample.status in ("failed", "unreadable")]
    # Sizes and counts in a message differ from image to image.
    kinds = {re.sub(r"\d+", "", sample.reason or "") for sample in lost}
    if len(lost) >= EARLY_IMAGES and len(kinds) == 1:
        raise UsageError(
            f"Stopped, since the first {len(lost)} images all ended in the same way: "
            f"{lost[0].reason}. Mend that, or pass --keep-going to try the rest."
        )
