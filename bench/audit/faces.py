"""Every face of a photo, against every face of its output."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import isclose

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from bench.audit import search
from bench.observation.detection import Scene
from bench.observation.observer import Observer, Row
from bench.scoring.mixups import sketch
from bench.scoring.subject import expected_faces
from facemodels.imaging.faces import Face, in_same_place
from facemodels.protocols import OperatingPoint
from metrics.reidentification import all_distances

Embeddings = Mapping[str, Row]
"""By attacker, with a row for each face."""


@dataclass(frozen=True)
class Examined:
    faces: list[Face]
    sources: Embeddings
    candidates: Embeddings
    found: int
    """The first this many candidates are detected faces, and the rest are places."""
    source_sketch: Row
    output_sketch: Row


def same_shape(source: Image.Image, output: Image.Image) -> bool:
    return isclose(output.width / output.height, source.width / source.height, rel_tol=0.05)


def examine(source: Scene, output: Scene, observer: Observer, new_layout: bool) -> Examined | None:
    """None if neither shows a face."""
    faces, places, size = list(source.faces), [], output.image.size
    if new_layout:
        places = [] if output.faces else [Face.central(size)]
    else:
        expected = expected_faces(source, size)
        # A face that the detectors missed in the source may be there all the same.
        new = [face for face in output.faces if not any(map(face.overlap, expected))]
        faces += [
            f.scaled(source.image.width / size[0], source.image.height / size[1]) for f in new
        ]
        for place in expected:  # hiding from the detectors earns nothing
            found = in_same_place(place, output.faces)
            if not (found and found.landmarks and place.landmarks):
                places.append(place)
    if not faces:
        return None

    def embedded(subjects: list[tuple[Scene, Face]]) -> Embeddings:
        return {name: np.array(observer.ask(name, subjects)) for name in observer.attackers}

    detected = [(output, face) for face in output.faces]
    # A crop that lies on its side can't be turned back by comparing whole pictures.
    detected += search.turned_faces(output, observer)
    return Examined(
        faces,
        sources=embedded([(source, face) for face in faces]),
        candidates=embedded([*detected, *((output, place) for place in places)]),
        found=len(detected),
        source_sketch=sketch(source.image),
        output_sketch=sketch(output.image),
    )


def matches(
    sources: Embeddings, candidates: Embeddings, attackers: Mapping[str, OperatingPoint]
) -> NDArray[np.bool_]:
    """For each attacker and source face, whether some candidate matches it."""
    return np.array(
        [
            all_distances(sources[name], candidates[name], point.distance).min(axis=1)
            <= point.threshold
            for name, point in attackers.items()
        ]
    )


def shows_only_the_output(thumbnail: Image.Image, source: Scene, output: Image.Image) -> bool:
    """Whether each face in it is much nearer to the output's than to the source's."""
    old, new = (
        each.resize(thumbnail.size, Image.Resampling.BOX) for each in (source.image, output)
    )

    def distance(image: Image.Image, face: Face) -> float:
        left, top, right, bottom = map(round, face.box)
        a, b = (each.crop((left, top, right + 1, bottom + 1)) for each in (image, thumbnail))
        return float(np.abs(np.asarray(a, np.int16) - np.asarray(b)).mean())

    places = expected_faces(source, thumbnail.size)
    return bool(places) and all(distance(new, face) < distance(old, face) / 2 for face in places)
