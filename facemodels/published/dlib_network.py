"""dlib's face network in PyTorch, read from dlib's own file.

dlib's wheels are built without a linear algebra library, and take ten times as long.
"""

import math
import re
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from facemodels.embedded.resnet29 import fused_block
from facemodels.fused import FusedConvolution, MaxPool, run

MEAN_RGB, SCALE = (122.782, 117.001, 104.298), 256
BLOCKS = 14
LAYER = re.compile(rb"\x01\x05con_4|\x01\x07affine_|\x01\x04fc_2")  # a name, after its length


class _Reader:
    """dlib writes a whole number as its length in bytes and then those bytes."""

    def __init__(self, content: bytes) -> None:
        self._content, self._at = content, 0

    def next_layer(self, name: bytes) -> None:
        found = LAYER.search(self._content, self._at)
        if not found or found[0][2:] != name:
            raise ValueError("it holds another network")
        self._at = found.end()

    def numbers(self, count: int) -> list[int]:
        numbers = []
        for _ in range(count):
            start = self._at + 1
            self._at = start + (self._content[self._at] & 15)
            numbers.append(int.from_bytes(self._content[start : self._at], "little"))
        return numbers

    def tensor(self) -> Tensor:
        _version, *shape = self.numbers(5)
        values = np.frombuffer(self._content, "<f4", math.prod(shape), self._at)
        self._at += values.nbytes
        return torch.tensor(values)

    def convolution(self, relu: bool) -> FusedConvolution:
        """With the affine layer after it folded in."""
        self.next_layer(b"con_4")
        values = self.tensor()
        filters, side, _, stride, _, padding, _ = self.numbers(7)
        weight, bias = values[:-filters].reshape(filters, -1, side, side), values[-filters:]
        self.next_layer(b"affine_")
        gain, offset = self.tensor().reshape(2, filters)
        return FusedConvolution(
            weight * gain[:, None, None, None], bias * gain + offset, stride, padding, relu
        )


class DlibNetwork:
    def __init__(self, path: Path) -> None:
        reader = _Reader(path.read_bytes())
        self._layers = nn.Sequential(reader.convolution(relu=True), MaxPool(0))
        for _ in range(BLOCKS):
            first = reader.convolution(relu=True)
            self._layers.append(fused_block(first, reader.convolution(relu=first.stride == 1)))
        reader.next_layer(b"fc_2")
        outputs, inputs = reader.numbers(2)
        self._projection = reader.tensor().reshape(inputs, outputs)

    @torch.inference_mode()
    def embed(self, chips: NDArray[np.uint8]) -> NDArray[np.float32]:
        """From N × 150 × 150 × RGB."""
        rows = torch.tensor(chips).flatten(2).float()
        rows.sub_(torch.tensor(MEAN_RGB).repeat(chips.shape[2])).div_(SCALE)
        x = rows.view(chips.shape).permute(0, 3, 1, 2)
        return self.forward(x).numpy()

    def forward(self, x: Tensor) -> Tensor:
        return run(self._layers, x).mean(dim=(2, 3)) @ self._projection
