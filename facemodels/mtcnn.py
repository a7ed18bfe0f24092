"""MTCNN's three stages (Zhang et al., 2016), with facenet-pytorch's networks and box arithmetic.

It gives the bits that facenet-pytorch's own cascade does, with quicker resizing and pooling. Every
convolution keeps its shape and layout: a box is cut to whole pixels between the stages, so another
rounding now and then moves a landmark by a pixel, and an image's metrics with it.
"""

from collections.abc import Iterator, Sequence
from itertools import takewhile

import numpy as np
import torch
from facenet_pytorch import ONet, PNet, RNet
from facenet_pytorch.models.utils.detect_face import bbreg, nms_numpy, rerec
from PIL import Image
from torch import Tensor, nn
from torchvision.ops import nms

from facemodels.fused import has_onednn
from facemodels.imaging.area_means import AreaMeans, Pixels, Places
from facemodels.imaging.faces import Face, Size

THRESHOLDS = (0.6, 0.7, 0.7)  # of each stage's probability
CELL_PX, CELL_STRIDE_PX, SMALLEST_FACE_PX, PYRAMID_STEP = 12, 2, 20, 0.709
OVERLAP_IN_A_SCALE, OVERLAP = 0.5, 0.7
CANDIDATES_AT_ONCE, CONVOLVED_AT_ONCE = 512, 24


class _QuickPool(nn.Module):
    """PyTorch pools ten times as fast with channels last, and a maximum is not rounded."""

    def __init__(self, pool: nn.MaxPool2d) -> None:
        super().__init__()
        self.pool = pool

    def forward(self, features: Tensor) -> Tensor:
        if features.is_mkldnn:
            return torch.as_tensor(self.pool(features))
        pooled: Tensor = self.pool(features.contiguous(memory_format=torch.channels_last))
        return pooled.contiguous() if features.is_contiguous() else pooled


def _keep_blocked(network: nn.Module) -> None:
    """oneDNN convolves in a blocked layout anyway, so staying in it changes no bit.

    PyTorch gives a single candidate to another kernel, which rounds otherwise, so that one is left.
    """
    [*_, last] = (layer for layer in network.children() if isinstance(layer, nn.Conv2d))
    last.register_forward_hook(lambda _layer, _inputs, features: features.to_dense())
    network.register_forward_pre_hook(
        lambda _network, inputs: inputs[0].to_mkldnn() if len(inputs[0]) > 1 else None
    )


class _InParts(nn.Module):
    """oneDNN builds and keeps kernels for each batch size. For every count, they fill 300 MB."""

    def __init__(self, layers: nn.Module) -> None:
        super().__init__()
        self.layers = layers

    def forward(self, pixels: Tensor) -> Tensor:
        if (count := len(pixels)) == 1:  # PyTorch gives it to a kernel that rounds otherwise
            return torch.as_tensor(self.layers(pixels))
        parts = torch.cat([pixels, pixels[: count % 2]]).split(CONVOLVED_AT_ONCE)
        return torch.cat([self.layers(part) for part in parts])[:count]


def _convolve_in_parts(network: nn.Module) -> None:
    """The dense layers still take all candidates at once: their rounding depends on the count."""
    children = network.named_children()
    layers = dict(takewhile(lambda child: not isinstance(child[1], nn.Linear), children))
    first, *others = layers
    setattr(network, first, _InParts(nn.Sequential(*layers.values())))
    for name in others:
        setattr(network, name, nn.Identity())


