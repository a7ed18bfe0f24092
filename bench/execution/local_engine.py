"""`--engine local`: one process, joined by workers as soon as the work left repays their start."""

import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import pairwise

from bench.data.datasets import Item
from bench.execution import local_pool
from bench.execution.output_sources import Failure, SavedOutputs
from bench.execution.pipeline import Outcome, Pipeline
from bench.execution.setup import Assignment, Plan
from bench.util import resources

WORKER_START_S = 6.0
WORKER_MEMORY_GB = 1.5
Batches = Sequence[list[Item]]


class LocalEngine:
    def __init__(self, pipeline: Pipeline, show: Callable[[float], None], total: int) -> None:
        self._pipeline, self._show, self._total = pipeline, show, total

    def outcomes(
        self, batches: Batches, assignment: Assignment | None, worker_memory_gb: float
    ) -> Generator[Outcome, None, None]:
        """Without an `assignment`, this process does it all."""
        most = _most_workers(worker_memory_gb) if assignment else 0
        left, any_scored, scoring_s = self._total, False, 0.0
        for number, (batch, upcoming) in enumerate(pairwise([*batches, []]), 1):

            def show_share(share: float, left: int = left, size: int = len(batch)) -> None:
                self._show_left(left - 0.95 * share * size)

            started = time.perf_counter()
            outcome = self._pipeline.process(batch, show_share, upcoming)
            spent_s, making_s = time.perf_counter() - started, outcome.timing.seconds
            left, any_scored = left - len(batch), any_scored or bool(outcome.observed)
            self._show_left(left)
            yield outcome
            # The quicker of two batches, since one of them may have loaded the models.
            earlier_s, scoring_s = scoring_s, spent_s - making_s
            left_s = min(earlier_s, scoring_s) * (len(batches) - number)
            workers = min(most, int(left_s / WORKER_START_S) - 1)
            if assignment and any_scored and workers > 0:
                yield from self._shared(batches[number:], assignment, workers, making_s / spent_s)
                return

    def _shared(
        self, batches: Batches, assignment: Assignment, workers: int, making_share: float
    ) -> Iterator[Outcome]:
        pipeline, left, weight = self._pipeline, sum(map(len, batches)), 1.0
        if not assignment.plan.is_light:
            failures = yield from self._make_all(batches, making_share)
            saved = SavedOutputs(pipeline.outputs, failures)
            pipeline, weight = replace(pipeline, outputs=saved), 1 - making_share
            assignment = replace(assignment, plan=Plan.of_files(saved))
        outcomes = local_pool.map_batches(pipeline.process, assignment.open, batches, workers)
        with closing(outcomes):
            for outcome in outcomes:
                left -= len(outcome.samples)
                self._show_left(weight * left)
                yield outcome

    def _make_all(
        self, batches: Batches, making_share: float
    ) -> Generator[Outcome, None, dict[str, Failure]]:
        """First and alone: a method may need all the cores and memory, and it is timed."""
        failures, made, count = dict[str, Failure](), 0, sum(map(len, batches))
        for batch in batches:

            def show_share(share: float, made: int = made, size: int = len(batch)) -> None:
                self._show_left(count - making_share * (made + share * size))

            outcome = self._pipeline.make(batch, show_share)
            failures |= {s.file: Failure(s.status, s.reason or "") for s in outcome.samples}
            show_share(1)
            made += len(batch)
            yield Outcome(timing=outcome.timing)
        return failures

    def _show_left(self, images: float) -> None:
        self._show(self._total - images)


def _most_workers(worker_memory_gb: float) -> int:
    """This process works too, and has yet to load its models."""
    fitting = resources.free_memory_gb() / max(worker_memory_gb, WORKER_MEMORY_GB)
    return min(resources.cores(), int(fitting)) - 1
