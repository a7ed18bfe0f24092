"""Take a dataset through the pipeline, and write the run folder."""

import logging
from collections import Counter
from functools import partial
from itertools import chain
from pathlib import Path

from bench.data.datasets import Dataset
from bench.errors import UsageError
from bench.execution.batching import process_all
from bench.execution.setup import Plan, Setup, open_in_worker, versions
from bench.results.run_folder import RunFolder, file_name, load_result
from bench.results.samples_csv import samples_csv
from bench.results.schema import (
    IN_THE_FIGURES,
    Counts,
    DatasetRecord,
    Result,
    Run,
    SuiteRecord,
    WeightsRecord,
)
from bench.scoring import (
    attribute_means,
    attribute_shift,
    gallery_attacks,
    per_image,
    reidentification,
)
from bench.scoring.aggregate import from_rows, marked
from bench.scoring.fairness import by_group
from facemodels.errors import FileError
from facemodels.util.fingerprint import hash_values

log = logging.getLogger("deidbench")


def execute(dataset: Dataset, plan: Plan, setup: Setup, out: Path | None, command: str) -> Run:
    session, observer, method = setup.session, setup.observer, setup.outputs.record
    items, options = dataset.items, session.options
    loader, lineup = session.loader, observer.lineup
    identities = dict.fromkeys(item.identity for item in items if item.identity is not None)
    people: dict[str | None, int] = {identity: i for i, identity in enumerate(identities)}
    recipe = setup.recipe() | {
        "images": dataset.content_hash(),
        "identities": hash_values([people.get(item.identity) for item in items]),
    }
    default = Path("runs") / f"{file_name(method.name)}-{hash_values(recipe)[:8]}"
    folder = RunFolder(out or default, recipe)
    if dataset.root:
        folder.remember_photos(dataset.root)
    if finished := sum(folder.image_path(item.file).is_file() for item in items):
        log.info("Keeping %d finished images in %s", finished, folder.path)

    opener = partial(open_in_worker, plan, options, setup.settings(), folder, people)
    outcome = process_all(setup.pipeline(folder, people), items, session, opener)
    samples, observed = outcome.samples, outcome.observed
    counted = [sample for sample in samples if sample.status in IN_THE_FIGURES]
    found = gallery_attacks.attack(counted, observed, observer)
    for row, sample in enumerate(counted):
        sample.figures.update(found.figures(row))
    counts, groups = Counts.of(samples), None
    figures = dict(from_rows(counted, lineup))
    for name, metric in chain(
        reidentification.stranger_rates(counted, observed, observer),
        found.undefined.items(),
        setup.quality.figures(outcome.features),
        attribute_shift.shifts(observed),
    ):
        figures.setdefault(name, metric)
    if column := options.group_by:
        group_of = {item.file: item.group for item in items}
        groups, extremes = by_group(samples, group_of, column, lineup, method.seen)
        figures |= extremes

    earlier = _earlier(folder.path)
    if earlier and earlier.metrics.keys() - figures.keys():
        log.warning("%s loses figures that it had from: %s", folder.path, earlier.command)
    run = Run(
        format_version=1,
        protocol=recipe["protocol"],
        rules=per_image.RULES,
        complete=counts.complete,
        command=command,
        method=method,
        dataset=DatasetRecord(
            name=dataset.name, hash=recipe["images"], identities=len(people) or None
        ),
        suite=SuiteRecord(
            name=session.suite.name,
            detectors=observer.detector_names,
            judges=observer.judge_names,
            fingerprints=observer.fingerprints,
        ),
        weights={
            name: WeightsRecord(sha256=each.sha256, trust=each.trust)
            for name, each in loader.weights.items()
        },
        seed=session.seed,
        device=loader.device_name,
        devices=loader.devices,
        versions=versions(),
        seconds_per_image=outcome.timing.seconds_per_image,
        counts=counts,
        warnings=Counter(warning for sample in samples for warning in sample.warnings),
        metrics=marked(figures, lineup, method.seen),
        reidentification=reidentification.reidentification(counted, observer),
        galleries=found.records,
        groups=groups,
        folder=folder.path,
        samples=samples,
    )
    folder.finish(
        run,
        {
            attribute_means.FILE: attribute_means.means_csv(observed),
            attribute_shift.FILE: attribute_shift.distributions(observed).model_dump_json(),
            "samples.csv": samples_csv(samples, per_image.figure_names(observer)),
        },
    )
    return run


def _earlier(folder: Path) -> Result | None:
    try:
        return load_result(folder)
    except (FileError, UsageError):
        return None
