"""What an attacker's scores show about a line-up.

Scores have a row for each probe, and higher means more alike. Column 0 is the probe's own person.
The others are impostors, one photo of each, and NaN pads a row that has fewer.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.special import binom, logsumexp

from metrics.arrays import Floats
from metrics.intervals import FEW_EVENTS

SIZE = 50
TIE = 1e-4  # of scores with a spread of about 1: floating-point noise
Scores = NDArray[np.float32]


def chance(scores: Scores | NDArray[np.float64]) -> Floats:
    return np.asarray(1 / np.minimum(SIZE, _people(scores)))


def picked(scores: Scores) -> Floats:
    """The chance that the person scores highest among `SIZE` random people, or among all.

    With b of N - 1 impostors below the person it is C(b, n - 1) / C(N - 1, n - 1), so its mean
    doesn't depend on N. Ties fall at random: the sum over their orders telescopes.
    """
    own, others, people = scores[:, :1], scores[:, 1:], _people(scores)
    below, tied = (others < own - TIE).sum(axis=1), (np.abs(others - own) <= TIE).sum(axis=1)
    size = np.minimum(SIZE, people)
    ways = (binom(below + tied + 1, size) - binom(below, size)) / (tied + 1)
    found = np.asarray(ways / binom(people - 1, size - 1)).clip(0, 1)
    return np.where(tied == people - 1, 1 / size, found)  # to the bit, or it would beat chance


def bits(scores: Scores) -> Floats:
    """log2 N less the cross-entropy of a softmax.

    Its mean is a lower bound on the mutual information (van den Oord et al., 2018, InfoNCE).
    """
    total = logsumexp(np.nan_to_num(scores.astype(float), nan=-np.inf), axis=1)
    return np.asarray(most_bits(scores) + (scores[:, 0] - total) / np.log(2))


def most_bits(scores: Scores) -> Floats:
    return np.asarray(np.log2(_people(scores)))


def verified(scores: Scores, false_match_rate: float) -> Floats | None:
    """Whether each person is above the threshold. None if too few impostors would be."""
    others = impostors(scores)
    if (allowed := int(false_match_rate * len(others))) < FEW_EVENTS:
        return None
    return np.asarray(scores[:, 0] > np.partition(others, -allowed - 1)[-allowed - 1] + TIE, float)


def impostors(scores: Scores) -> Scores:
    return np.asarray(scores[:, 1:][~np.isnan(scores[:, 1:])])


def standardised(scores: Scores) -> Scores:
    """Each row about its mean, and the whole with a spread of 1, or all 0 if only noise differs."""
    offsets = scores - np.nanmean(scores, axis=1, keepdims=True, dtype=float)
    spread = np.sqrt(np.nanmean(np.square(offsets)))
    is_flat = spread <= TIE * np.sqrt(np.nanmean(np.square(scores, dtype=float)))
    return np.asarray(offsets * (0 if is_flat else 1 / spread), np.float32)


def levelled(scores: Scores, is_known: NDArray[np.bool_]) -> Scores:
    """With the impostors that an attack learnt from given the distribution of the other impostors.

    The person is never among the first, so a difference between the two would give it away.
    """
    new = impostors(np.where(is_known, np.nan, scores))
    if not (is_known.any() and len(new)):
        return scores
    known, found = scores[is_known], scores.copy()
    ranks = np.lexsort(np.stack([np.random.default_rng(0).random(len(known)), known])).argsort()
    places = (ranks + 0.5) / len(known) * (len(new) + 1) - 1
    found[is_known] = np.interp(places, np.arange(len(new)), np.sort(new))
    return found


def _people(scores: Scores | NDArray[np.float64]) -> NDArray[np.intp]:
    return np.asarray(np.count_nonzero(~np.isnan(scores), axis=1))
