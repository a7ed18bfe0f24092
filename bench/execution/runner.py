"""Take a dataset through the pipeline, score it, and write the run folder."""

import logging
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from bench.data.datasets import Dataset
from bench.errors import UsageError
from bench.execution import attack_data
from bench.execution.attack_data import AttackData
from bench.execution.batching import process_all
from bench.execution.clip_runs import score_clips, without_unmade_clips
from bench.execution.current_folder import claim_current
from bench.execution.measuring import Outcome
from bench.execution.record import record, scored, with_origin
from bench.execution.repeats import Repeats
from bench.execution.replays import can_be_replayed
from bench.execution.screening import screen
from bench.execution.session import Session
from bench.execution.setup import Plan, Setup, open_attacks
from bench.execution.tasks import read_tasks, run_photos
from bench.making.output_sources import MethodOutputs
from bench.results.run_folder import SET_ASIDE, RunFolder, file_name, load_result
from bench.results.samples_csv import samples_csv
from bench.results.schema import IN_THE_FIGURES, Run
from bench.scoring import attribute_means
from bench.scoring.declared import attribute_shift
from bench.scoring.selection import is_reported
from facemodels.errors import FileError
from facemodels.util.fingerprint import hash_values

log = logging.getLogger("deidbench")

SLOW_TO_ATTACK = 200  # outputs


def execute(dataset: Dataset, plan: Plan, setup: Setup, out: Path | None, command: str) -> Run:
    dataset = _as_selected(without_unmade_clips(dataset, setup), setup.session)
    people, session = dataset.people(), setup.session
    identities: list[object] = [people.get(item.identity) for item in dataset.items]
    if isinstance(setup.outputs, MethodOutputs) and setup.outputs.key_check:
        identities += people  # a person's new face follows from the label itself
    recipe = setup.recipe() | {
        "images": dataset.content_hash(),
        "identities": hash_values(identities),
    }
    tasks = read_tasks(dataset, setup)
    to_learn_from = attack_data.prepared(plan, setup, dataset)
    key = hash_values(recipe, setup.protocol(), sorted(session.only))[:8]
    default = Path("runs") / f"{file_name(setup.outputs.record.name)}-{key}"
    with (
        open_attacks(session) as further_attacks,
        claim_current(out, default, recipe, setup, dataset) as folder,
    ):
        _require_no_other_result(folder.path, setup)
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
        # With --only there may be no targets, and the origin must still say if it can be replayed.
        made = {s.file for s in outcome.samples if s.status in IN_THE_FIGURES} | {*outcome.targets}
        items = [item for item in dataset.items if item.file in made]
        replays = cache(partial(can_be_replayed, setup.pipeline(folder, people), items))
        photos = run_photos(tasks, dataset, setup, outcome, folder)
        if len(outcome.targets) >= SLOW_TO_ATTACK and session.options.progress:
            log.info("Attacking %d outputs", len(outcome.targets))
        scores = scored(setup, outcome, further_attacks, others, replays, items, photos)
        # A board is scored again without the method, so a benchmark's run finds this out now.
        is_known = dataset.benchmark or setup.outputs.is_built_in or replays.cache_info().currsize
        run = record(dataset, setup, outcome, scores, recipe["images"], folder.path, command, clips)
        run = with_origin(run, setup.outputs, replays() if is_known else None)
        _save(run, outcome, setup, folder)
        repeats.remember(run)
    return run


def _as_selected(dataset: Dataset, session: Session) -> Dataset:
    """Photos and clips have metrics of their own."""
    if (selection := session.selection) is None:
        return dataset
    if selection.has_clips and not dataset.clips:
        raise UsageError(f"--only names a metric of clips, and {dataset.name} has none to score.")
    if selection.has_clips or not dataset.clips:
        return dataset
    if not dataset.items:
        raise UsageError(
            f"{dataset.name} holds only clips. Pass --only video, or leave --only out."
        )
    warning = "not read, as they are videos and --only names no metric of clips"
    return replace(dataset, clips={}).warned({warning: len(dataset.clips)})


def _require_no_other_result(folder: Path, setup: Setup) -> None:
    """A run may gain metrics in its folder. It may not lose them to --only, or change models."""
    try:
        earlier = load_result(folder)
    except (FileError, UsageError):
        return
    if not all(map(is_reported(setup.metrics.lineup), earlier.metrics)):
        raise UsageError(
            f"{folder} holds a run with metrics that --only would drop. Choose another --out."
        )
    is_same_choice = set(earlier.only or ()) == set(setup.session.only)
    if is_same_choice and earlier.protocol != setup.protocol():
        raise UsageError(
            f"{folder} holds a different run (it differs in: protocol). "
            "Choose another --out, or delete that folder."
        )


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
        "samples.csv": samples_csv(run.samples, setup.metrics.leading_columns()),
    }
    folder.finish(run, files)
