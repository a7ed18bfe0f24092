"""Whether an output still shows its source's face, whatever a recogniser says."""

from math import isclose

from bench.observation.cache import Cache
from bench.observation.detection import Scene
from bench.scoring.checks import disguises, retouching
from facemodels.imaging.faces import Face
from facemodels.util.fingerprint import hash_values

VERSION = 1  # part of the cache's keys and of the fingerprints: raise it with any change of a check
LARGEST_FACE_PX = 256  # the checks read no finer detail


def is_unchanged(source: Scene, output: Scene, store: Cache) -> bool:
    sides = [(side.pixel_hash, [face.values for face in side.faces]) for side in (source, output)]
    key = hash_values("unchanged", VERSION, sides)
    return store.get_or_make(key, lambda: bytes([_shows_the_face(source, output)])) == b"\1"


def _shows_the_face(source: Scene, output: Scene) -> bool:
    if source.pixel_hash == output.pixel_hash:
        return True
    face, (width, height) = source.faces[0], output.size
    if not isclose(width / height, source.size[0] / source.size[1], rel_tol=0.05):
        return retouching.is_among(source.image, face, output.image, output.faces)
    scale = min(1, width / source.size[0], LARGEST_FACE_PX / face.area**0.5)
    size = max(1, round(source.size[0] * scale)), max(1, round(source.size[1] * scale))

    def placed(scene: Scene, each: Face) -> Face:
        return each.scaled(size[0] / scene.size[0], size[1] / scene.size[1])

    old, new = (side.image.resize(size) for side in (source, output))
    found = [placed(output, each) for each in output.faces]
    return disguises.compare(old, new, placed(source, face), True, found).cover == "unchanged"
