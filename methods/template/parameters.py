"""The parameters of `template` and `template-llm`."""

from collections.abc import Mapping
from dataclasses import replace

from pydantic import Field

from facemodels.requirements import Needs
from methods.base import Parameters

DESCRIBING_ROLES = ("demographics", "emotion", "attributes")


class GenerationParameters(Parameters):
    generator: str | None = Field(
        None,
        min_length=1,
        description="The folder or hub id of Janus-Pro or a diffusers pipeline, or the suite's",
    )
    steps: int | None = Field(
        None, ge=1, le=1000, description="Denoising steps; the generator's own if not set"
    )
    guidance: float | None = Field(
        None, gt=0, description="Classifier-free guidance; the generator's own if not set"
    )
    vocabulary: str | None = Field(
        None, min_length=1, description="A TOML file of your own margins, rules and wording"
    )

    def needs(self, roles: Mapping[str, str]) -> Needs:
        classifiers = tuple(roles[role] for role in DESCRIBING_ROLES)
        return Needs(classifiers, generator=self.generator or roles["generator"])


class TemplateParameters(GenerationParameters):
    calibration: str | None = Field(
        None, min_length=1, description="A file from `bench calibrate`, or the shipped one"
    )


class ProseParameters(GenerationParameters):
    llm: str = Field(
        "ollama:mistral",
        min_length=1,
        description="ollama:MODEL, or the folder or hub id of a transformers model",
    )
    llm_max_tokens: int = Field(512, ge=1, description="The longest answer")
    llm_temperature: float = Field(0.0, ge=0, le=2, description="0 takes the likeliest words")
    llm_timeout: float = Field(300.0, gt=0, le=86400, description="Seconds to wait for Ollama")

    def needs(self, roles: Mapping[str, str]) -> Needs:
        return replace(super().needs(roles), language_model=self.llm)
