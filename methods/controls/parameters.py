"""The controls' parameters, apart from the code that needs PyTorch."""

from collections.abc import Mapping

from pydantic import Field

from facemodels.requirements import Needs
from methods.base import Parameters

CLOAKED_FROM = ("embedded-recogniser", "embedded-recogniser-2", "embedded-recogniser-3")
STRANGERS_FROM = "embedded-generator-2"


class ContrastParameters(Parameters):
    contrast: float = Field(0.12, gt=0, le=1, description="The share of the contrast that is left")


class StretchParameters(Parameters):
    factor: float = Field(1.5, ge=1, le=4, description="How much wider the picture's content gets")
    contrast: float = Field(0.2, gt=0, le=1, description="The share of the contrast that is left")


class NoiseParameters(Parameters):
    sigma: float = Field(40, gt=0, le=255, description="The standard deviation, in levels of 255")


class HueParameters(Parameters):
    degrees: float = Field(180, ge=0, le=360, description="The turn around the colour wheel")


class ShuffleParameters(Parameters):
    blocks: int = Field(8, ge=2, le=64, description="Blocks along each side of the picture")


class CloakParameters(Parameters):
    levels: int = Field(8, ge=1, le=64, description="The most that a pixel changes, of 255")
    steps: int = Field(12, ge=1, le=1000, description="Gradient steps for each face")

    def needs(self, roles: Mapping[str, str]) -> Needs:
        return Needs(CLOAKED_FROM)


class StrangerParameters(Parameters):
    steps: int = Field(5, ge=1, le=1000, description="Denoising steps for each face")

    def needs(self, roles: Mapping[str, str]) -> Needs:
        return Needs(generator=STRANGERS_FROM)
