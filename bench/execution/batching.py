"""Take a dataset through the pipeline, a batch at a time."""

import re
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing

from bench.data.datasets import Item
from bench.errors import UsageError
from bench.execution import ray_engine
from bench.execution.local_engine import LocalEngine
from bench.execution.pipeline import Outcome, Pipeline
from bench.execution.session import Session
from bench.execution.setup import Assignment
from bench.results.schema import Sample
from bench.results.timing import load_timing, save_timing
from bench.util.progress import progress_display
from facemodels.imaging.images import count_pixels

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


def _on_ray(
    parts: Sequence[list[Item]],
    session: Session,
    assignment: Assignment,
    show: Callable[[float], None],
) -> Generator[Outcome, None, None]:
    on_gpus, done = session.loader.device_name != "cpu", 0
    pool = ray_engine.Pool(session.options.workers, on_gpus, session.suite.worker_memory_gb)
    with closing(ray_engine.map_batches(assignment.open, parts, pool)) as outcomes:
        for outcome in outcomes:
            show(done := done + len(outcome.samples))
            yield outcome


def _can_share_cores(session: Session) -> bool:
    """A plug-in may keep state, or start threads of its own."""
    return session.loader.device_name == "cpu" and not session.has_plugins


def process_all(
    pipeline: Pipeline, items: Sequence[Item], session: Session, assignment: Assignment | None
) -> Outcome:
    """`assignment` makes the same pipeline in another process. Without one, this process works."""
    whole, options = Outcome(timing=load_timing(pipeline.folder.path)), session.options
    parts = list(batches(items, pipeline.outputs.batch_size or pipeline.batch_size))
    pipeline.prepare(items)
    with progress_display(
        pipeline.outputs.record.name, len(items), session.options.progress
    ) as show:
        if assignment and options.engine == "ray":
            outcomes = _on_ray(parts, session, assignment, show)
        else:
            outcomes = LocalEngine(pipeline, show, len(items)).outcomes(
                parts,
                assignment if _can_share_cores(session) else None,
                session.suite.worker_memory_gb,
            )
        with closing(outcomes):
            for outcome in outcomes:
                whole.add(outcome)
                if outcome.timing.images:
                    save_timing(pipeline.folder.path, whole.timing)
                if not (options.keep_going or whole.observed) and len(whole.samples) < len(items):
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
