"""Adapt each recogniser to other people's outputs (Hanisch et al., arXiv 2304.01635)."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from bench.attacks.attack import Attack, Case, Search, table
from bench.attacks.embeddings import Example
from metrics import informed
from metrics.arrays import Floats
from metrics.gallery import placed
from metrics.search import centred

Adapted = Callable[[Sequence[Example], Sequence[Example]], Floats]
"""From examples to learn from, the embeddings of other examples' outputs."""


def _added_layer(
    case: Case, name: str, training: Sequence[Example], attacked: Sequence[Example]
) -> Floats:
    """For a recogniser whose insides are closed: a linear layer on top of its embeddings."""
    both, distance = [*training, *attacked], case.observer.distance(name)
    outputs, sources = (
        placed(table(both, f"{side}.plain.{name}"), distance) for side in ("output", "source")
    )
    return informed.undone(outputs, sources, np.arange(len(both)) >= len(training))


def _trained(case: Case) -> dict[str, Search]:
    from bench.attacks.fine_tuning import fine_tuner  # it imports PyTorch

    searches = {}
    for name in case.observer.recognisers:
        adapted: Adapted = fine_tuner(case.observer, name) or partial(_added_layer, case, name)
        gallery = _sources(case, name)
        probes = np.zeros_like(gallery)
        for training, rows in case.splits():
            attacked = [case.examples[row] for row in rows.tolist()]
            probes[rows] = centred(adapted(training, attacked), "euclidean")
        searches[name] = Search(probes, gallery)
    return searches


def _sources(case: Case, recogniser: str) -> Floats:
    return case.centred("source.plain", recogniser)


ATTACKS = [
    Attack(
        name="trained",
        meaning="fine-tunes the recogniser on the method's outputs of other people",
        run=_trained,
        unprotected=_sources,
        learns=True,
    )
]
