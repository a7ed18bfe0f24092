"""From a portrait's patch features to a verdict on the face."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from facemodels.flaws import LAYERS, PATCHES

FEATURES, WIDTH, BLOCKS = 384 * len(LAYERS), 96, 3
DROPOUT = 0.3
GRAIN_UNIT = 15.0  # grey levels


class _Block(nn.Module):
    """Each patch meets its neighbours, the patch opposite it and the mean of the face."""

    def __init__(self) -> None:
        super().__init__()
        self.norm = nn.GroupNorm(1, WIDTH)
        self.near = nn.Conv2d(WIDTH, WIDTH, 3, padding=1)
        self.opposite = nn.Conv2d(WIDTH, WIDTH, 1, bias=False)
        self.whole = nn.Conv2d(WIDTH, WIDTH, 1, bias=False)
        self.out = nn.Conv2d(WIDTH, WIDTH, 1)

    def forward(self, patches: Tensor) -> Tensor:
        normed = self.norm(patches)
        mean = normed.mean((2, 3), keepdim=True)
        mixed = self.near(normed) + self.opposite(normed.flip(3)) + self.whole(mean)
        change: Tensor = self.out(functional.gelu(mixed))
        return patches + change


class FlawHead(nn.Module):
    usual: Tensor
    gain: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("usual", torch.zeros(PATCHES**2, FEATURES))
        self.register_buffer("gain", torch.ones(FEATURES))
        self.body = nn.Sequential(nn.Conv2d(FEATURES, WIDTH, 1), *(_Block() for _ in range(BLOCKS)))
        self.places = nn.Parameter(torch.zeros(WIDTH, PATCHES, PATCHES))
        self.local = nn.Conv2d(WIDTH, 3, 1)
        self.evidence = nn.Sequential(nn.Conv2d(WIDTH, WIDTH, 1), nn.GELU())
        self.verdict = nn.Sequential(nn.Linear(2 * WIDTH, WIDTH), nn.GELU(), nn.Linear(WIDTH, 3))

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """The logit of a flaw, the logarithm of the blur in pixels, and the grain in `GRAIN_UNIT`.

        Then, for training alone, each patch's logit of a change and how far it moved in x and y.
        """
        gains = functional.dropout(self.gain.expand(len(features), 1, -1), DROPOUT, self.training)
        scaled = (features - self.usual.to(features)) * gains.to(features)
        patches = self.body[0](scaled.unflatten(1, (PATCHES, PATCHES)).permute(0, 3, 1, 2))
        patches = self.body[1:](patches + self.places.to(patches))
        evidence = self.evidence(patches)
        pooled = torch.cat([evidence.mean((2, 3)), evidence.amax((2, 3))], 1)
        return self.verdict(pooled), self.local(patches)
