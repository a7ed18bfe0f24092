"""The architectures of the embedded recognisers, guidance network and attribute classifier.

Each has a trunk of its own, and takes RGB crops in [-1, 1].
"""

from copy import deepcopy
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from facemodels.class_names import AGE_BANDS, ATTRIBUTES, EMOTIONS, ETHNICITIES, GENDERS
from facemodels.fused import FusedBlock, FusedConvolution, MaxPool, fold_norms, run

INPUT_SIZE = 64
EMBEDDING_SIZE = 128
SECOND_RECOGNISER_SIZE = 48
STRIDE = 16
DEGREES_PER_UNIT = 20.0


def _convolution(inputs: int, width: int, side: int, stride: int = 1) -> nn.Conv2d:
    layer = nn.Conv2d(inputs, width, side, stride, side // 2, bias=False)
    if not layer.weight.is_meta:  # there it would import PyTorch's compiler, for two seconds
        nn.init.kaiming_normal_(layer.weight, mode="fan_out", nonlinearity="relu")
    return layer


class _Block(nn.Module):
    """One that widens its features halves their size."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.conv1, self.bn1 = (
            _convolution(inputs, width, 3, width // inputs),
            nn.BatchNorm2d(width),
        )
        self.conv2, self.bn2 = _convolution(width, width, 3), nn.BatchNorm2d(width)
        self.downsample = None
        if width > inputs:
            self.downsample = nn.Sequential(
                _convolution(inputs, width, 1, 2), nn.BatchNorm2d(width)
            )

    def forward(self, features: Tensor) -> Tensor:
        out: Tensor = self.bn2(self.conv2(self.bn1(self.conv1(features)).relu_()))
        out += self.downsample(features) if self.downsample else features
        return out.relu_()


class Trunk(nn.Module):
    """ResNet-18 up to its third stage, under the names of torchvision, which is slow to import."""

    def __init__(self) -> None:
        super().__init__()
        self.conv1, self.bn1 = _convolution(3, 64, 7, 2), nn.BatchNorm2d(64)
        self.maxpool = nn.MaxPool2d(3, 2, 1)
        self.layer1, self.layer2, self.layer3 = (
            nn.Sequential(_Block(inputs, width), _Block(width, width))
            for inputs, width in ((64, 64), (64, 128), (128, 256))
        )

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        fine = self.layer1(self.maxpool(self.bn1(self.conv1(_standardised(pixels))).relu()))
        middle = self.layer2(fine)
        return fine, middle, self.layer3(middle)

    def folded(self) -> "Trunk":
        """A trained one's copy, with each normalisation folded into the convolution before it."""
        trunk = deepcopy(self)
        fold_norms(trunk)
        return trunk


class FusedTrunk(nn.Module):
    """A trained `Trunk`, which is quicker on a CPU and learns no more."""

    def __init__(self, trunk: Trunk) -> None:
        super().__init__()
        self.stem = nn.Sequential(FusedConvolution.of(trunk.conv1, trunk.bn1), MaxPool(1))
        self.fine, self.middle, self.coarse = (
            nn.Sequential(*map(_fused_block, layer))
            for layer in (trunk.layer1, trunk.layer2, trunk.layer3)
        )

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        fine = self.fine(self.stem(_standardised(pixels)))
        middle = self.middle(fine)
        return fine, middle, self.coarse(middle)

    def last_stage(self, pixels: Tensor) -> Tensor:
        layers = nn.Sequential(self.stem, self.fine, self.middle, self.coarse)
        return run(layers, _standardised(pixels))


def _standardised(pixels: Tensor) -> Tensor:
    return (pixels + 0.1) / 0.45  # ImageNet's mean and deviation, for [-1, 1]


def _fused_block(block: Any) -> FusedBlock:
    shortcut = None
    if block.downsample:
        convolution, norm = block.downsample
        shortcut = FusedConvolution.of(convolution, norm, relu=False)
    first, second = (block.conv1, block.bn1), (block.conv2, block.bn2)
    return FusedBlock(FusedConvolution.of(*first), FusedConvolution.of(*second), shortcut)


def _head(width: int, size: int = INPUT_SIZE) -> nn.Sequential:
    # Flattened rather than pooled: in an aligned crop, where a feature lies says what it is.
    return nn.Sequential(
        nn.BatchNorm2d(256),
        nn.Flatten(),
        nn.Linear(256 * (size // STRIDE) ** 2, width, bias=False),
        nn.BatchNorm1d(width),
    )


def _predictor(outputs: int, width: int = 64) -> nn.Sequential:
    return nn.Sequential(_head(width), nn.SiLU(), nn.Linear(width, outputs))


class RecogniserNetwork(nn.Module):
    def __init__(self, size: int) -> None:
        super().__init__()
        self.trunk = Trunk()
        self.identity = _head(EMBEDDING_SIZE, size)

    def forward(self, pixels: Tensor) -> Tensor:
        return functional.normalize(self.identity(self.trunk(pixels)[-1]))


class ReagentNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.trunk = Trunk()
        self.identity = _head(EMBEDDING_SIZE)
        self.attributes = _predictor(len(ATTRIBUTES), width=96)
        self.mask_inputs = nn.ModuleList(nn.Conv2d(width, 32, 1) for width in (64, 128, 256))
        self.mask = nn.Sequential(
            nn.BatchNorm2d(32),
            nn.SiLU(),
            nn.Conv2d(32, 32, 3, padding=1),
            nn.SiLU(),
            nn.Conv2d(32, 4, 3, padding=1),
            nn.PixelShuffle(2),
        )

    def mask_logits(self, stages: tuple[Tensor, ...]) -> Tensor:
        """The face region at half the input's size, from the trunk's three stages."""
        resized = [
            functional.interpolate(project(stage), stages[0].shape[-2:], mode="bilinear")
            for project, stage in zip(self.mask_inputs, stages, strict=True)
        ]
        logits: Tensor = self.mask(torch.stack(resized).sum(0))
        return logits


class SecondReagentNetwork(ReagentNetwork):
    """It also predicts what CelebA's attributes leave out."""

    CLASSES = (len(GENDERS), len(ETHNICITIES), len(AGE_BANDS), len(EMOTIONS))

    def __init__(self) -> None:
        super().__init__()
        self.classes = _predictor(sum(self.CLASSES))
        self.angles = _predictor(5, width=48)  # head pitch, yaw and roll; gaze pitch and yaw


class JudgeNetwork(nn.Module):
    """One trunk reads four views of a face, and each view has its own heads."""

    DEMOGRAPHICS = (len(GENDERS), len(ETHNICITIES), len(AGE_BANDS))

    def __init__(self) -> None:
        super().__init__()
        self.trunk = Trunk()
        self.attributes = _predictor(len(ATTRIBUTES), width=96)  # from the whole head
        self.demographics = _predictor(sum(self.DEMOGRAPHICS))  # from the face
        self.pose = _predictor(3, width=32)  # from the face: pitch, yaw, roll
        self.emotion = _predictor(len(EMOTIONS))  # from the face in grey, as FER2013 is
        self.gaze = _predictor(2, width=32)  # from the eyes: pitch, yaw
