"""insightface's ArcFace (Deng et al., 2019), and any ONNX recogniser that takes the same crops."""

import warnings
from collections.abc import Sequence
from importlib.metadata import version

import numpy as np
import torch
from insightface.model_zoo import SCRFD, ArcFaceONNX
from insightface.utils.face_align import norm_crop
from numpy.typing import NDArray

from facemodels.imaging.alignment import Points
from facemodels.imaging.faces import Face, FaceInImage, in_same_place
from facemodels.protocols import OperatingPoint
from facemodels.published.framing import PREPROCESSING_VERSION, to_bgr, within_reach
from facemodels.published.onnx_sessions import open_session
from facemodels.store.hub import loading
from facemodels.store.lookup import Weights
from facemodels.util.fingerprint import hash_values

SIZE = 112
THRESHOLD = 0.6  # insightface's API has none, and its GUI matches from a cosine of 0.4


class OnnxRecogniser:
    """It is aligned by the suite's landmarks, and so needs no other file."""

    GUESS_RANGE = False  # insightface gives 0 to 255 to a graph whose first nodes have some names

    def __init__(self, device: torch.device, weights: Weights) -> None:
        with loading(weights.path, "an ArcFace-style recogniser"):
            session = open_session(weights.path, device)
            shapes = [each.shape[1:] for each in session.get_inputs()]
            if shapes != [[3, SIZE, SIZE]] or len(session.get_outputs()) != 1:
                raise ValueError(f"it must take N x 3 x {SIZE} x {SIZE} and have one output")
            self._network = ArcFaceONNX(str(weights.path), session)
            if not self.GUESS_RANGE:
                self._network.input_mean = self._network.input_std = 127.5
            self._network.get_feat(np.zeros((SIZE, SIZE, 3), np.uint8))
        self.fingerprint = hash_values(
            weights.sha256, version("insightface"), self.GUESS_RANGE, PREPROCESSING_VERSION
        )

    def embed(self, faces: Sequence[FaceInImage]) -> NDArray[np.float32]:
        rows = []
        for subject in map(within_reach, faces):  # singly, since many exports fix the batch at 1
            bgr = to_bgr(subject.image)
            with warnings.catch_warnings(action="ignore", category=FutureWarning):
                aligned = norm_crop(bgr, self._landmarks(bgr, subject.face), SIZE)
            rows.append(self._network.get_feat(aligned).ravel())
        return np.stack(rows)

    def operating_point(self) -> OperatingPoint:
        return OperatingPoint(THRESHOLD)

    def _landmarks(self, bgr: NDArray[np.uint8], face: Face) -> Points:
        return face.points


class BuffaloL(OnnxRecogniser):
    """As `FaceAnalysis` runs it: aligned by the landmarks of its own detector, SCRFD."""

    GUESS_RANGE = True

    def __init__(self, device: torch.device, weights: Weights, detector: Weights) -> None:
        super().__init__(device, weights)
        with loading(detector.path, "SCRFD"):
            session = open_session(detector.path, device)
            # Its static sessions would be opened without the check of the device.
            self._detector = SCRFD(str(detector.path), session, static_shape_sessions=False)
            if not self._detector.use_kps:
                raise ValueError("it gives no landmarks")
        self.fingerprint = hash_values(self.fingerprint, detector.sha256)

    def _landmarks(self, bgr: NDArray[np.uint8], face: Face) -> Points:
        boxes, landmarks = self._detector.detect(bgr)
        found = {Face(tuple(box[:4])): points for box, points in zip(boxes, landmarks, strict=True)}
        own = in_same_place(face, found)
        return face.points if own is None else np.asarray(found[own])
