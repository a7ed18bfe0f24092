"""A sweep file, and the runs that it expands to."""

from collections.abc import Mapping, Sequence, Sized
from dataclasses import dataclass
from itertools import product
from math import prod
from pathlib import Path
from typing import Annotated, Literal, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, JsonValue, model_validator

from bench.errors import UsageError
from bench.suites.suite import Suite
from facemodels.util.config_files import load_settings
from facemodels.util.suggestions import unknown_name
from methods.registry import METHODS, secret_parameters

BUILT_IN = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.toml"))}
MOST_POINTS = 1000
Value = TypeVar("Value")


class Variant(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    name: str = ""
    method: str | None = None
    parameters: dict[str, JsonValue] = {}
    scale: dict[str, float] = {}
    """Multiples of the suite's defaults."""


class Sweep(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    format_version: Literal[1]
    title: str
    method: str
    parameters: dict[str, JsonValue] = {}
    grid: dict[str, Annotated[list[JsonValue], Field(min_length=1)]] = {}
    scale: dict[str, Annotated[list[float], Field(min_length=1)]] = {}
    variants: list[Variant] = []

    @model_validator(mode="after")
    def _has_points(self) -> Self:
        axes: list[Sized] = [
            *self.grid.values(),
            *self.scale.values(),
            *[self.variants] * bool(self.variants),
        ]
        if not axes:
            raise ValueError("a sweep needs [grid], [scale] or [[variants]].")
        if (count := prod(map(len, axes))) > MOST_POINTS:
            raise ValueError(f"that is {count:,} runs, and a sweep takes {MOST_POINTS:,}.")
        return self


@dataclass(frozen=True)
class Point:
    name: str
    method: str
    parameters: dict[str, JsonValue]


def load_sweep(name_or_path: str) -> Sweep:
    path = BUILT_IN.get(name_or_path, Path(name_or_path))
    if not path.is_file():
        problem = unknown_name("sweep", name_or_path, BUILT_IN)
        raise UsageError(f"{problem} A sweep can also be the path of a TOML file.")
    return load_settings(path, Sweep)


def grid_sweep(method: str, grid: Mapping[str, str]) -> Sweep:
    """From `--grid KEY=A,B,C`."""
    axes = {key: [each.strip() for each in values.split(",")] for key, values in grid.items()}
    if prod(map(len, axes.values())) > MOST_POINTS:
        raise UsageError(f"A sweep takes {MOST_POINTS:,} runs at most. Use fewer values.")
    return Sweep.model_validate(
        {"format_version": 1, "title": method, "method": method, "grid": axes}
    )


def points(sweep: Sweep, given: Mapping[str, JsonValue], suite: Suite) -> list[Point]:
    found: dict[str, Point] = {}
    for variant, values, factors in product(
        sweep.variants or [Variant()], _combinations(sweep.grid), _combinations(sweep.scale)
    ):
        method, base = variant.method or sweep.method, sweep.parameters | dict(given)
        scaled = _scaled(method, base, variant.scale | factors, suite)
        if clash := set(given) & {*values, *variant.parameters}:
            raise UsageError(f"The sweep varies {clash.pop()}, so -p can't set it.")
        varied = variant.parameters | values | scaled
        if secret := secret_parameters(method) & {*varied, *sweep.parameters}:
            raise UsageError(f"A sweep can't hold or vary the secret {min(secret)}. Pass it by -p.")
        shown = {key: varied[key] for key in (*values, *factors)} if variant.name else varied
        words = [variant.name or variant.method, *(f"{k}={v}" for k, v in shown.items())]
        name = " ".join(filter(None, words)) or method
        if name in found:
            raise UsageError(f"The sweep has the point {name} twice. Remove or rename one.")
        found[name] = Point(name, method, base | varied)
    return list(found.values())


def _combinations(axes: Mapping[str, Sequence[Value]]) -> list[dict[str, Value]]:
    return [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]


def _scaled(
    method: str, base: Mapping[str, JsonValue], factors: Mapping[str, float], suite: Suite
) -> dict[str, JsonValue]:
    if factors and method not in METHODS:
        raise UsageError(
            f"`scale` multiplies a suite's defaults, and {method} has none. Use `grid`."
        )
    plain = {key: value for key, value in base.items() if key != "seed"}
    usual = suite.parameters(method, plain).model_dump() if factors else {}
    numbers = {key: value for key, value in usual.items() if type(value) in (int, float)}
    scaled: dict[str, JsonValue] = {}
    for key, factor in factors.items():
        if key not in numbers:
            raise UsageError(unknown_name("number to scale", key, numbers))
        value = numbers[key] * factor
        scaled[key] = round(value) if isinstance(numbers[key], int) else float(f"{value:.6g}")
    return scaled
