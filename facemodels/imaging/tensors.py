"""Between Pillow images and the tensors that networks take: RGB, NCHW, in [-1, 1]."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor
from torch.nn import functional


def to_tensor(images: Sequence[Image.Image]) -> Tensor:
    pixels = torch.from_numpy(np.stack([np.asarray(image) for image in images]))
    return pixels.float().div_(127.5).sub_(1).permute(0, 3, 1, 2)


def resized(
    rgb: NDArray[np.uint8], size: tuple[int, int], mode: str = "bicubic"
) -> NDArray[np.uint8]:
    """As Pillow's `resize` to within a level or two, and ten times as fast."""
    pixels = torch.from_numpy(rgb)[None].permute(0, 3, 1, 2)
    small = functional.interpolate(pixels, size[::-1], mode=mode, antialias=True)
    return small[0].permute(1, 2, 0).contiguous().numpy()


def quickly_resized(image: Image.Image, size: tuple[int, int]) -> Image.Image:
    return Image.fromarray(resized(np.array(image), size))


def to_images(batch: Tensor) -> list[Image.Image]:
    # NaN would round to black, which a recogniser would score as perfect privacy.
    if not torch.isfinite(batch).all():
        raise FloatingPointError("the network produced NaN or infinite pixels")
    pixels = ((batch.detach().clamp(-1, 1) + 1) * 127.5).round().to("cpu", torch.uint8)
    return [Image.fromarray(each) for each in pixels.permute(0, 2, 3, 1).contiguous().numpy()]
