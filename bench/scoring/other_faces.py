"""The faces beside a photo's subject. No metric covers them, so untouched ones are counted."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from bench.observation.detection import Scene
from bench.observation.observer import Observer
from bench.scoring.checks.mixups import MUCH_NEARER
from facemodels.imaging.faces import Face
from metrics.reidentification import all_distances

SIDE = 24
SAME_CORRELATION = 0.99
UNTOUCHED = "a face beside the subject's is untouched, or nearly, and no metric shows it"


def with_new_pixels(source: Scene, output: Scene) -> list[Face]:
    across, down = (new / old for new, old in zip(output.size, source.size, strict=True))
    return [
        face
        for face in source.faces[1:]
        if not _same_pixels(_cut(source.image, face), _cut(output.image, face.scaled(across, down)))
    ]


def count_untouched(
    source: Scene, output: Scene, changed: Sequence[Face], observer: Observer
) -> int:
    """Those whose pixels stayed, and those that an attacker matches closely anywhere in it."""
    matched = np.zeros(len(changed), bool)
    if changed and output.faces:
        for name, point in observer.panel_points.items():
            before = observer.ask(name, [(source, face) for face in changed])
            after = observer.ask(name, [(output, face) for face in output.faces])
            nearest = all_distances(before, after, point.distance).min(axis=1)
            matched |= nearest <= MUCH_NEARER * point.threshold
    return len(source.faces) - 1 - len(changed) + int(matched.sum())


def _cut(image: Image.Image, face: Face) -> Image.Image | None:
    left, top, right, bottom = np.clip(face.box, 0, image.size * 2).tolist()
    if left >= right or top >= bottom:
        return None
    box = (left, top, right, bottom)
    return image.resize((SIDE, SIDE), Image.Resampling.BICUBIC, box).convert("L")


def _same_pixels(old: Image.Image | None, new: Image.Image | None) -> bool:
    """Up to compression, scaling and a change of tone."""
    if old is None or new is None:
        return False
    first, second = (np.asarray(each, float).ravel() for each in (old, new))
    if not (first.std() and second.std()):
        return False
    return bool(np.corrcoef(first, second)[0, 1] >= SAME_CORRELATION)
