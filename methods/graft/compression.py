"""Give a redrawn face the JPEG blocks of its photo, in which a clean face would stand out."""

import io
import math
from functools import cache

import numpy as np
import torch
from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile
from scipy.fft import dct
from torch import Tensor

from facemodels.mesh import planes

BLOCK, MOST_BLOCKS = 8, 200
QUALITIES = range(90, 9, -1)  # above 90, a step is hardly coarser than a pixel's own rounding
TELLING = [1, 2, 8, 9, 16]  # the terms that are seldom 0
LEAST_FIT, LEAST_TERMS = 0.5, 60
LUMA = 255 * torch.tensor([[0.299, 0.587, 0.114]])
COSINES = torch.from_numpy(np.kron(*[dct(np.eye(BLOCK), axis=0, norm="ortho")] * 2)).float()


@cache
def _tables() -> Tensor:
    """For each quality, the steps to which libjpeg rounds a block's terms."""
    tables = []
    for quality in QUALITIES:
        Image.new("L", (1, 1)).save(file := io.BytesIO(), "JPEG", quality=quality)
        tables.append(JpegImageFile(io.BytesIO(file.getvalue())).quantization[0])
    return torch.tensor(tables).float()


def _blocks(rgb: Tensor, corner: tuple[int, int]) -> Tensor:
    """A view of the whole ones, as channels × rows × columns × 8 × 8."""
    for axis, start in ((1, corner[1]), (2, corner[0])):
        skipped = min(-start % BLOCK, rgb.shape[axis])
        rgb = rgb.narrow(axis, skipped, (rgb.shape[axis] - skipped) // BLOCK * BLOCK)
    channels, height, width = rgb.shape
    return rgb.view(channels, height // BLOCK, BLOCK, width // BLOCK, BLOCK).transpose(2, 3)


def _terms(blocks: Tensor) -> Tensor:
    """A row of each block's cosine transform, of its brightness."""
    return (planes.mixed(LUMA, blocks) - 128).view(-1, BLOCK**2) @ COSINES.T


def steps_of(rgb: Tensor, corner: tuple[int, int]) -> Tensor | None:
    """The table that these pixels were compressed with. `corner` is their place in the photo.

    None if they never were, or if the photo was scaled or cut off the blocks' grid afterwards.
    """
    blocks = _blocks(rgb, corner)
    if not (count := blocks.shape[1] * blocks.shape[2]):
        return None
    stride = math.ceil(math.sqrt(count / MOST_BLOCKS))
    terms = _terms(blocks[:, ::stride, ::stride])[:, TELLING].numpy().ravel()
    multiples = terms / np.tile(_tables()[:, TELLING].numpy(), len(terms) // len(TELLING))
    counted = np.abs(multiples) > 0.5  # 0 is a multiple of any step
    fits = (np.cos(2 * np.pi * multiples) * counted).sum(1) / counted.sum(1).clip(LEAST_TERMS)
    return _tables()[fits.argmax()] if fits.max() > LEAST_FIT else None


def compress(rgb: Tensor, corner: tuple[int, int], steps: Tensor) -> None:
    """In place, and in brightness alone."""
    blocks = _blocks(rgb, corner)
    terms = _terms(blocks)
    rounding = (terms / steps).round_().mul_(steps).sub_(terms) @ (COSINES / 255)
    blocks += rounding.view(blocks.shape[1:])
