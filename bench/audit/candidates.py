"""What the recognisers are shown of an output: a face as it is, and with cheap changes undone."""

from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageOps

from bench.attacks import face_crops, relocation
from bench.scoring.checks.pixels import BRIGHTENED
from facemodels.imaging.alignment import HEAD, Placement, crop
from facemodels.imaging.faces import Face
from facemodels.protocols import Finder

CROP_PX = 192
IN_CROP = Face(
    (0.24 * CROP_PX, 0.22 * CROP_PX, 0.76 * CROP_PX, 0.88 * CROP_PX),
    tuple((x, y) for x, y in (HEAD.landmarks * CROP_PX).tolist()),
)
FAINT_LEVELS = 100
NORMALISED = "the picture with its proportions, levels and colour restored"


@dataclass(frozen=True)
class Candidate:
    crop: Image.Image
    place_of: int | None
    """The face in whose place it is. None if it was found in the output, and may be anyone's."""
    seen_in: str | None
    face: Face = IN_CROP
    """In the crop."""


def aligned(image: Image.Image, face: Face) -> Image.Image:
    return crop(image, Placement.fit(face.points, HEAD), CROP_PX)


def attacked(face: Image.Image, place_of: int | None, seen_in: str | None) -> list[Candidate]:
    """The face as it is and, if it is dark or faint, with its levels restored.

    It keeps its surroundings, with which a recogniser does better than with `normalised`.
    """
    candidates = [Candidate(face, place_of, seen_in)]
    low, high = np.percentile(np.asarray(face.crop(IN_CROP.box)), (1, 99), axis=(0, 1))
    if (high - low).max() < FAINT_LEVELS:
        stretched = (np.asarray(face) - low) * 200 / np.maximum(high - low, 1) + 25
        restored = Image.fromarray(stretched.clip(0, 255).astype(np.uint8))
        candidates.append(Candidate(restored, place_of, seen_in or BRIGHTENED))
    return candidates


def normalised(
    source: Image.Image, output: Image.Image, place_of: int, seen_in: str | None, finder: Finder
) -> Candidate:
    """The ladder's attack of that name, on two crops that `aligned` made of one place."""
    if face_crops.is_negative(source, IN_CROP, output, IN_CROP):
        output = ImageOps.invert(output)
    shown = face_crops.restored(output, relocation.relocated(output, IN_CROP, finder) or IN_CROP)
    return Candidate(shown.image, place_of, seen_in or NORMALISED, shown.face)
