"""What each recogniser makes of a face, as it is and after restoring it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from PIL import ImageOps

from bench.attacks import face_crops, relocation
from bench.observation.detection import Scene
from bench.observation.observer import Observation, Observer, Row, View
from bench.scoring.declaration import Pair
from bench.scoring.subject import expected_faces
from facemodels.imaging.faces import Face, FaceInImage, in_same_place
from facemodels.protocols import Detector
from metrics.gallery import placed

MOST_FACES_TRIED = 16


@dataclass(frozen=True, slots=True, eq=False)
class Example:
    """A source and its output. An attack that needs their pixels reads the files again."""

    source: Path
    output: Path
    source_hash: str
    source_face: Face
    output_face: Face
    """Where the source's face was, unless the method makes a new picture."""
    embeddings: Observation
    """Under SIDE.CROP.RECOGNISER, for the crops `plain` and `restored`."""


def plain_view(scene: Scene, face: Face) -> View:
    key = ("plain", face_crops.VERSION, scene.pixel_hash, face.values)
    return View(key, lambda: face_crops.face_only(scene.image, face))


def restored_view(
    observer: Observer, scene: Scene, face: Face, source: tuple[Scene, Face] | None = None
) -> View:
    """For an output, `source` tells whether it is a negative, and its face is sought anew."""
    detector = observer.model(relocation.MODEL, Detector)

    def make() -> FaceInImage:
        image, found = scene.image, face
        if source and face_crops.is_negative(source[0].image, source[1], image, face):
            image = ImageOps.invert(image)
        if source and (image is not scene.image or not (face.landmarks and face in scene.faces)):
            found = relocation.relocated(image, face, detector.model) or face
        return face_crops.restored(image, found)

    against = source and (source[0].pixel_hash, source[1].values, detector.cache_key)
    own = source and face in scene.faces
    return View(("restored", face_crops.VERSION, scene.pixel_hash, face.values, against, own), make)


def with_mirror(observer: Observer, recogniser: str, views: Sequence[View]) -> Row:
    """The mean over a crop and its mirror image, which some recognisers take themselves."""
    rows = np.array(observer.see(recogniser, views))
    if observer.averages_mirror(recogniser):
        return rows
    mirrors = [View(("mirrored", view.digest), partial(_mirror_of, view)) for view in views]
    return np.asarray((rows + observer.see(recogniser, mirrors)) / 2)


def _mirror_of(view: View) -> FaceInImage:
    return face_crops.mirrored(view.shown)


def _attacked_face(pair: Pair) -> Face:
    """An attacker tries every face, so a decoy in the subject's place hides nothing."""
    bystanders = [] if pair.new_layout else expected_faces(pair.source, pair.output.size)[1:]
    known = [pair.look.face, *bystanders]
    faces = [pair.look.face, *(f for f in pair.output.faces if not in_same_place(f, known))]
    if len(faces) == 1:
        return faces[0]
    views = [plain_view(pair.output, face) for face in faces[:MOST_FACES_TRIED]]
    views.append(plain_view(pair.source, pair.source.faces[0]))
    name = pair.observer.recognisers[-1]
    rows = placed(pair.observer.see(name, views), pair.observer.distance(name))
    return faces[int(np.linalg.norm(rows[:-1] - rows[-1], axis=1).argmin())]


def examples(pairs: Sequence[Pair]) -> list[Example]:
    observer, sources = pairs[0].observer, [(p.source, p.source.faces[0]) for p in pairs]
    outputs = [(pair.output, _attacked_face(pair)) for pair in pairs]
    plain = {
        "source": [plain_view(*source) for source in sources],
        "output": [plain_view(*output) for output in outputs],
    }
    old = [restored_view(observer, *source) for source in sources]
    new = [restored_view(observer, *out, src) for out, src in zip(outputs, sources, strict=True)]
    tables = {}
    for name in observer.recognisers:
        for side, views in plain.items():
            tables[f"{side}.plain.{name}"] = np.array(observer.see(name, views))
        tables[f"source.restored.{name}"] = np.array(observer.see(name, old))
        tables[f"output.restored.{name}"] = with_mirror(observer, name, new)
    return [
        Example(
            *pair.paths,
            pair.source.pixel_hash,
            pair.source.faces[0],
            pair.look.face if pair.new_layout else expected_faces(pair.source, pair.output.size)[0],
            Observation(tables, index),
        )
        for index, pair in enumerate(pairs)
    ]
