"""One pass of DINOv2 over a portrait gives both its features and the verdict on its face."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from facemodels.embedded.models import Embedded
from facemodels.flaws import LAYERS, NAME
from facemodels.flaws.head import GRAIN_UNIT, FlawHead
from facemodels.imaging.faces import FaceInImage
from facemodels.published.dinov2 import Dinov2
from facemodels.store.lookup import Weights
from facemodels.util.fingerprint import hash_values


def read_patches(backbone: Dinov2, portraits: Sequence[FaceInImage]) -> tuple[Tensor, Tensor]:
    """The features of each whole portrait, and what the head reads of its patches."""
    whole, layers = backbone.layers(portraits, LAYERS)
    normed = [functional.layer_norm(each.float(), each.shape[2:]) for each in layers]
    return whole, torch.cat(normed, 2)


class FlawReader(Embedded[FlawHead]):
    def __init__(self, device: torch.device, weights: Weights) -> None:
        super().__init__(NAME, FlawHead, device)
        self._backbone = Dinov2(device, weights)
        self.fingerprint = hash_values(self.fingerprint, self._backbone.fingerprint)

    def appraise(self, portraits: Sequence[FaceInImage]) -> NDArray[np.float32]:
        whole, patches = read_patches(self._backbone, portraits)
        flaw, blur, grain = self._network(patches)[0].T
        verdicts = torch.stack([flaw.sigmoid(), blur.exp(), GRAIN_UNIT * grain.relu()], 1)
        return torch.cat([verdicts, whole], 1).cpu().numpy()
