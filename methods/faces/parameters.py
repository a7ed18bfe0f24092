"""The parameters of every method that redraws faces with a diffusion prior, and of RePaint."""

from collections.abc import Mapping
from typing import Literal

from pydantic import Field

from facemodels.requirements import Needs
from methods.base import Parameters


class PriorParameters(Parameters):
    prior: str | None = Field(
        None, min_length=1, description="A UNet2DModel folder, hub id or .ckpt file, or the suite's"
    )
    frame: Literal["whole", "aligned"] = Field(
        "whole", description="Edit the whole frame, or align each face and blend it back"
    )

    def needs(self, roles: Mapping[str, str]) -> Needs:
        return Needs((roles["attribute_loss"],), prior=self.prior or roles["prior"])


class RepaintParameters(PriorParameters):
    steps: int = Field(25, ge=2, le=1000, description="The number of denoising steps")
    resamples: int = Field(3, ge=1, description="How many times each step is repeated")
