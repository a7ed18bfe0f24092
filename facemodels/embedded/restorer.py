"""The network that sharpens a face which a diffusion model drew. It sees only that face."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from facemodels.embedded.models import Embedded

RESTORER_INPUT_SIZE = 96  # of the `PORTRAIT` frame
SCALE = 2
WIDTHS = (64, 112, 160)  # at a half, a quarter and an eighth of the input's size
FINE_WIDTH = 24


def _conv(inputs: int, outputs: int, stride: int = 1) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, 3, stride, padding=1)


class _Residual(nn.Sequential):
    def __init__(self, width: int) -> None:
        super().__init__(nn.SiLU(), _conv(width, width), nn.SiLU(), _conv(width, width))

    def forward(self, input: Tensor) -> Tensor:
        change = input
        for layer in self:
            change = layer(change)
        return input + change


def _enlarging(inputs: int, outputs: int) -> nn.Sequential:
    # Interpolated, since a learnt enlargement leaves a chequered pattern.
    return nn.Sequential(nn.Conv2d(inputs, outputs, 1), nn.Upsample(None, 2, "bilinear"))


class RestorerNetwork(nn.Module):
    """A U-Net that adds to the bicubic enlargement. Its input's sides are multiples of 8."""

    def __init__(self) -> None:
        super().__init__()
        finer = (FINE_WIDTH, *WIDTHS[:-1])
        self.first = _conv(3, FINE_WIDTH)
        self.down = nn.ModuleList(
            nn.Sequential(_conv(fine, width, stride=2), _Residual(width))
            for fine, width in zip(finer, WIDTHS, strict=True)
        )
        self.up = nn.ModuleList(
            nn.Sequential(_Residual(width), _enlarging(width, fine))
            for fine, width in zip(finer[::-1], WIDTHS[::-1], strict=True)
        )
        self.fine = _Residual(FINE_WIDTH)
        self.last = _conv(FINE_WIDTH, 3 * SCALE**2)
        nn.init.zeros_(self.last.weight)

    def forward(self, pixels: Tensor) -> Tensor:
        skips = [self.first(pixels)]
        for stage in self.down:
            skips.append(stage(skips[-1]))
        features = skips.pop()
        for stage in self.up:
            features = stage(features) + skips.pop()
        detail = functional.pixel_shuffle(self.last(self.fine(features)), SCALE)
        enlarged: Tensor = functional.interpolate(pixels, scale_factor=SCALE, mode="bicubic")
        return enlarged + detail


class EmbeddedRestorer(Embedded[RestorerNetwork]):
    def __init__(self, device: torch.device) -> None:
        super().__init__("restorer", RestorerNetwork, device)

    def restore(self, pixels: Tensor) -> Tensor:
        """No place turns blue, since the network by itself gives dark eyes a blue tint."""
        restored: Tensor = self._network(pixels.contiguous(memory_format=torch.channels_last))
        enlarged: Tensor = functional.interpolate(pixels, scale_factor=SCALE, mode="bicubic")
        most = restored[:, :1] + (enlarged[:, 1:] - enlarged[:, :1]).relu()
        return torch.cat([restored[:, :1], restored[:, 1:].minimum(most)], dim=1)
