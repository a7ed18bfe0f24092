"""Random numbers for a batch, drawn so that an image's don't depend on its neighbours."""

from collections.abc import Sequence

import torch
from torch import Tensor


class PerImageRandom:
    """Draws on the CPU, so that a seed means the same on every device."""

    def __init__(self, seeds: Sequence[int], device: torch.device) -> None:
        self._generators = [torch.Generator().manual_seed(seed) for seed in seeds]
        self._device = device

    def normal(self, shape: Sequence[int]) -> Tensor:
        draws = [torch.randn(*shape, generator=generator) for generator in self._generators]
        return torch.stack(draws).to(self._device)

    def uniform(self, shape: Sequence[int]) -> Tensor:
        """Between -1 and 1."""
        draws = [torch.rand(*shape, generator=generator) for generator in self._generators]
        return torch.stack(draws).to(self._device) * 2 - 1
