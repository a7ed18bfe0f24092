"""The network that finds a face's mesh, what hides the face, and its apparent age and gender."""

from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from facemodels.class_names import AGE_BANDS
from facemodels.imaging.alignment import Frame
from facemodels.mesh import points

FRAME, SIZE = Frame(top=64, side=128), 128
WIDTHS = (24, 48, 96, 128, 192)
# These get a heatmap each, and the other points follow from them.
KEY_POINTS = (
    *(point for eye in points.EYES for point in eye[::2]),
    *(iris[0] for iris in points.IRISES),
    *(brow[place] for brow in points.BROWS for place in (0, 2, 4, 5, 7)),
    *points.LIPS[::5], 39, 269, 181, 405,
    *points.MOUTH[::5], 81, 311, 178, 402,
    *points.OUTLINE[::2],
    *points.NOSE,
    *points.CHEEKS,
)  # fmt: skip


class Answer(NamedTuple):
    heatmaps: Tensor
    """Logits, at a quarter of the input's size."""
    regions: Tensor
    """Logits at the input's size: the face with its glasses, the glasses, and the openings of
    the eyes and the mouth."""
    looks: Tensor
    """The logit of looking male, then those of the age bands."""


def _convolution(inputs: int, outputs: int, stride: int = 1, kernel: int = 3) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


class _Stage(nn.Module):
    def __init__(self, inputs: int, outputs: int, depth: int) -> None:
        super().__init__()
        self.halve = _convolution(inputs, outputs, stride=2)
        self.residual = nn.Sequential(*(_convolution(outputs, outputs) for _ in range(depth)))

    def forward(self, features: Tensor) -> Tensor:
        halved: Tensor = self.halve(features)
        summed: Tensor = halved + self.residual(halved)
        return summed


class MeshNetwork(nn.Module):
    """A small U-Net, on RGB crops in [-1, 1]."""

    def __init__(self) -> None:
        super().__init__()
        pairs = list(pairwise(WIDTHS))
        self.stem = _convolution(3, WIDTHS[0], stride=2, kernel=4)
        self.down = nn.ModuleList(
            _Stage(fine, coarse, depth)
            for (fine, coarse), depth in zip(pairs, (1, 2, 2, 2), strict=True)
        )
        self.narrow = nn.ModuleList(nn.Conv2d(coarse, fine, 1) for fine, coarse in pairs[::-1])
        self.up = nn.ModuleList(_convolution(fine, fine) for fine, _ in pairs[:0:-1])
        self.heatmaps = nn.Conv2d(WIDTHS[1], len(KEY_POINTS), 1)
        self.regions = nn.Sequential(
            nn.ReLU(), nn.Conv2d(WIDTHS[0], 12, 3, padding=1), nn.PixelShuffle(2)
        )
        self.looks = nn.Sequential(
            nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(WIDTHS[-1], 1 + len(AGE_BANDS))
        )

    def forward(self, pixels: Tensor) -> Answer:
        finest, deepest, features = self._features(pixels)
        widened = functional.interpolate(self.narrow[-1](features), scale_factor=2, mode="bilinear")
        return Answer(self.heatmaps(features), self.regions(finest + widened), self.looks(deepest))

    def heatmaps_alone(self, pixels: Tensor) -> Tensor:
        """In the pixels' own precision."""
        with torch.autocast("cpu", enabled=pixels.dtype == torch.bfloat16):
            heatmaps: Tensor = self.heatmaps(self._features(pixels)[-1])
        return heatmaps

    def _features(self, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        stages = [self.stem(pixels)]
        for stage in self.down:
            stages.append(stage(stages[-1]))
        features = deepest = stages.pop()
        for narrow, up in zip(self.narrow, self.up, strict=False):
            features = up(stages.pop() + functional.interpolate(narrow(features), scale_factor=2))
        return stages[0], deepest, features


def marginals(heatmaps: Tensor) -> Tensor:
    """For each key point, its distribution along x and along y."""
    chances = heatmaps.contiguous().flatten(2).softmax(2).view(heatmaps.shape)
    return torch.stack([chances.sum(2), chances.sum(3)], dim=2)


def expected_places(along_axes: Tensor) -> Tensor:
    """The means of `marginals`, with the crop as the unit square."""
    cells = along_axes.shape[-1]
    return along_axes @ ((torch.arange(cells, device=along_axes.device) + 0.5) / cells)
