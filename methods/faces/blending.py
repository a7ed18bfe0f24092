"""Put an edited, aligned face back into its photo without a seam."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from facemodels.imaging.alignment import Placement, paste

Plane = NDArray[np.float64]

# Lengths are fractions of the side of the `PORTRAIT` frame.
CORE = (0.5, 0.51, 0.27, 0.36)  # an ellipse over brows, eyes, nose and mouth: x, y and two radii
FEATHER = 0.08
EDGE_FADE = 0.08
COLOUR_REACH = 0.05


def _coordinates(side: int) -> Plane:
    return np.asarray((np.mgrid[:side, :side] + 0.5) / side)


def core_region(side: int) -> NDArray[np.bool_]:
    """It is replaced whatever a mask says: a failed mask must not leave the original face."""
    y, x = _coordinates(side)
    return np.asarray(np.hypot((x - CORE[0]) / CORE[2], (y - CORE[1]) / CORE[3]) <= 1)


def _opacity(face_mask: Plane) -> Plane:
    """1 on the face, easing to 0 around it and towards the frame's edge."""
    side = len(face_mask)
    (y, x), core = _coordinates(side), core_region(side)
    regions, _ = ndimage.label(core | (face_mask > 0.5))
    face = regions == regions[side // 2, side // 2]  # not a neighbour's, at the frame's edge
    around = 1 - ndimage.distance_transform_edt(~face) / (FEATHER * side)
    inside = (np.minimum.reduce([x, y, 1 - x, 1 - y]) - 1 / side) / EDGE_FADE
    ramp = np.clip(np.minimum(around, inside), 0, 1)
    return np.asarray(ramp**2 * (3 - 2 * ramp))


def _matched(edited: Plane, source: Plane, opacity: Plane) -> Plane:
    """Shift the edit's colours, smoothly, to meet the source's where the two are blended.

    Only pixels that stay visible are read, so nothing of the source's face comes back.
    """

    def spread(plane: Plane) -> Plane:
        reach = COLOUR_REACH * len(plane)
        return np.asarray(ndimage.gaussian_filter(plane, (reach, reach, 0)))

    visible = 1 - opacity[..., None]
    return edited + spread((source - edited) * visible) / (spread(visible) + 0.02)


def blend_back(
    photo: Image.Image, source: Image.Image, edited: Image.Image, face_mask: Plane, at: Placement
) -> Image.Image:
    opacity = _opacity(face_mask)
    patch = _matched(np.asarray(edited, float), np.asarray(source, float), opacity)
    patch_image, alpha = (
        Image.fromarray(plane.round().clip(0, 255).astype(np.uint8))
        for plane in (patch, opacity * 255)
    )
    return paste(photo, patch_image, alpha, at)
