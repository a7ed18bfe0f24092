"""3 x 3 convolutions as Winograd's F(4 x 4, 3 x 3) (Lavin and Gray, 2016), for training on a CPU.

It takes 36 products for a 4 x 4 tile where the direct sum takes 144. On small, wide feature maps
that outweighs the transforms. The weights and their names stay those of `nn.Conv2d`.
"""

from functools import cache

import numpy as np
import torch
from torch import Tensor, nn

TILE = 4
POINTS = (0, 1, -1, 2, -0.5)  # where the polynomials are evaluated, besides infinity
TERMS = len(POINTS) + 1


def _evaluation(coefficients: int) -> np.ndarray:
    at_infinity = np.eye(coefficients)[-1]
    return np.vstack([np.vander(POINTS, coefficients, increasing=True), at_infinity])


@cache
def _transforms(side: int) -> tuple[Tensor, Tensor, Tensor]:
    """For the pixels, the kernel and the result. Padding and tiling are folded into them."""
    tiles = -(-side // TILE)
    interpolation = np.linalg.inv(_evaluation(TERMS)).T
    padded = np.eye(tiles * TILE + 2, side, -1)
    into = np.stack([interpolation @ padded[t * TILE :][:TERMS] for t in range(tiles)], axis=1)
    kernel, back = _evaluation(3), _evaluation(TILE).T
    pixels = np.einsum("aty,bux->abtuyx", into, into).reshape(-1, side**2)
    first, second, third = (
        torch.tensor(each, dtype=torch.float32)
        for each in (pixels, np.kron(kernel, kernel), np.kron(back, back))
    )
    return first, second, third


class WinogradConv(nn.Conv2d):
    def forward(self, features: Tensor) -> Tensor:
        count, channels, side, _ = features.shape
        into, kernel, back = _transforms(side)
        tiles, width = -(-side // TILE), self.out_channels
        spread = into @ features.permute(2, 3, 0, 1).reshape(side**2, -1)
        weights = kernel @ self.weight.permute(2, 3, 1, 0).reshape(9, -1)
        products = spread.view(TERMS**2, -1, channels) @ weights.view(-1, channels, width)
        result = (back @ products.view(TERMS**2, -1)).view(TILE, TILE, tiles, tiles, count, width)
        result = result.permute(4, 2, 0, 3, 1, 5).reshape(count, tiles * TILE, tiles * TILE, width)
        return result.permute(0, 3, 1, 2)[..., :side, :side].contiguous(
            memory_format=torch.channels_last
        )


def use_winograd(*stages: nn.Module) -> None:
    for layer in nn.ModuleList(stages).modules():
        if isinstance(layer, nn.Conv2d) and (layer.kernel_size, layer.stride) == ((3, 3), (1, 1)):
            layer.__class__ = WinogradConv
