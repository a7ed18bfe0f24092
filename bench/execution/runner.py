"""Take a dataset through the pipeline, score it, and write the run folder."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path

from bench.attacks.attack import Attack
from bench.attacks.plugins import as_attack
from bench.data.datasets import Dataset
from bench.errors import UsageError
from bench.execution import attack_data
from bench.execution.attack_data import AttackData
from bench.execution.batching import process_all
from bench.execution.clip_runs import score_clips, without_unmade_clips
from bench.execution.current_folder import claim_current
from bench.execution.output_sources import MethodOutputs
from bench.execution.pipeline import Outcome
from bench.execution.record import record, scored
from bench.execution.repeats import Repeats
from bench.execution.replays import can_be_replayed
from bench.execution.screening import screen
from bench.execution.session import Session
from bench.execution.setup import Plan, Setup
from bench.results.run_folder import RECOVERED, SET_ASIDE, RunFolder, file_name, load_result
from bench.results.samples_csv import samples_csv
from bench.results.schema import Run
from bench.scoring import attribute_means
from bench.scoring.declared import attribute_shift
from facemodels.errors import FileError
from facemodels.imaging.images import encode_png
from facemodels.util.fingerprint import hash_values
from methods.external.hosted import Hosted

log = logging.getLogger("deidbench")


def execute(dataset: Dataset, plan: Plan, setup: Setup, out: Path | None, command: str) -> Run:
    dataset = without_unmade_clips(dataset, setup)
    people, session = dataset.people(), setup.session
    identities: list[object] = [people.get(item.identity) for item in dataset.items]
    if isinstance(setup.outputs, MethodOutputs) and setup.outputs.key_check:
        identities += people  # a person's new face follows from the label itself
    recipe = setup.recipe() | {
        "images": dataset.content_hash(),
        "identities": hash_values(identities),
    }
    to_learn_from = attack_data.prepared(plan, setup, dataset)
    default = Path("runs") / f"{file_name(setup.outputs.record.name)}-{hash_values(recipe)[:8]}"
    with (
        _further_attacks(session) as further_attacks,
        claim_current(out, default, recipe, setup, dataset) as folder,
    ):
        _take_up(folder, dataset)
        repeats = Repeats(dataset, setup, command, folder.path)
        if earlier := repeats.earlier():
            return earlier
        assignment = setup.assignment(plan, folder, people)
        outcome = Outcome()
        if dataset.items:
            outcome = process_all(
                setup.pipeline(folder, people), dataset.items, session, assignment
            )
        outcome = screen(outcome, setup.outputs, setup.observer)
        clips = score_clips(dataset, setup, folder.path)
        others = AttackData()
        if to_learn_from:
            others = attack_data.learnt_from(*to_learn_from, outcome, folder.path)
        items = [item for item in dataset.items if item.file in outcome.targets]
        replays = partial(can_be_replayed, setup.pipeline(folder, people), items)
        scores = scored(setup, outcome, further_attacks, others, replays)
        for file, face in scores.recovered.items():
            folder.save_private(file, RECOVERED, encode_png(face))
        run = record(dataset, setup, outcome, scores, recipe, folder.path, command, clips)
        _save(run, outcome, setup, folder)
        repeats.remember(run)
    return run


@contextmanager
def _further_attacks(session: Session) -> Iterator[list[Attack]]:
    """They start before any work, so that a fault in one costs nothing."""
    with ExitStack() as stack:
        hosts = (
            Hosted("attack", each, session.loader.device_name) for each in session.further_attacks
        )
        yield [as_attack(stack.enter_context(closing(each))) for each in hosts]


def _take_up(folder: RunFolder, dataset: Dataset) -> None:
    if dataset.root:
        folder.remember_photos(dataset.root)
    if doubtful := folder.set_aside_unverified(item.file for item in dataset.items):
        log.warning(
            "Making %d images again, as they are not known to be this run's. The files are in %s",
            len(doubtful),
            folder.path / SET_ASIDE,
        )
    if finished := sum(folder.image_path(item.file).is_file() for item in dataset.items):
        log.info("Keeping %d finished images in %s", finished, folder.path)


def _save(run: Run, outcome: Outcome, setup: Setup, folder: RunFolder) -> None:
    try:
        earlier = load_result(folder.path)
    except (FileError, UsageError):
        earlier = run
    if earlier.metrics.keys() - run.metrics.keys():
        log.warning("%s loses metrics that it had from: %s", folder.path, earlier.command)
    files = {
        attribute_means.FILE: attribute_means.means_csv(outcome.observed),
        attribute_shift.FILE: attribute_shift.distributions(outcome.observed).model_dump_json(),
        "samples.csv": samples_csv(run.samples, setup.scorer.leading_columns()),
    }
    folder.finish(run, files)
