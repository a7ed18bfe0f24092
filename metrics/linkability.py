"""How well the distances of same-person pairs and of different-person pairs can be told apart."""

import numpy as np
from numpy.typing import NDArray

from metrics.arrays import Floats
from metrics.gallery import TIE
from metrics.search import People

MOST_PHOTOS = 1000
PAIRS_IN_A_BIN, MOST_BINS = 10, 30


def pair_distances(probes: Floats, gallery: Floats, people: People) -> tuple[Floats, Floats]:
    """Mated and non-mated, from probes to other photos. Of a large run, a sample of people."""
    numbers = np.unique(people.numbers[people.labelled])
    step = -(-int(people.labelled.sum()) // MOST_PHOTOS)
    rows = np.flatnonzero(people.labelled & np.isin(people.numbers, numbers[::step]))
    asked, points = probes[rows], gallery[rows]
    squares = np.square(asked).sum(axis=1)[:, None] + np.square(points).sum(axis=1)
    distances = np.round((squares - 2 * asked @ points.T) / (10 * TIE))  # so that ties are exact
    other = people.photos[rows, None] != people.photos[rows]
    same: NDArray[np.bool_] = people.numbers[rows, None] == people.numbers[rows]
    return distances[same & other], np.sort(distances[~same & other])


def equal_error_rate(mated: Floats, non_mated: Floats) -> float:
    """Where false matches and false non-matches are equally frequent. `non_mated` is sorted."""
    cuts = np.unique(np.concatenate([mated, np.nextafter(mated, -np.inf), non_mated[-1:]]))
    false_matches = np.searchsorted(non_mated, cuts, "right") / len(non_mated)
    misses = 1 - np.searchsorted(np.sort(mated), cuts, "right") / len(mated)
    return float(np.interp(0, false_matches - misses, false_matches))


def linkability(mated: Floats, non_mated: Floats) -> float:
    """Dsys (Gomez-Barrero et al., 2018): 0 if no distance favours one person, and 1 if all tell.

    The densities are histograms, with about as many mated pairs in each bin.
    """
    bins = int(np.clip(len(mated) // PAIRS_IN_A_BIN, 2, MOST_BINS))
    edges = np.unique(np.quantile(mated, np.linspace(0, 1, bins + 1), method="nearest"))
    edges = np.append(edges[:-1] if len(edges) > 1 else edges, edges[-1] + 0.5)
    own, others = (np.histogram(each, edges)[0] / len(each) for each in (mated, non_mated))
    # 2 LR / (1 + LR) - 1, with LR = own / others.
    local = np.divide(own - others, own + others, out=np.zeros_like(own), where=own > 0)
    return float(own @ local.clip(0))


def linkability_floor(count: int, non_mated: Floats) -> float:
    """What histograms of so few pairs give when the labels mean nothing."""
    draws = np.random.default_rng(0).choice(non_mated, (5, count))
    return float(np.mean([linkability(each, non_mated) for each in draws]))
