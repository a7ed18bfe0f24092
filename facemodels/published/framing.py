"""Which part of a photo a published model is given."""

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor

from facemodels.detectors import LONGEST_SIDE, reduced
from facemodels.imaging.alignment import Frame
from facemodels.imaging.faces import Face, FaceInImage

PREPROCESSING_VERSION = 1  # part of the fingerprints: raise it with any change to the crops
SURROUNDINGS = 1.5  # in face sizes, on each side
IMAGENET_MEAN, IMAGENET_DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def within_reach(subject: FaceInImage) -> FaceInImage:
    """For a model's own detector: the whole photo or, of a large one, the face's surroundings."""
    if max(subject.image.size) <= LONGEST_SIDE:
        return subject
    box = pixel_box(subject, SURROUNDINGS)
    image, face = subject.image.crop(box), subject.face.shifted(-box[0], -box[1])
    small = reduced(image)
    return FaceInImage(small, face.scaled(small.width / image.width, small.height / image.height))


def pixel_box(subject: FaceInImage, margin: float = 0) -> tuple[int, int, int, int]:
    """The face's box, grown by a share of its size on each side, clipped, and never empty."""
    (left, top, right, bottom), (width, height) = subject.face.box, subject.image.size
    across, down = margin * (right - left), margin * (bottom - top)
    x, y = int(np.clip(left - across, 0, width - 1)), int(np.clip(top - down, 0, height - 1))
    return (
        x,
        y,
        int(np.clip(right + across, x + 1, width)),
        int(np.clip(bottom + down, y + 1, height)),
    )


def usual_box(subject: FaceInImage, frame: Frame, heights: float) -> Face:
    """Where a detector whose boxes resemble `frame` would have found the face that it missed.

    Upstream gives up, or takes the whole photo, and either would pass for privacy. A turned face's
    landmarks draw together, so the side is at least `heights` of the face's own box.
    """
    at = subject.placement(frame)
    centre, (_, top, _, bottom) = at.corner + at.edge * (0.5 + 0.5j), subject.face.box
    half = max(at.side_px, heights * (bottom - top)) / 2
    return Face((centre.real - half, centre.imag - half, centre.real + half, centre.imag + half))


def to_bgr(image: Image.Image) -> NDArray[np.uint8]:
    return np.ascontiguousarray(np.asarray(image)[..., ::-1])


def imagenet_standardised(pixels: Tensor) -> Tensor:
    """From RGB NCHW in [-1, 1]."""
    mean, deviation = (
        torch.tensor(each, device=pixels.device)[:, None, None]
        for each in (IMAGENET_MEAN, IMAGENET_DEVIATION)
    )
    return ((pixels + 1) / 2 - mean) / deviation
