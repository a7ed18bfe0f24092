"""MTCNN and dlib's HOG detector, set for recall: the search that needs no download."""

from importlib.metadata import version

import dlib
import numpy as np
import torch
from PIL import Image

from facemodels.hog import hog_detector
from facemodels.imaging.faces import Face, in_same_place
from facemodels.mtcnn import Cascade
from facemodels.search.found import Found
from facemodels.search.search import FaceSearch, Reach
from facemodels.search.views import BORDER_PX
from facemodels.util.fingerprint import hash_values

# MTCNN's two small stages throw profiles away, which its last would accept. Passing nearly all on
# to the last is affordable in a small view.
THRESHOLDS, LENIENT_THRESHOLDS = [0.6, 0.6, 0.5], [0.3, 0.02, 0.5]
SMALL_VIEW_PX = 400
# MTCNN's probabilities crowd towards 1. These put them, and HOG's margins, on YuNet's scale.
MTCNN_SCALE = ([0.5, 0.8, 0.95, 0.99, 1], [0.2, 0.4, 0.6, 0.75, 0.95])
HOG_SCALE = ([0, 0.5, 1.5], [0.35, 0.6, 0.8])


class BuiltIn:
    reach = Reach(tile_px=2112, largest_face_px=SMALL_VIEW_PX - 2 * BORDER_PX, most_zoom=1)

    def __init__(self, device: torch.device) -> None:
        self._mtcnn = Cascade(device)
        self._hog = hog_detector()
        self.fingerprint = hash_values(version("facenet-pytorch"), dlib.__version__)

    def candidates(self, image: Image.Image, quickly: bool = False) -> list[Found]:
        small = max(image.size) <= SMALL_VIEW_PX and not quickly
        thresholds = LENIENT_THRESHOLDS if small else THRESHOLDS
        finds = [
            Found(face, float(np.interp(chance, *MTCNN_SCALE)))
            for face, chance in self._mtcnn.faces(image, thresholds)
        ]
        located = [found.face for found in finds]
        boxes, margins, _ = self._hog.run(np.array(image), 0)
        for box, margin in zip(boxes, margins, strict=True):
            face = Face((box.left(), box.top(), box.right() + 1, box.bottom() + 1))
            if in_same_place(face, located) is None:
                finds.append(Found(face, float(np.interp(margin, *HOG_SCALE))))
        return finds


def search(device: torch.device) -> FaceSearch:
    return FaceSearch(BuiltIn(device))
