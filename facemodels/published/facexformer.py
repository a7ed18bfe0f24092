"""FaceXFormer, for evaluating pose and attributes, and for FLUID's attribute and mask losses."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor
from torch.nn import functional

from facemodels.imaging.faces import FaceInImage
from facemodels.imaging.tensors import to_tensor
from facemodels.published.checkpoints import load_network
from facemodels.published.facexformer_network import FaceXFormerNetwork, Findings, official_state
from facemodels.published.framing import PREPROCESSING_VERSION, imagenet_standardised, pixel_box
from facemodels.store.lookup import Weights
from facemodels.util.fingerprint import hash_values

SIZE = 224
MARGIN = 0.25
FACE_CLASSES = slice(1, 10)  # neither background nor hair


class FaceXFormer:
    """Evaluation uses a crop, as upstream does. FLUID's code gives the losses the whole frame."""

    def __init__(self, device: torch.device, weights: Weights) -> None:
        self._network = load_network(FaceXFormerNetwork, weights, device, official_state)
        self._device = device
        self.fingerprint = hash_values(weights.sha256, PREPROCESSING_VERSION)

    def pose_deg(self, faces: Sequence[FaceInImage]) -> NDArray[np.float32]:
        """With the network's own signs, which are unconfirmed. Scores use only differences."""
        return self._of_faces(faces).pose_rad.rad2deg().cpu().numpy()

    def attributes(self, faces: Sequence[FaceInImage]) -> NDArray[np.float32]:
        return self._of_faces(faces).attribute_logits.sigmoid().cpu().numpy()

    def attribute_logits(self, pixels: Tensor) -> Tensor:
        return self._of_frames(pixels).attribute_logits

    def face_mask(self, pixels: Tensor) -> Tensor:
        face = self._of_frames(pixels).parsing_logits.softmax(1)[:, FACE_CLASSES].sum(1, True)
        return _resized(face, pixels.shape[-2:]).clamp(0, 1)

    def _of_faces(self, faces: Sequence[FaceInImage]) -> Findings:
        crops = [subject.image.crop(pixel_box(subject, MARGIN)) for subject in faces]
        resized = [crop.resize((SIZE, SIZE), Image.Resampling.BICUBIC) for crop in crops]
        return self._of_frames(to_tensor(resized).to(self._device))

    def _of_frames(self, pixels: Tensor) -> Findings:
        findings: Findings = self._network(imagenet_standardised(_resized(pixels, (SIZE, SIZE))))
        return findings


def _resized(planes: Tensor, size: Sequence[int]) -> Tensor:
    resized: Tensor = functional.interpolate(planes, tuple(size), mode="bicubic", antialias=True)
    return resized
