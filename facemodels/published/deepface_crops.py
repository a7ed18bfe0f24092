"""DeepFace's default preprocessing: the Haar detector, levelled eyes, no margin, BGR in [0, 1].

It is called piece by piece, since the module `deepface.DeepFace` silences every warning, makes a
folder in the user's home, and takes the closest of all faces instead of the subject.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from deepface.models.Detector import FacialAreaRegion
from deepface.models.face_detection.OpenCv import HAARCASCADE_FILES, OpenCvClient
from deepface.modules.detection import extract_face
from deepface.modules.preprocessing import resize_image
from numpy.typing import NDArray

from facemodels.errors import ModelError
from facemodels.imaging.alignment import Frame
from facemodels.imaging.faces import Face, FaceInImage, in_same_place
from facemodels.imaging.images import hash_pixels
from facemodels.published.framing import (
    PREPROCESSING_VERSION,
    to_bgr,
    usual_box,
    within_reach,
)
from facemodels.util.fingerprint import hash_file, hash_values

HAAR_BOX = Frame(top=71, side=104), 0.91  # the medians over CelebA training photos
REMEMBERED_CROPS = 64


def fingerprint() -> str:
    cascades = [Path(cv2.__file__).parent / "data" / name for name in HAARCASCADE_FILES.values()]
    # DeepFace would download a cascade that is not there, unchecked and even with --offline.
    if not (hasattr(cv2, "CascadeClassifier") and all(map(Path.is_file, cascades))):
        raise ModelError(
            f"OpenCV {cv2.__version__} lacks the Haar detector that DeepFace uses. Run: "
            "pip install --force-reinstall --no-deps 'opencv-contrib-python-headless<5'"
        )
    hashes = [hash_file(path) for path in cascades]
    return hash_values(version("deepface"), cv2.__version__, hashes, PREPROCESSING_VERSION)


def inputs(faces: Sequence[FaceInImage], size: int) -> NDArray[np.float32]:
    """NHWC, each face centred on black."""
    subjects = map(within_reach, faces)
    crops = [_levelled(_Key(hash_pixels(each.image), each.face, each)) for each in subjects]
    return np.concatenate([resize_image(crop / 255, (size, size)) for crop in crops])


@dataclass(frozen=True)
class _Key:
    pixel_hash: str
    face: Face
    subject: FaceInImage = field(compare=False)


@cache
def _haar() -> Any:
    return OpenCvClient()


@lru_cache(REMEMBERED_CROPS)  # six models ask for each crop, and the detector is slow
def _levelled(key: _Key) -> NDArray[np.uint8]:
    across, down = (side // 2 for side in key.subject.image.size)
    padded = np.pad(to_bgr(key.subject.image), [(down, down), (across, across), (0, 0)])
    areas = {Face((a.x, a.y, a.x + a.w, a.y + a.h)): a for a in _haar().detect_faces(padded)}
    face = key.face.shifted(across, down)
    if own := in_same_place(face, areas):
        area = areas[own]
    else:
        box = usual_box(key.subject, *HAAR_BOX).shifted(across, down).box
        left, top, right, bottom = map(round, box)
        right_eye, left_eye = face.points[:2].round().astype(int).tolist()  # the person's own
        area = FacialAreaRegion(left, top, right - left, bottom - top, left_eye, right_eye)
    return np.array(extract_face(area, padded, True, 0, across, down, "opencv").img)
