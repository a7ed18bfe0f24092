"""L2CS-Net (Abdelrahman et al., 2022): a ResNet-50 that sorts each gaze angle into 90 bins."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor
from torchvision.models import resnet50

from facemodels.imaging.faces import FaceInImage
from facemodels.imaging.tensors import to_tensor
from facemodels.published.checkpoints import load_network
from facemodels.published.framing import PREPROCESSING_VERSION, imagenet_standardised, pixel_box
from facemodels.store.lookup import Weights
from facemodels.util.fingerprint import hash_values

BINS = 90
CROP_SIZE, INPUT_SIZE = 224, 448


def _as_one_head(checkpoint: dict[str, Tensor]) -> dict[str, Tensor]:
    """Pitch's bins, then yaw's. The layers' names are right; upstream's `Pipeline` swaps them."""
    state = {key.removeprefix("module."): value for key, value in checkpoint.items()}
    for part in ("weight", "bias"):
        heads = [state.pop(f"fc_{angle}_gaze.{part}") for angle in ("pitch", "yaw")]
        state[f"fc.{part}"] = torch.cat(heads)
        state.pop(f"fc_finetune.{part}", None)  # never used
    return state


class L2cs:
    """It is shown the suite's box of the face, where upstream shows it RetinaFace's."""

    def __init__(self, device: torch.device, weights: Weights) -> None:
        self._network = load_network(
            lambda: resnet50(num_classes=2 * BINS), weights, device, _as_one_head
        )
        self._device = device
        self.fingerprint = hash_values(weights.sha256, PREPROCESSING_VERSION)

    def gaze_deg(self, faces: Sequence[FaceInImage]) -> NDArray[np.float32]:
        pixels = to_tensor([_crop(subject) for subject in faces]).to(self._device)
        logits: Tensor = self._network(imagenet_standardised(pixels))
        shares = logits.view(-1, 2, BINS).softmax(2).cpu()
        return (shares @ (torch.arange(BINS) * 360 / BINS - 180)).numpy()


def _crop(subject: FaceInImage) -> Image.Image:
    """Upstream resizes twice, with two libraries."""
    small = cv2.resize(np.asarray(subject.image.crop(pixel_box(subject))), (CROP_SIZE, CROP_SIZE))
    return Image.fromarray(small).resize((INPUT_SIZE, INPUT_SIZE), Image.Resampling.BILINEAR)
