"""Whether a method still does what it did: it is run again on a photo or two, and compared."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, combinations
from typing import Self

import numpy as np
from PIL import Image
from pydantic import BaseModel

from facemodels.imaging.images import hash_pixels
from methods.base import Photo
from methods.external.base import ExternalMethod, Made
from methods.external.processes import ExternalError

WITNESSES = 2
MOST_TRIES = 5
SPREAD_ALLOWED = 2.0  # how far a random method's old output may lie, in widths of its new ones
ROUNDING = 0.01  # in grey levels
CELLS = 4


class Witness(BaseModel):
    """What is kept of one output. No face can be seen in it."""

    source: str
    output: str
    colours: list[float]
    detail: list[float]

    @classmethod
    def of(cls, photo: Photo, output: Image.Image) -> Self:
        grey = np.asarray(output.convert("L"), np.float32)
        edges = sum(np.abs(grey - np.roll(grey, 1, axis)) for axis in (0, 1))
        return cls(
            source=hash_pixels(photo.image),
            output=hash_pixels(output),
            colours=[mean for band in output.split() for mean in _cell_means(band.convert("F"))],
            detail=_cell_means(Image.fromarray(np.asarray(edges))),
        )


def _cell_means(plane: Image.Image) -> list[float]:
    cells = np.asarray(plane.resize((CELLS, CELLS), Image.Resampling.BOX), float)
    return list(cells.round(3).ravel().tolist())


class Call(BaseModel):
    sources: list[str]
    """The hashes of its photos."""
    witnesses: list[Witness]

    @classmethod
    def of(cls, photos: Sequence[Photo], made: Made) -> Self:
        done = [(p, o) for p, o in zip(photos, made, strict=True) if isinstance(o, Image.Image)]
        return cls(
            sources=[hash_pixels(photo.image) for photo in photos],
            witnesses=[Witness.of(*each) for each in done[:WITNESSES]],
        )


def objection(method: ExternalMethod, calls: Sequence[Call], photos: Iterable[Photo]) -> str | None:
    """Why its old outputs can't stand for new ones. `photos` are read only as far as needed."""
    by_first, source = {call.sources[0]: call for call in reversed(calls)}, iter(photos)
    for first in source:
        if call := by_first.get(hash_pixels(first.image)):
            try:
                is_same = _repeats(method, call, chain([first], source))
            except ExternalError as error:
                return f"it now fails on a photo that it had done: {error}"
            return None if is_same else "it now gives another output for the same photo"
    return "there is no earlier output to compare a new one with"


def _repeats(method: ExternalMethod, call: Call, rest: Iterator[Photo]) -> bool:
    found: dict[str, Photo] = {}

    def photos_of(hashes: Sequence[str]) -> list[Photo]:
        while not found.keys() >= set(hashes) and (photo := next(rest, None)):
            if (key := hash_pixels(photo.image)) in call.sources:
                found[key] = photo
        return [found[key] for key in hashes if key in found]

    if not method.declared.needs_dataset:
        few = photos_of([each.source for each in call.witnesses])
        old = [each for each in call.witnesses if each.source in found]
        tries: list[list[Witness]] = []
        while old and len(tries) < MOST_TRIES:
            tries.append(_witnesses(method, few, old))
            if tries[-1] == old or _is_among(old, tries):
                return True
            method.restart()
        if len(few) == len(call.sources) or not method.takes_batches:
            return False
    # An output may depend on its batch, if only by rounding.
    whole = photos_of(call.sources)
    is_whole = len(whole) == len(call.sources)
    return is_whole and _witnesses(method, whole, call.witnesses) == call.witnesses


def _witnesses(
    method: ExternalMethod, photos: Sequence[Photo], old: Sequence[Witness]
) -> list[Witness]:
    """The new ones, of the same photos as `old`."""
    made = list(zip(photos, method.make(photos), strict=True))
    new: list[Witness] = []
    for photo, output in made:
        if len(new) < len(old) and hash_pixels(photo.image) == old[len(new)].source:
            if isinstance(output, Exception):
                raise ExternalError(str(output))
            new.append(Witness.of(photo, output))
    return new


def _is_among(old: Sequence[Witness], tries: Sequence[Sequence[Witness]]) -> bool:
    """Whether the method is random, and its old outputs are about as far off as its new ones."""
    if all(each == tries[0] for each in tries):
        return False
    for part in ("colours", "detail"):
        was, *now = (np.array([getattr(each, part) for each in one]) for one in (old, *tries))
        spread = max(np.abs(one - other).mean() for one, other in combinations(now, 2))
        if min(np.abs(was - one).mean() for one in now) > SPREAD_ALLOWED * spread + ROUNDING:
            return False
    return True
