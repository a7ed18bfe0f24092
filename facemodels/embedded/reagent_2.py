"""FLUID's second guidance model: the first network, and one trained against misleading patterns."""

import math

import torch
from torch import Tensor

from facemodels.embedded.models import EmbeddedReagent, Reagent, load_tensors
from facemodels.embedded.networks import DEGREES_PER_UNIT, SecondReagentNetwork
from facemodels.protocols import Traits
from facemodels.util.fingerprint import hash_values

USUAL_FEATURES = "usual-features"


def by_place(features: Tensor) -> Tensor:
    """From N x C x H x W to places x N x C."""
    return features.flatten(2).permute(2, 0, 1)


class SecondEmbeddedReagent(Reagent[SecondReagentNetwork]):
    def __init__(self, device: torch.device) -> None:
        super().__init__("reagent-2", SecondReagentNetwork, device)
        self._first = EmbeddedReagent(device)
        usual, file_hash = load_tensors(USUAL_FEATURES)
        self._usual = {key: each.to(device, torch.float32) for key, each in usual.items()}
        self.fingerprint = hash_values(self.fingerprint, self._first.fingerprint, file_hash)

    def identity(self, pixels: Tensor) -> Tensor:
        """Of both networks: what misleads both is more often a change that a person sees."""
        both = torch.cat([self._first.identity(pixels), super().identity(pixels)], dim=1)
        return both / math.sqrt(2)

    def traits(self, pixels: Tensor) -> Traits:
        stages = self.stages(pixels)
        return Traits(
            self._network.classes(stages[-1]).split(SecondReagentNetwork.CLASSES, dim=1),
            DEGREES_PER_UNIT * self._network.angles(stages[-1]),
            [self._strangeness(features, stage) for stage, features in enumerate(stages)],
        )

    def _strangeness(self, features: Tensor, stage: int) -> Tensor:
        """The Mahalanobis distance from real faces at each place (Defard et al., PaDiM, 2021)."""
        centred = by_place(features) - self._usual[f"mean.{stage}"]
        return (centred @ self._usual[f"whitening.{stage}"]).square().mean(2).T
