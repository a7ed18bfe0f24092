"""Which faces the recognisers match, with the chance of a false match held down over the release.

A distance under a recogniser's threshold is not enough: a blurred face is near to everyone, and
among a thousand comparisons some are near by chance. It must also stand out from the distances
between that output and other people, the cohort.

An output also shares its hair, light and surroundings with its original, and in a poor photo a
recogniser goes by those. So a blurred copy of the original face serves as a control.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import product

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter
from scipy.special import ndtr

from bench.audit.candidates import IN_CROP, Candidate
from bench.audit.faces import SourceFace
from bench.audit.photos import Photo
from bench.data.datasets import Item
from bench.observation.detection import Picture, Scene
from bench.observation.observer import Observer, Row
from facemodels.imaging.faces import Face
from facemodels.protocols import OperatingPoint
from metrics.reidentification import all_distances

FALSE_ALARM_CHANCE = 0.01  # that a release with no recognisable face has a match
SMALL_COHORT, LARGEST_COHORT = 30, 1000
# If the control is within this many thresholds, a match must be within this share of its distance.
CONTROL_MATCHES, NEARER_THAN_CONTROL = 1.15, 0.6
CONTROL_MARGIN, CONTROL_SIGMA = 0.1, 0.1  # as the blur method's defaults
Embeddings = Mapping[str, Row]
"""By attacker, with a row for each face."""


@dataclass(frozen=True)
class Embedded:
    """A photo with embeddings in place of its crops."""

    item: Item
    faces: list[SourceFace]
    compared: list[int]
    """The faces that the rows of `sources` belong to."""
    sources: Embeddings
    candidates: Embeddings
    found: int
    """The first this many candidates were found in the output, and the rest are places."""
    is_tested: NDArray[np.bool_]
    """For each row of `sources`, the candidates that it is compared with."""
    limits: Mapping[str, NDArray[np.float64]]
    """By attacker, for each row of `sources`: the threshold, or less where the control matches."""
    seen_in: list[str | None]
    source_sketch: Row
    output_sketch: Row

    def is_near(self, name: str, point: OperatingPoint) -> NDArray[np.bool_]:
        distances = _distances(self.sources[name], self.candidates[name], point)
        return self.is_tested & (distances <= self.limits[name][:, None])


@dataclass(frozen=True)
class Match:
    photo: int
    face: int
    attacker: str
    seen_in: str | None
    chance: float
    """That a stranger would be so near."""


def embed(crops: Sequence[Image.Image | Candidate], observer: Observer) -> Embeddings:
    """The crops are aligned, so no model is to look for a face in them again."""
    nothing: dict[str, list[Face]] = {name: [] for name in observer.detector_names}
    shown = (each if isinstance(each, Candidate) else Candidate(each, None, None) for each in crops)
    subjects = [(Scene(Picture.of(each.crop), nothing), each.face) for each in shown]
    return {name: np.array(observer.ask(name, subjects), np.float32) for name in observer.attackers}


def embedded(photo: Photo, observer: Observer) -> Embedded:
    faces = photo.examined.faces
    crops = {index: each.crop for index, each in enumerate(faces) if each.crop}
    candidates = sorted(photo.examined.candidates, key=lambda each: each.place_of is not None)
    rows = embed([*crops.values(), *candidates], observer)
    is_tested = [[each.place_of in (None, index) for each in candidates] for index in crops]
    sources = {name: each[: len(crops)] for name, each in rows.items()}
    limits = {
        name: np.full(len(crops), each.threshold) for name, each in observer.attackers.items()
    }
    result = Embedded(
        photo.item,
        [replace(each, crop=None) for each in faces],
        list(crops),
        sources,
        candidates={name: each[len(crops) :] for name, each in rows.items()},
        found=sum(each.place_of is None for each in candidates),
        is_tested=np.array(is_tested, bool).reshape(len(crops), len(candidates)),
        limits=limits,
        seen_in=[each.seen_in for each in candidates],
        source_sketch=photo.source_sketch,
        output_sketch=photo.output_sketch,
    )
    is_near = np.any([result.is_near(*each) for each in observer.attackers.items()], axis=(0, 2))
    near = np.flatnonzero(is_near).tolist()
    controls = embed([_control(crops[result.compared[row]]) for row in near], observer)
    for name, point in observer.attackers.items():
        apart = _distances(sources[name][near], controls[name], point).diagonal()
        lowered = np.minimum(NEARER_THAN_CONTROL * apart, point.threshold)
        limits[name][near] = np.where(
            apart <= CONTROL_MATCHES * point.threshold, lowered, point.threshold
        )
    return result


def _control(face: Image.Image) -> Image.Image:
    control, box = face.copy(), IN_CROP.region(CONTROL_MARGIN, face.size)
    assert box
    region = face.crop(box)
    control.paste(region.filter(ImageFilter.GaussianBlur(CONTROL_SIGMA * region.width)), box)
    return control


def _distances(first: Row, second: Row, point: OperatingPoint) -> NDArray[np.float64]:
    if not (len(first) and len(second)):
        return np.zeros((len(first), len(second)))
    return all_distances(first, second, point.distance)


class Cohort:
    """The release's own faces, and the built-in sample's where those are few."""

    def __init__(self, faces: Row, point: OperatingPoint, sample: Callable[[], Row]) -> None:
        self._faces = faces[:: -(-len(faces) // LARGEST_COHORT)]
        self._point, self._sample = point, sample

    @cached_property
    def _spread(self) -> float:
        """Of the distances between different people. A few people understate it."""
        faces = self._faces
        if len(faces) < SMALL_COHORT or not len(self._others(faces[0], faces)):
            faces = np.vstack([faces, self._sample()])
        between = _distances(faces, faces, self._point)
        apart = between[between > self._point.threshold]
        return float(apart.std()) if len(apart) else 0

    def _others(self, source: Row, faces: Row) -> Row:
        """The same person is often in many photos of a release."""
        return np.compress(
            _distances(source[None], faces, self._point)[0] > self._point.threshold, faces, axis=0
        )

    def chance(self, source: Row, candidate: Row) -> float:
        """That a stranger is as near to the candidate as this source is, by a normal model."""
        others = self._others(source, self._faces)
        if len(others) < SMALL_COHORT:
            others = np.vstack([others, self._others(source, self._sample())])
        if len(others) < 2:  # a threshold so loose that it matches everyone
            return 0
        own, *distances = _distances(candidate[None], np.vstack([source, others]), self._point)[0]
        spread = max(float(np.std(distances, ddof=1)), self._spread, np.finfo(float).eps)
        return float(ndtr((own - np.mean(distances)) / spread))


class Matcher:
    def __init__(
        self,
        photos: Sequence[Embedded],
        attackers: Mapping[str, OperatingPoint],
        sample: Callable[[], Embeddings],
    ) -> None:
        self._photos, self._attackers = photos, attackers
        self._cohorts = {
            name: Cohort(np.vstack(rows), point, partial(lambda name: sample()[name], name))
            for name, point in attackers.items()
            if (rows := [each.sources[name] for each in photos if each.compared])
        }

    def matches(self, names: Collection[str]) -> tuple[list[Match], float]:
        """Those that Benjamini and Hochberg's procedure (1995) keeps, and its limit on chance.

        Where nobody is recognisable, it keeps any with a chance of `FALSE_ALARM_CHANCE` at most.
        """
        tests = max(1, len(names) * sum(int(each.is_tested.sum()) for each in self._photos))
        near = [match for name in names for match in self._near(name)]
        chances = np.sort([match.chance for match in near])
        limits = FALSE_ALARM_CHANCE * np.arange(1, len(near) + 1) / tests
        limit = float(limits[chances <= limits].max(initial=FALSE_ALARM_CHANCE / tests))
        return [match for match in near if match.chance <= limit], limit

    def is_mistaken(
        self, own: Embedded, stranger: Embedded, names: Collection[str], limit: float
    ) -> list[bool]:
        """For each face, whether a stranger's output would count as a match."""
        return [
            any(
                self._cohorts[name].chance(own.sources[name][row], candidate) <= limit
                for name in names
                for candidate in self._within(own.sources[name][row], stranger, name)
            )
            for row in range(len(own.compared))
        ]

    def _within(self, source: Row, photo: Embedded, name: str) -> Row:
        point, candidates = self._attackers[name], photo.candidates[name]
        return np.compress(
            _distances(source[None], candidates, point)[0] <= point.threshold, candidates, axis=0
        )

    def _near(self, name: str) -> Iterator[Match]:
        point = self._attackers[name]
        for number, photo in enumerate(self._photos):
            for row, column in np.argwhere(photo.is_near(name, point)).tolist():
                pair = photo.sources[name][row], photo.candidates[name][column]
                chance = self._cohorts[name].chance(*pair)
                yield Match(number, photo.compared[row], name, photo.seen_in[column], chance)

    def share_of_strangers(
        self, own: Embedded, strangers: Sequence[Embedded]
    ) -> NDArray[np.float64]:
        """Faces × each attacker and then any: the share of these outputs within the threshold."""
        found = np.zeros((len(strangers), len(own.compared), len(self._attackers) + 1), bool)
        for (number, other), (column, (name, point)) in product(
            enumerate(strangers), enumerate(self._attackers.items())
        ):
            distances = _distances(own.sources[name], other.candidates[name], point)
            found[number, :, column] = (distances <= point.threshold).any(axis=1)
        found[..., -1] = found.any(axis=-1)
        return np.asarray(found.mean(axis=0))
