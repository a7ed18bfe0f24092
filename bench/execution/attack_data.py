"""`--attack-data`: sources and outputs of other people, for the attacks that learn."""

import logging
from dataclasses import replace
from pathlib import Path

import numpy as np

from bench.attacks.attack import FEWEST_PEOPLE, MOST_EXAMPLES
from bench.attacks.embeddings import Example, examples
from bench.attacks.ladder import EVIDENTLY_ALIKE
from bench.data.datasets import Dataset, load_dataset
from bench.data.output_pairing import pair
from bench.errors import UsageError
from bench.execution.batching import process_all
from bench.execution.output_sources import FolderOutputs, MethodOutputs
from bench.execution.pipeline import Outcome
from bench.execution.setup import Setup
from bench.results.run_folder import claim
from facemodels.util.fingerprint import hash_values
from metrics.gallery import blocks
from metrics.reidentification import distances_to

log = logging.getLogger("deidbench")
SIDES = ("originals", "outputs")


def prepared(setup: Setup, attacked: Dataset) -> tuple[Dataset, Setup] | None:
    """The photos, less the people who are attacked, and what gives their outputs."""
    if (given := setup.session.options.attack_data) is None:
        return None
    originals, outputs = (Path(given) / side for side in SIDES)
    paired = originals.is_dir() and outputs.is_dir()
    if not (paired or isinstance(setup.outputs, MethodOutputs)):
        raise UsageError(
            f"`bench score` can't run the method on {given}. Give --attack-data a folder with "
            "originals/ and outputs/, of other people."
        )
    dataset = load_dataset(originals if paired else Path(given), None, None)
    if paired:
        made = FolderOutputs(pair(dataset, outputs).outputs, setup.outputs.record, {})
        setup = replace(setup, outputs=made)
    taken = {item.identity.casefold() for item in attacked.items if item.identity}
    others = [item for item in dataset.items if (item.identity or "").casefold() not in taken]
    _require_enough(len(others), given)
    return replace(dataset, items=others[:: -(-len(others) // MOST_EXAMPLES)]), setup


def examples_of(dataset: Dataset, setup: Setup, attacked: Outcome, within: Path) -> list[Example]:
    """Their outputs are kept in the run's folder, so that a repeated command resumes."""
    recipe = setup.recipe() | {"images": dataset.content_hash()}
    with claim(within / f"attack-data-{hash_values(recipe)[:8]}", recipe) as folder:
        outcome = process_all(setup.pipeline(folder, {}), dataset.items, setup.session, None)
    theirs = outcome.kept.get(examples, [])
    known = _evidently_attacked(outcome, attacked, setup)
    log.info("The attacks learn from %d pairs of other people", len(theirs) - sum(known))
    _require_enough(len(theirs) - sum(known), setup.session.options.attack_data)
    return [each for each, is_known in zip(theirs, known, strict=True) if not is_known]


def _evidently_attacked(theirs: Outcome, attacked: Outcome, setup: Setup) -> list[bool]:
    """A person may be there under another name, or none."""
    found = np.zeros(len(theirs.observed), bool)
    for name in setup.observer.panel if theirs.observed and attacked.observed else ():
        point = setup.observer.attackers[name]
        ours, others = (np.array([old[name] for old, _ in o.observed]) for o in (attacked, theirs))
        apart = distances_to(ours, point.distance)
        for rows in blocks(len(others), len(ours)):
            nearest = apart(others[rows]).min(axis=1)
            found[rows] |= nearest <= EVIDENTLY_ALIKE**2 * point.threshold
    return list(found.tolist())


def _require_enough(count: int, given: object) -> None:
    if count < FEWEST_PEOPLE:
        raise UsageError(
            f"{given} gives {count} usable photos of people who are not attacked, and "
            f"--attack-data needs {FEWEST_PEOPLE}. Add photos of other people."
        )
