"""Take a dataset through the pipeline, a batch at a time."""

import re
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from functools import partial
from itertools import pairwise

from bench.data.datasets import Item
from bench.errors import UsageError
from bench.execution import ray_engine
from bench.execution.pipeline import Outcome, Pipeline
from bench.execution.session import Session
from bench.results.schema import Sample
from bench.results.timing import load_timing, save_timing
from bench.util.progress import progress_display
from facemodels.imaging.images import count_pixels

PIXELS_AT_ONCE = 64_000_000
EARLY_IMAGES = 8
PipelineOpener = Callable[[], AbstractContextManager[Pipeline]]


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


def local_outcomes(
    pipeline: Pipeline, parts: Sequence[list[Item]], show: Callable[[float], None]
) -> Generator[Outcome, None, None]:
    done = 0
    for batch, upcoming in pairwise([*parts, []]):

        def show_share(share: float, done: int = done, size: int = len(batch)) -> None:
            show(done + 0.95 * share * size)

        yield pipeline.process(batch, show_share, upcoming)
        done += len(batch)


@contextmanager
def _open_for_ray(opener: PipelineOpener) -> Iterator[Callable[[list[Item]], Outcome]]:
    with opener() as pipeline:
        yield lambda batch: pipeline.process(batch, lambda _share: None)


def process_all(
    pipeline: Pipeline, items: Sequence[Item], session: Session, opener: PipelineOpener | None
) -> Outcome:
    """`opener` makes the same pipeline in another process. Without one, this process works."""
    whole, options = Outcome(timing=load_timing(pipeline.folder.path)), session.options
    parts = list(batches(items, pipeline.outputs.batch_size or pipeline.batch_size))
    pipeline.prepare(items)
    with progress_display(
        pipeline.outputs.record.name, len(items), session.options.progress
    ) as show:
        if opener and options.engine == "ray":
            on_gpus = session.loader.device_name != "cpu"
            pool = ray_engine.Pool(options.workers, on_gpus, session.suite.worker_memory_gb)
            outcomes = ray_engine.map_batches(partial(_open_for_ray, opener), parts, pool)
        else:
            outcomes = local_outcomes(pipeline, parts, show)
        with closing(outcomes):
            for outcome in outcomes:
                whole.add(outcome)
                if outcome.timing.images:
                    save_timing(pipeline.folder.path, whole.timing)
                show(done := len(whole.samples))
                if not (options.keep_going or whole.observed) and done < len(items):
                    _stop_if_all_fail_alike(whole.samples)
    return whole


def _stop_if_all_fail_alike(samples: Sequence[Sample]) -> None:
    lost = [sample for sample in samples if sample.status in ("failed", "unreadable")]
    # Sizes and counts in a message differ from image to image.
    kinds = {re.sub(r"\d+", "", sample.reason or "") for sample in lost}
    if len(lost) >= EARLY_IMAGES and len(kinds) == 1:
        raise UsageError(
            f"Stopped, since the first {len(lost)} images all ended in the same way: "
            f"{lost[0].reason}. Mend that, or pass --keep-going to try the rest."
        )
