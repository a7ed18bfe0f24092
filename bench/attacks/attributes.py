"""Narrow a line-up by predicted gender, ethnicity and age. It needs no examples."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from scipy.special import softmax

from bench.attacks.attack import Attack, Shown, table
from bench.observation.observer import Row
from facemodels.class_names import ETHNICITIES, GENDERS
from metrics.lineups import Scores

DECADES = np.arange(5, 85, 10)
AGE_SPREAD_YEARS = 6  # between two predictions for one person
DOUBT = 0.1  # the chance that a prediction says nothing


def _classes(shown: Sequence[Shown]) -> dict[str, Row]:
    ends = np.cumsum([len(GENDERS), len(ETHNICITIES)])
    gender, ethnicity, years = np.hsplit(table(shown, "demographics"), ends)
    decade = softmax(-np.square((years - DECADES) / AGE_SPREAD_YEARS) / 2, axis=1)
    return {"gender": gender, "ethnicity": ethnicity, "age": decade}


def agreement(
    probes: Sequence[Shown], gallery: Sequence[Shown], classes_alone: bool = False
) -> dict[str, Scores]:
    """The log likelihood ratio of being in one class, which counts for more if that is rare."""
    found = {}
    for (name, own), theirs in zip(
        _classes(probes).items(), _classes(gallery).values(), strict=True
    ):
        if classes_alone:
            own = np.eye(own.shape[1], dtype=np.float32)[own.argmax(axis=1)]
        ratio = own @ (theirs / (theirs.mean(axis=0) + 1e-6)).T
        found[name] = np.log(DOUBT + (1 - DOUBT) * ratio)
    return found


CLASSES_ALONE = Attack(
    name="attributes",
    meaning="knows only the predicted gender, ethnicity and decade of age",
    start=lambda _observer: lambda _examples: partial(agreement, classes_alone=True),
)