class Cascade:
    """A box is a row of left, top, right, bottom and probability."""

    def __init__(self, device: torch.device, channels_last: bool = False) -> None:
        """`channels_last` suits a lenient search's many candidates, and rounds otherwise."""
        self._device = device
        layout = torch.channels_last if channels_last else torch.contiguous_format
        networks = [each().eval().to(device, memory_format=layout) for each in (PNet, RNet, ONet)]
        for network in networks:
            for name, layer in list(network.named_children()):
                if isinstance(layer, nn.MaxPool2d):
                    setattr(network, name, _QuickPool(layer))
        self._proposal, self._refinement, self._output = networks
        if has_onednn(device):
            arrange = _convolve_in_parts if channels_last else _keep_blocked
            arrange(self._refinement)
            arrange(self._output)

    @torch.inference_mode()
    def faces(
        self, image: Image.Image, thresholds: Sequence[float] = THRESHOLDS
    ) -> list[tuple[Face, float]]:
        """With their probabilities, the largest first."""
        means = AreaMeans(image)
        boxes, regions = _within(self._proposed(means, thresholds[0]), image.size)
        if not len(boxes):
            return []
        offsets, boxes[:, 4] = self._judged(self._refinement, 24, means, regions)
        kept = (boxes[:, 4] > thresholds[1]).nonzero()[:, 0]
        kept = kept[nms(boxes[kept, :4], boxes[kept, 4], OVERLAP)]
        boxes, regions = _within(rerec(bbreg(boxes[kept], offsets[kept])), image.size)
        if not len(boxes):
            return []
        offsets, shares, boxes[:, 4] = self._judged(self._output, 48, means, regions)
        kept = boxes[:, 4] > thresholds[2]
        return _with_landmarks(boxes[kept], offsets[kept], shares[kept])

    def _proposed(self, means: AreaMeans, threshold: float) -> Tensor:
        found = [torch.empty(0, 9)]
        for scale in _scales(means.size):
            level = means.whole(*(int(side * scale + 1) for side in means.size))
            offsets, chances = self._proposal(self._standardised(level.reshape(1, *level.shape)))
            rows = _candidates(
                offsets[0].cpu().numpy(), chances[0, 1].cpu().numpy(), scale, threshold
            )
            found.append(rows[nms(rows[:, :4], rows[:, 4], OVERLAP_IN_A_SCALE)])
        rows = torch.cat(found)
        rows = rows[nms(rows[:, :4], rows[:, 4], OVERLAP)]
        rows[:, :4] += rows[:, 5:] * (rows[:, 2:4] - rows[:, :2]).repeat(1, 2)
        boxes: Tensor = rerec(rows[:, :5])
        return boxes

    def _judged(
        self, network: nn.Module, side: int, means: AreaMeans, regions: Places
    ) -> list[Tensor]:
        """The network's outputs for each region. The last is the probability of a face."""
        parts = np.split(regions, range(CANDIDATES_AT_ONCE, len(regions), CANDIDATES_AT_ONCE))
        answers = [
            network(self._standardised(means.squares(part, side)).contiguous()) for part in parts
        ]
        *outputs, chances = (torch.cat(parts).cpu() for parts in zip(*answers, strict=True))
        return [*outputs, chances[:, 1]]

    def _standardised(self, pixels: Pixels) -> Tensor:
        return torch.from_numpy(pixels).to(self._device).sub_(127.5).div_(128).permute(0, 3, 1, 2)


def _candidates(offsets: Pixels, chances: Pixels, scale: float, threshold: float) -> Tensor:
    """A box and its four offsets, for each cell of a pyramid's level that may hold a face."""
    rows, columns = np.nonzero(chances >= threshold)
    corners = CELL_STRIDE_PX * np.stack([columns, rows] * 2).astype(np.float32)
    corners += np.array([[1], [1], [CELL_PX], [CELL_PX]], np.float32)
    parts = np.floor(corners / scale), chances[rows, columns], offsets[:, rows, columns]
    return torch.from_numpy(np.vstack(parts).T)


def _within(boxes: Tensor, size: Size) -> tuple[Tensor, Places]:
    """The boxes that hold pixels of the image, and where those are."""
    edges = boxes[:, :4].long().numpy()  # they count from 1
    regions = np.hstack([np.maximum(edges[:, :2] - 1, 0), np.minimum(edges[:, 2:], size)])
    inside = (regions[:, 2:] > regions[:, :2]).all(axis=1)
    return boxes[torch.from_numpy(inside)], regions[inside]


def _with_landmarks(boxes: Tensor, offsets: Tensor, shares: Tensor) -> list[tuple[Face, float]]:
    corners, sides = boxes[:, None, :2], (boxes[:, 2:4] - boxes[:, :2] + 1)[:, None]
    points = sides * shares.reshape(-1, 2, 5).mT + corners - 1
    rows = bbreg(boxes, offsets).numpy()
    found = [
        (Face.of_values(rows[row, :4].tolist(), points[row].tolist()), float(rows[row, 4]))
        for row in nms_numpy(rows[:, :4], rows[:, 4], OVERLAP, "Min").tolist()
    ]
    return sorted(found, key=lambda each: each[0].area)[::-1]


def _scales(size: Size) -> Iterator[float]:
    scale = CELL_PX / SMALLEST_FACE_PX
    shortest = min(size) * scale
    while shortest >= CELL_PX:
        yield scale
        scale, shortest = scale * PYRAMID_STEP, shortest * PYRAMID_STEP
