"""What is declared about an attack, and what it is given."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from bench.attacks.embeddings import Example
from bench.observation.observer import Observer, Row
from metrics.arrays import Floats
from metrics.search import People, centred

FOLDS = 4
FEWEST_PEOPLE = 8
MOST_EXAMPLES = 2000
Split = tuple[list[Example], NDArray[np.intp]]


class NotPossible(Exception):
    """The message says why an attack can't be tried on this run."""


@dataclass(frozen=True)
class Search:
    """A probe for each output and a gallery row for each source. Distances are Euclidean."""

    probes: Floats
    gallery: Floats


def table(examples: Sequence[Example], key: str) -> Row:
    return np.array([each.embeddings[key] for each in examples])


@dataclass(frozen=True)
class Case:
    examples: Sequence[Example]
    people: People
    observer: Observer
    attack_data: Sequence[Example]
    """Of other people. If there is none, attacks learn from the run's own, in folds."""
    recovered: dict[int, Image.Image] = field(default_factory=dict)
    """By row, the faces that an attack brought back."""

    def centred(self, key: str, recogniser: str) -> Floats:
        """`key` is SIDE.CROP."""
        rows = table(self.examples, f"{key}.{recogniser}")
        return centred(rows, self.observer.distance(recogniser))

    def splits(self) -> Iterator[Split]:
        """What to learn from, and the rows to attack with it. They never share a person."""
        if self.attack_data:
            yield _thinned(self.attack_data), np.arange(len(self.examples))
            return
        groups = self.people.groups()
        if groups.max() + 1 < FEWEST_PEOPLE:
            raise NotPossible(f"it needs {FEWEST_PEOPLE} people to learn from, or --attack-data")
        folds = (np.random.default_rng(0).permutation(groups.max() + 1) % FOLDS)[groups]
        for fold in range(FOLDS):
            others = [self.examples[row] for row in np.flatnonzero(folds != fold).tolist()]
            yield _thinned(others), np.flatnonzero(folds == fold)


def _thinned(examples: Sequence[Example]) -> list[Example]:
    return list(examples[:: -(-len(examples) // MOST_EXAMPLES)])


@dataclass(frozen=True, kw_only=True)
class Attack:
    name: str
    meaning: str
    run: Callable[[Case], Mapping[str, Search]]
    """A search for each of the observer's recognisers."""
    unprotected: Callable[[Case, str], Floats]
    """The embeddings with which the same attacker would search if nothing had been done."""
    learns: bool = False
    """Then it runs only when `--attack` names it."""
    needs_other_photos: bool = False
    version: int = 1
    """Raise it with any change that can move its rates."""
