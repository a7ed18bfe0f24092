"""All that is read from a pair's pixels without a model. It is cached, to spare decoding them."""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from bench.observation.cache import Cache
from bench.observation.detection import Scene
from bench.scoring import other_faces
from bench.scoring.checks import output_faults
from bench.scoring.checks.likeness import Thumbnail, thumbnail
from bench.scoring.checks.mixups import SKETCH_SIDE
from bench.scoring.subject import LayoutError, Look, look_at
from facemodels.imaging.faces import Face
from facemodels.util.fingerprint import hash_file, hash_values
from facemodels.util.software_hash import software_hash

THUMBNAILS_SHAPE = (2, SKETCH_SIDE, SKETCH_SIDE)
THUMBNAILS_BYTES = 2 * SKETCH_SIDE**2


@dataclass(frozen=True)
class Inspection:
    look: Look
    doubts: list[str]
    changed_others: list[Face]
    """The source's faces beside the subject whose pixels changed."""
    source_thumbnail: Thumbnail
    output_thumbnail: Thumbnail


def inspect(
    source: Scene, output: Scene, new_layout: bool, built_in: bool, store: Cache
) -> Inspection | str:
    """Or why the output must not be scored."""
    sides = [
        (side.pixel_hash, [(name, [f.values for f in fs]) for name, fs in side.detections.items()])
        for side in (source, output)
    ]
    stored = store.get_or_make(
        hash_values("inspection", _code_hash(), sides, new_layout, built_in),
        lambda: _inspected(source, output, new_layout, built_in),
    )
    found = json.loads(stored[THUMBNAILS_BYTES:])
    if isinstance(found, str):
        return found
    face, detected, doubts, changed = found
    old, new = np.frombuffer(stored[:THUMBNAILS_BYTES], np.uint8).reshape(THUMBNAILS_SHAPE)
    others = [Face.of_values(*values) for values in changed]
    return Inspection(Look(Face.of_values(*face), detected), doubts, others, old, new)


def _inspected(source: Scene, output: Scene, new_layout: bool, built_in: bool) -> bytes:
    """The two thumbnails, and then JSON."""
    thumbnails = np.array([thumbnail(side.image) for side in (source, output)]).tobytes()
    return thumbnails + json.dumps(_findings(source, output, new_layout, built_in)).encode()


def _findings(source: Scene, output: Scene, new_layout: bool, built_in: bool) -> object:
    if fault := output_faults.fault(source, output.image):
        return fault
    try:
        look = look_at(source, output, new_layout, built_in)
    except LayoutError as error:
        return str(error)
    changed = [face.values for face in other_faces.with_new_pixels(source, output)]
    return look.face.values, look.detected, output_faults.doubts(source, output.image), changed


@cache
def _code_hash() -> str:
    """A stale answer would pass a faulty output, so no version is left to be raised by hand."""
    return hash_values(software_hash(), sorted(map(hash_file, Path(__file__).parent.rglob("*.py"))))
