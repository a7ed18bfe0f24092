"""dlib's face recogniser, with its own detector and five-point alignment."""

from collections.abc import Sequence

import dlib
import numpy as np
import torch
from numpy.typing import NDArray

from facemodels.detectors import DlibHog
from facemodels.imaging.alignment import Frame
from facemodels.imaging.faces import FaceInImage, in_same_place
from facemodels.protocols import OperatingPoint
from facemodels.published.dlib_network import DlibNetwork
from facemodels.published.framing import PREPROCESSING_VERSION, usual_box, within_reach
from facemodels.published.strengths import DLIB
from facemodels.store.hub import loading
from facemodels.store.lookup import Weights
from facemodels.util.fingerprint import hash_values

HOG_BOX = Frame(top=85, side=91), 0.82  # the medians over CelebA training photos


class DlibResNet:
    def __init__(self, device: torch.device, weights: Weights, landmarks: Weights) -> None:
        self._detector = DlibHog(device)
        with loading(weights.path, "dlib's recogniser"):
            self._network = DlibNetwork(weights.path)
        with loading(landmarks.path, "dlib's landmark model"):
            self._landmarks = dlib.shape_predictor(str(landmarks.path))
        self._official = weights.trust == landmarks.trust == "verified"
        self.fingerprint = hash_values(
            weights.sha256, landmarks.sha256, self._detector.fingerprint, PREPROCESSING_VERSION
        )

    def embed(self, faces: Sequence[FaceInImage]) -> NDArray[np.float32]:
        chips = [self._chip(within_reach(subject)) for subject in faces]
        return self._network.embed(np.array(chips))

    def operating_point(self) -> OperatingPoint:
        return DLIB if self._official else OperatingPoint(DLIB.threshold, distance=DLIB.distance)

    def _chip(self, subject: FaceInImage) -> NDArray[np.uint8]:
        if (found := subject.memo.get(self._detector.fingerprint)) is None:
            found = [] if subject.located else self._detector.detect(subject.image)
        own = in_same_place(subject.face, found)
        left, top, right, bottom = map(round, (own or usual_box(subject, *HOG_BOX)).box)
        rgb = np.array(subject.image)
        shape = self._landmarks(rgb, dlib.rectangle(left, top, right - 1, bottom - 1))
        return np.asarray(dlib.get_face_chip(rgb, shape))
