"""Between Pillow images and the tensors that networks take: RGB, NCHW, in [-1, 1]."""

from collections.abc import Sequence

import numpy as np
import torch
from PIL import Image
from torch import Tensor


def to_tensor(images: Sequence[Image.Image]) -> Tensor:
    pixels = torch.from_numpy(np.stack([np.asarray(image) for image in images]))
    return pixels.permute(0, 3, 1, 2) / 127.5 - 1


def to_images(batch: Tensor) -> list[Image.Image]:
    # NaN would round to black, which a recogniser would score as perfect privacy.
    if not torch.isfinite(batch).all():
        raise FloatingPointError("the network produced NaN or infinite pixels")
    pixels = ((batch.detach().clamp(-1, 1) + 1) * 127.5).round().to("cpu", torch.uint8)
    return [Image.fromarray(each) for each in pixels.permute(0, 2, 3, 1).contiguous().numpy()]
