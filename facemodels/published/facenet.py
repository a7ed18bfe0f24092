"""FaceNet (Schroff et al., 2015) as facenet-pytorch publishes it, trained on VGGFace2."""

from collections.abc import Sequence

import numpy as np
import torch
from facenet_pytorch import InceptionResnetV1, fixed_image_standardization
from facenet_pytorch.models.utils.detect_face import extract_face
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from facemodels.imaging.faces import FaceInImage
from facemodels.protocols import OperatingPoint
from facemodels.published.checkpoints import load_network
from facemodels.published.framing import PREPROCESSING_VERSION, pixel_box
from facemodels.store.lookup import Weights
from facemodels.util.fingerprint import hash_values

SIZE = 160
TRAINING_IDENTITIES = 8631
THRESHOLD = 0.6  # ours: facenet-pytorch has none


class FaceNet:
    def __init__(self, device: torch.device, weights: Weights) -> None:
        self._network = load_network(
            lambda: InceptionResnetV1(classify=True, num_classes=TRAINING_IDENTITIES),
            weights,
            device,
        )
        self._network.classify = False
        self._device = device
        self.fingerprint = hash_values(weights.sha256, PREPROCESSING_VERSION)

    def embed(self, faces: Sequence[FaceInImage]) -> NDArray[np.float32]:
        crops = torch.stack([extract_face(each.image, pixel_box(each), SIZE) for each in faces])
        rows: Tensor = self._network(fixed_image_standardization(crops).to(self._device))
        return rows.cpu().numpy()

    def operating_point(self) -> OperatingPoint:
        return OperatingPoint(THRESHOLD)

    def identity(self, pixels: Tensor) -> Tensor:
        """Of the whole frame, as in FLUID's released code."""
        small = functional.interpolate(pixels, SIZE, mode="bilinear", antialias=True)
        rows: Tensor = self._network(small)
        return rows
