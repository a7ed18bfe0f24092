"""The third recogniser's network: dlib's 29-layer ResNet (King, 2017) behind a stem of our own."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from facemodels.embedded.networks import EMBEDDING_SIZE
from facemodels.fused import FusedBlock, FusedConvolution, MaxPool, run
from facemodels.imaging.alignment import Frame

CHIP = Frame(top=80, side=106)  # where dlib cuts its chip: the median over CelebA training photos
CHIP_SIZE = 75
STEM_WIDTH = 32
LUMA = (0.299, 0.587, 0.114)
LEAST_DEVIATION = 1 / 255  # half a grey level, so that a flat crop stays flat
MOST_DEVIATIONS = 4


class StandardisedGrey(nn.Module):
    """Takes colour, brightness and contrast out of RGB crops in [-1, 1].

    It measures the middle alone, since a method may change the face and leave what is around it.
    """

    def forward(self, pixels: Tensor) -> Tensor:
        grey = (pixels * pixels.new_tensor(LUMA).view(3, 1, 1)).sum(1, keepdim=True)
        margin = grey.shape[-1] // 5
        middle = grey[..., margin:-margin, margin:-margin]
        variance, mean = torch.var_mean(middle, (2, 3), keepdim=True)
        scores = (grey - mean) * (variance + LEAST_DEVIATION**2).rsqrt()
        return scores.clamp(-MOST_DEVIATIONS, MOST_DEVIATIONS)


class Block(nn.Module):
    """A residual block. One that halves the size doesn't pad, and pools its shortcut."""

    def __init__(self, inputs: int, width: int, halves: bool = False) -> None:
        super().__init__()
        self.first = nn.Conv2d(inputs, width, 3, stride=2 if halves else 1, padding=int(not halves))
        self.second = nn.Conv2d(width, width, 3, padding=1)
        self._halves = halves

    def forward(self, features: Tensor) -> Tensor:
        residual: Tensor = self.second(self.first(features).relu_())
        return halved_sum(features, residual) if self._halves else (residual + features).relu_()

    def fused(self) -> nn.Module:
        first, second = (
            FusedConvolution.of(self.first),
            FusedConvolution.of(self.second, relu=not self._halves),
        )
        return fused_block(first, second)


def halved_sum(features: Tensor, residual: Tensor) -> Tensor:
    """dlib adds tensors of different shapes as if zeros filled the smaller out."""
    features = functional.avg_pool2d(features, 2)
    side = features.shape[-1] - residual.shape[-1]
    channels = residual.shape[1] - features.shape[1]
    features = functional.pad(features, (0, 0, 0, 0, 0, channels))
    return (functional.pad(residual, (0, side, 0, side)) + features).relu_()


class _HalvingBlock(nn.Sequential):
    def forward(self, features: Tensor) -> Tensor:
        return halved_sum(features, self[1](self[0](features)))


def fused_block(first: FusedConvolution, second: FusedConvolution) -> nn.Module:
    """`second` has a ReLU unless the block halves the size."""
    return FusedBlock(first, second, None) if first.stride == 1 else _HalvingBlock(first, second)


def _stage(inputs: int, width: int, blocks: int, halves: bool = True) -> nn.Sequential:
    rest = (Block(width, width) for _ in range(blocks - 1))
    return nn.Sequential(Block(inputs, width, halves), *rest)


class ResNet29(nn.Module):
    """It has no batch normalisation and no dropout: training and evaluation modes are the same."""

    def __init__(self) -> None:
        super().__init__()
        self.levels: nn.Module = StandardisedGrey()
        self.stem = nn.Conv2d(1, STEM_WIDTH, 6, padding=1)
        self.trunk = nn.Sequential(
            nn.MaxPool2d(3, stride=2),
            nn.ReLU(),
            _stage(STEM_WIDTH, 32, blocks=3, halves=False),
            _stage(32, 64, blocks=4),
            _stage(64, 128, blocks=3),
        )
        self.head = nn.Sequential(
            _stage(128, 256, blocks=3),
            _stage(256, 256, blocks=1),
            nn.AdaptiveAvgPool2d(1),
            nn.Flatten(),
            nn.Linear(256, EMBEDDING_SIZE),
        )

    def fuse(self) -> None:
        """For speed, once training is over."""
        for stage in [each for each in self.modules() if isinstance(each, nn.Sequential)]:
            for place, layer in enumerate(stage):
                if isinstance(layer, Block):
                    stage[place] = layer.fused()
        self.add_module("stem", FusedConvolution.of(self.stem))  # a ReLU may come before pooling
        self.trunk[0], self.trunk[1] = MaxPool(0), nn.Identity()

    def forward(self, pixels: Tensor) -> Tensor:
        """Embeddings, not yet of unit length, of RGB crops of `CHIP_SIZE` in [-1, 1]."""
        coarsest = run(nn.Sequential(self.stem, self.trunk, self.head[:2]), self.levels(pixels))
        embeddings: Tensor = self.head[2:](coarsest)
        return embeddings
