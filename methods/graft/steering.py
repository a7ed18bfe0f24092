"""The network that offsets what a head's hair, light and expression do to a drawn person."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from facemodels.embedded.models import Embedded

CUES, CODES, DIRECTIONS, BEARINGS, WIDTH = 504, 210, 80, 4, 256
MOST_CUE = 4.0  # in deviations: a face unlike any in training gets no wild answer
REACH = 14.0  # in the space of white noise, where a real face's length is about the same
DROPOUT = 0.1


class SteeringNetwork(nn.Module):
    mean: Tensor
    spread: Tensor
    directions: Tensor
    """The rows of white noise that change most whom a face looks like. It moves along no other."""

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(CUES))
        self.register_buffer("spread", torch.ones(CUES))
        self.register_buffer("directions", torch.eye(DIRECTIONS, CODES))
        self.hidden = nn.Sequential(nn.Linear(CUES, WIDTH), nn.SiLU(), nn.Dropout(DROPOUT))
        self.linear = nn.Linear(CUES, DIRECTIONS)
        self.heads = nn.Linear(WIDTH, 2 * DIRECTIONS + BEARINGS + 2)

    def standardised(self, cues: Tensor) -> Tensor:
        return ((cues - self.mean) / self.spread).clamp(-MOST_CUE, MOST_CUE)

    def forward(self, cues: Tensor, draws: Tensor) -> tuple[Tensor, Tensor]:
        """What to add to each draw, and what the usual texture alone does to the bearing."""
        cues = self.standardised(cues)
        sizes = [DIRECTIONS, DIRECTIONS, BEARINGS, 1, 1]
        push, avoided, drift, gain, share = self.heads(self.hidden(cues)).split(sizes, dim=1)
        away = self.linear(cues)
        # A draw that happens to resemble the source needs a longer move.
        avoided = functional.normalize(away + avoided) @ self.directions
        resemblance = (draws * avoided).sum(1, keepdim=True)
        moves = (2 * gain.sigmoid() * away + push) @ self.directions
        moves = moves - share.sigmoid() * resemblance * avoided
        return moves * (1 + (moves.square().sum(1, keepdim=True) / REACH**2) ** 2) ** -0.25, drift


class Steering(Embedded[SteeringNetwork]):
    def __init__(self) -> None:
        super().__init__("stand-in-steering", SteeringNetwork, torch.device("cpu"))

    def __call__(self, cues: Tensor, draws: Tensor) -> tuple[Tensor, Tensor]:
        return self._network.forward(cues, draws)
