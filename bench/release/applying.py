"""`bench.apply`, which the command of that name calls."""

import os
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from bench import defaults
from bench.data.boxes_reading import read_corrections
from bench.errors import UsageError
from bench.execution import ray_engine
from bench.execution.method_loader import ImageFunction, choose
from bench.execution.options import Options, PathLike
from bench.execution.redrawing import Redrawer
from bench.execution.session import open_session
from bench.release.inventory import Inventory, Job, take_inventory
from bench.release.journal import open_journal
from bench.release.placing import Placer
from bench.release.report import Release
from bench.release.worker import Made, Worker
from bench.results.schema import MethodRecord
from bench.util.progress import progress_display
from facemodels.search.choice import FinderChoice, best_finder
from facemodels.util.fingerprint import hash_values
from facemodels.util.software_hash import software_hash
from methods.baselines import MARGIN, RegionParameters
from methods.registry import METHODS


def apply(
    source: PathLike,
    output: PathLike,
    method: PathLike | ImageFunction = defaults.RELEASE_METHOD,
    *,
    parameters: Mapping[str, object] | None = None,
    boxes: PathLike | None = None,
    keep_audio: bool = False,
    new_layout: bool = False,
    suite: PathLike = defaults.SUITE,
    seed: int | None = None,
    device: str = defaults.DEVICE,
    batch_size: int | None = None,
    engine: str = defaults.ENGINE,
    workers: int | None = None,
    timeout: float | None = None,
    offline: bool = False,
    allow_mismatched_weights: bool = False,
    progress: bool = True,
) -> Release:
    """De-identify every face of a photo, a clip or a folder of them, for release.

    `method` and the keywords are as for `run`; `boxes` is a file of boxes to add or to spare.
    Wrong usage raises `UsageError`. Trouble with one file of a folder does not: check `complete`
    and `files`.
    """
    options, given = Options.among({**locals(), "cache": False}).take_seed(parameters)
    named = os.fspath(method) if isinstance(method, os.PathLike) else method
    if isinstance(named, str) and named in METHODS:
        is_covering = issubclass(METHODS[named].parameters, RegionParameters)
        given = {"margin": MARGIN, **given} if is_covering else given
    inventory = take_inventory(Path(source), Path(output), [])
    originals = {job.file: job.source for job in inventory.jobs}
    marks, lapsed = read_corrections(Path(boxes) if boxes else None, Path(source), originals)
    jobs = [replace(job, corrections=tuple(marks[job.file])) for job in inventory.jobs]
    inventory = replace(inventory, jobs=jobs)
    plan = _Plan(options, named, given, new_layout, keep_audio)
    with plan.opened() as opened, open_journal(inventory.folder) as journal:
        placer = Placer(journal, opened.recipe)
        _make_all(inventory, placer, plan, opened)
    files = sorted([*placer.reports, *inventory.others], key=lambda each: each.file)
    if not Path(source).is_dir() and not files[0].is_released:
        raise UsageError(f"{source}: {files[0].reason}.")
    return Release(
        method=opened.record.name,
        finder=opened.finder.name,
        warnings=[
            *filter(None, [opened.finder.caveat]),
            *lapsed,
            *inventory.notes,
            *placer.warnings,
        ],
        files=files,
        complete=all(each.status != "failed" for each in files),
    )


@dataclass(frozen=True)
class _Opened:
    worker: Worker
    record: MethodRecord
    finder: FinderChoice
    recipe: str
    """The hash of what shapes an output, beside its source and its boxes."""
    memory_gb: float


@dataclass(frozen=True)
class _Plan:
    """It can be sent to another process."""

    options: Options
    method: str | ImageFunction
    given: Mapping[str, object]
    new_layout: bool
    keep_audio: bool

    @contextmanager
    def opened(self, finder: FinderChoice | None = None) -> Iterator[_Opened]:
        with open_session(self.options) as session:
            choice = choose(self.method, self.given, session.suite, self.new_layout)
            session.loader.require(choice.needs)
            finder = finder or best_finder(session.loader)
            search = finder.load(session.loader)
            with closing(choice.build(session.context())) as outputs:
                redrawer = Redrawer(outputs, search, session.batch_size)
                recipe = hash_values(
                    outputs.record.model_dump(exclude={"overridden"}), outputs.version,
                    search.fingerprint, software_hash(), session.seed, self.keep_audio,
                )  # fmt: skip
                worker = Worker(search, redrawer, self.keep_audio)
                yield _Opened(
                    worker, outputs.record, finder, recipe, session.suite.worker_memory_gb
                )

    @contextmanager
    def in_ray(self, finder: FinderChoice) -> Iterator[Callable[[Job], Made]]:
        """A worker that lacks the command's finder fails, and takes no other."""
        with self.opened(finder) as opened:
            yield opened.worker.make


def _make_all(inventory: Inventory, placer: Placer, plan: _Plan, opened: _Opened) -> None:
    options, record = plan.options, opened.record
    if options.engine == "ray" and record.needs_dataset:
        raise UsageError(f"{record.name} needs all the faces in one place. Use --engine local.")
    jobs = placer.pending(inventory.jobs, together=record.needs_dataset)
    if not jobs:
        return
    opened.worker.prepare(inventory.jobs)
    with progress_display(record.name, len(jobs), options.progress, "files") as show:
        if options.engine == "ray":
            pool = ray_engine.Pool(options.workers, options.device != "cpu", opened.memory_gb)
            made = ray_engine.map_batches(partial(plan.in_ray, opened.finder), jobs, pool)
        else:
            made = _locally(opened.worker, jobs, show)
        with closing(made):
            for done, (job, each) in enumerate(zip(jobs, made, strict=True), start=1):
                placer.place(job, each)
                show(done)


def _locally(
    worker: Worker, jobs: Sequence[Job], show: Callable[[float], None]
) -> Generator[Made, None, None]:
    for done, job in enumerate(jobs):

        def show_share(share: float, done: int = done) -> None:
            show(done + 0.99 * share)

        yield worker.make(job, show_share)
