"""Photos that are in a dataset more than once. A copy must add no certainty."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import scipy

from bench.results.schema import Sample
from bench.scoring.checks.likeness import Likeness, sketches
from bench.scoring.checks.mixups import AT_ONCE, MUCH_NEARER, SAME_PICTURE_CORRELATION
from facemodels.protocols import OperatingPoint
from metrics.reidentification import all_distances

COPIES = "the photo is a copy, or nearly, of another; the intervals count them as one person"
CONTRADICTED = "the labels give copies of one photo different identities"


def grouped(
    samples: Sequence[Sample], pairs: Sequence[Likeness], attackers: Mapping[str, OperatingPoint]
) -> tuple[list[Sample], dict[str, str]]:
    """With a `copy_group` for those that copies tie together beyond what the labels say.

    Also gives, for each later copy's file, the first one's.
    """
    links, people = scipy.cluster.hierarchy.DisjointSet(range(len(samples))), dict[int, int]()
    for row, sample in enumerate(samples):
        if sample.person is not None:
            links.merge(row, people.setdefault(sample.person, row))
    warnings, copy_of = dict[int, str](), dict[str, str]()
    for row, earlier in _copies(samples, pairs, attackers):
        first = samples[earlier].file
        copy_of.setdefault(samples[row].file, copy_of.get(first, first))
        one, other = samples[row].person, samples[earlier].person
        if one is None or one != other:
            links.merge(row, earlier)
            warnings[row] = COPIES if None in (one, other) else CONTRADICTED
    numbers = {root: n for n, root in enumerate(dict.fromkeys(links[row] for row in warnings))}
    marked = [
        (sample.warned(warnings[row]) if row in warnings else sample).model_copy(
            update={"copy_group": numbers[links[row]]}
        )
        if links[row] in numbers
        else sample
        for row, sample in enumerate(samples)
    ]
    return marked, copy_of


def _copies(
    samples: Sequence[Sample], pairs: Sequence[Likeness], attackers: Mapping[str, OperatingPoint]
) -> Iterator[tuple[int, int]]:
    """A later photo and an earlier: equal, or alike both as a picture and in the subject's face.

    That holds for one that was compressed, scaled or mirrored.
    """
    first: dict[str | None, int] = {}
    equal = [(row, first.setdefault(each.source_hash, row)) for row, each in enumerate(samples)]
    rows = np.array(list(first.values()))
    upright = sketches([pairs[row].source for row in rows])
    for start in range(0, len(rows), AT_ONCE):
        part, known = rows[start : start + AT_ONCE], upright[: start + AT_ONCE].T
        mirrored = sketches([pairs[row].source[:, ::-1] for row in part])
        alike = np.maximum(upright[start : start + AT_ONCE] @ known, mirrored @ known)
        for place, row in enumerate(part.tolist()):
            others = rows[np.flatnonzero(alike[place, : start + place] >= SAME_PICTURE_CORRELATION)]
            for name, point in attackers.items():
                if len(others):
                    faces = [pairs[other].before[name] for other in others]
                    [apart] = all_distances([pairs[row].before[name]], faces, point.distance)
                    others = others[apart <= MUCH_NEARER * point.threshold]
            yield from ((row, other) for other in others.tolist())
    yield from ((row, earlier) for row, earlier in equal if row != earlier)
