"""Take a dataset through the pipeline, a batch at a time."""

import logging
import re
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import AbstractContextManager, closing
from dataclasses import replace
from pathlib import Path

from bench.data.datasets import Item
from bench.engines import local_pool, map_batches
from bench.errors import UsageError
from bench.execution.measuring import Outcome
from bench.execution.pipeline import Pipeline
from bench.execution.session import Session
from bench.execution.setup import Assignment, Plan
from bench.making.output_sources import Failure, SavedOutputs
from bench.results.run_folder import is_run_folder
from bench.results.schema import LOST, Sample
from bench.results.timing import load_timing, save_timing
from bench.util.progress import progress_display
from facemodels.imaging.images import count_pixels

log = logging.getLogger("deidbench")

PIXELS_AT_ONCE = 64_000_000
EARLY_IMAGES = 8
WORTH_A_WARNING = 100  # images left, so that the user would otherwise wait for bad news
SIZES_READ = 32
LEAST_S_PER_IMAGE, LEAST_S_PER_MEGAPIXEL = 0.02, 0.1
Batches = Sequence[list[Item]]
Outcomes = Generator[Outcome, None, None]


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


def _least_s(items: Sequence[Item]) -> float:
    """A low guess of the time that one core takes to score them."""
    some = items[:: len(items) // SIZES_READ + 1]
    megapixels = sum(count_pixels(item.path) for item in some) / 1e6 / max(len(some), 1)
    return len(items) * (LEAST_S_PER_IMAGE + LEAST_S_PER_MEGAPIXEL * megapixels)


def workers_ahead(
    plan: Plan, items: Sequence[Item], session: Session, out: Path | None
) -> AbstractContextManager[None]:
    """Around the loading of the models and the run, where `process_all` will share at once."""
    is_shared = plan.is_light and not (session.has_plugins or (out and is_run_folder(out)))
    expected_s = _least_s(items) if is_shared else 0
    return local_pool.started_early(session.pool(), expected_s, [Assignment.__module__, "torch"])


def process_all(
    pipeline: Pipeline, items: Sequence[Item], session: Session, assignment: Assignment
) -> Outcome:
    """`assignment` makes the same pipeline in another process."""
    whole, options = Outcome(timing=load_timing(pipeline.folder.path)), session.options
    parts = list(batches(items, pipeline.outputs.batch_size or session.batch_size))
    pipeline.prepare(items)
    with progress_display(pipeline.outputs.record.name, len(items), options.progress) as show:
        spread = _Spread(session, lambda left: show(len(items) - left))
        with closing(spread.outcomes(pipeline, parts, assignment)) as outcomes:
            for outcome in outcomes:
                if len(items) - len(whole.samples) > WORTH_A_WARNING:
                    _warn_of_the_first_loss(whole.samples, outcome.samples)
                whole.add(outcome)
                if outcome.timing.images:
                    save_timing(pipeline.folder.path, whole.timing)
                if not (options.keep_going or whole.observed) and len(whole.samples) < len(items):
                    _stop_if_all_fail_alike(whole.samples)
    return whole


class _Spread:
    """What of a run is given to the engine, and when."""

    def __init__(self, session: Session, show_left: Callable[[float], None]) -> None:
        self._session, self._show_left = session, show_left

    def outcomes(self, pipeline: Pipeline, parts: Batches, assignment: Assignment) -> Outcomes:
        session = self._session
        if session.options.engine == "local" and (
            session.has_plugins or not assignment.plan.is_light
        ):
            return self._after_a_trial(pipeline, parts, assignment)
        # An image that a run has saved before is likely to be in the cache.
        new = [i for part in parts for i in part if not pipeline.folder.image_path(i.file).exists()]
        return self._mapped(pipeline, parts, assignment, _least_s(new))

    def _mapped(
        self,
        pipeline: Pipeline,
        parts: Batches,
        assignment: Assignment | None,
        expected_s: float = 0,
        weight: float = 1,
    ) -> Outcomes:
        """`weight` is the share of an image's time that is left for this."""
        left = sum(map(len, parts))

        def work(batch: list[Item]) -> Outcome:
            return pipeline.process(
                batch, lambda share: self._show_left(weight * (left - 0.95 * share * len(batch)))
            )

        opener, pool = assignment.open if assignment else None, self._session.pool()
        outcomes = map_batches(work, opener, parts, pool, expected_s, pipeline.read_ahead)
        with closing(outcomes):
            for outcome in outcomes:
                left -= len(outcome.samples)
                self._show_left(weight * left)
                yield outcome

    def _after_a_trial(
        self, pipeline: Pipeline, parts: Batches, assignment: Assignment
    ) -> Outcomes:
        """Alone, until it is known that the outputs can be scored, and what that takes."""
        pace, any_scored, began = local_pool.Pace(), False, time.perf_counter()
        with closing(self._mapped(pipeline, parts, None)) as outcomes:
            for number, outcome in enumerate(outcomes, 1):
                spent_s, making_s = time.perf_counter() - began, outcome.timing.seconds
                yield outcome
                pace.note(spent_s - making_s)
                began, any_scored = time.perf_counter(), any_scored or bool(outcome.observed)
                left_s = pace.batch_s * len(rest := parts[number:])
                is_repaid = any_scored and local_pool.workers_repaid(left_s)
                if is_repaid and local_pool.most_workers(self._session.pool()):
                    break
            else:
                return
        weight = 1.0
        if not assignment.plan.is_light:
            failures = yield from self._make_all(pipeline, rest, making_s / spent_s)
            saved = SavedOutputs(pipeline.outputs, failures)
            pipeline, weight = replace(pipeline, outputs=saved), 1 - making_s / spent_s
            assignment = replace(assignment, plan=Plan.of_files(saved))
        yield from self._mapped(pipeline, rest, assignment, left_s, weight)

    def _make_all(
        self, pipeline: Pipeline, parts: Batches, weight: float
    ) -> Generator[Outcome, None, dict[str, Failure]]:
        """First and alone: a method may need all the cores and memory, and it is timed."""
        failures, made, count = dict[str, Failure](), 0, sum(map(len, parts))
        for batch in parts:

            def show_share(share: float, made: int = made, size: int = len(batch)) -> None:
                self._show_left(count - weight * (made + share * size))

            outcome = pipeline.make(batch, show_share)
            failures |= {s.file: Failure(s.status, s.reason or "") for s in outcome.samples}
            show_share(1)
            made += len(batch)
            yield Outcome(timing=outcome.timing)
        return failures


def _warn_of_the_first_loss(earlier: Sequence[Sample], new: Sequence[Sample]) -> None:
    first = next((each for each in new if each.status in LOST), None)
    if first and not any(each.status in LOST for each in earlier):
        log.warning("The run will be incomplete, for lack of %s: %s", first.file, first.reason)


def _stop_if_all_fail_alike(samples: Sequence[Sample]) -> None:
    lost = [sample for sample in samples if sample.status in ("failed", "unreadable")]
    # Sizes and counts in a message differ from image to image.
    kinds = {re.sub(r"\d+", "", sample.reason or "") for sample in lost}
    if len(lost) >= EARLY_IMAGES and len(kinds) == 1:
        raise UsageError(
            f"Stopped, since the first {len(lost)} images all ended in the same way: "
            f"{lost[0].reason}. Mend that, or pass --keep-going to try the rest."
        )
