"""What the gate checks: from flags, and from `[tool.deidbench]` in the user's pyproject.toml."""

import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from bench.errors import UsageError
from bench.scoring.registry import BUILT_IN
from facemodels.util.config_files import load_settings
from facemodels.util.suggestions import unknown_name

DEFAULT = "default"
DEFAULT_TOLERANCE = 0.05
USUAL = [name for name, each in BUILT_IN.items() if each.gated]
Number = Annotated[float, Field(strict=True, allow_inf_nan=False)]


def _flat(table: Any) -> Any:
    """TOML reads the key reid.dlib as a table within a table."""
    if not isinstance(table, Mapping):
        return table
    flat: dict[str, Any] = {}
    for key, value in table.items():
        inner = _flat(value)
        flat |= (
            {f"{key}.{k}": v for k, v in inner.items()} if isinstance(inner, dict) else {key: inner}
        )
    return flat


def _tolerances(value: Any) -> Any:
    return _flat(value) if isinstance(value, Mapping) else {DEFAULT: value}


class Rules(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    gate: list[str] = Field(default=USUAL, min_length=1)
    tolerance: Annotated[
        dict[str, Annotated[Number, Field(ge=0)]], BeforeValidator(_tolerances)
    ] = {}
    at_most: Annotated[dict[str, Number], BeforeValidator(_flat)] = {}
    at_least: Annotated[dict[str, Number], BeforeValidator(_flat)] = {}

    def names(self, key: str) -> bool:
        """Whether the user asked for this check, which may then not be passed over."""
        return key in self.tolerance or (key in self.gate and not set(USUAL) <= {*self.gate})

    def with_flags(
        self,
        gate: Sequence[str],
        tolerance: Sequence[str],
        at_most: Sequence[str],
        at_least: Sequence[str],
    ) -> Self:
        tolerances = _numbers(
            "--tolerance", (t if "=" in t else f"{DEFAULT}={t}" for t in tolerance)
        )
        if any(value < 0 for value in tolerances.values()):
            raise UsageError("--tolerance must be 0 or more.")
        # A tolerance for a metric that wasn't gated would be a check that can't fail.
        gated = [*(gate or (*self.gate, *self.tolerance)), *tolerances]
        return type(self)(
            gate=[name for name in gated if name != DEFAULT or name in gate],
            tolerance=_overridden(self.tolerance, tolerances),
            at_most=_overridden(self.at_most, _numbers("--at-most", at_most)),
            at_least=_overridden(self.at_least, _numbers("--at-least", at_least)),
        )

    def needs(self) -> list[str]:
        """The metrics that a run must hold. With `sid`, the gate can tell that nothing changed."""
        names = (*self.gate, *self.tolerance, *self.at_most, *self.at_least, "sid")
        return [name for name in dict.fromkeys(names) if name != DEFAULT]


def _overridden(file: dict[str, float], flags: dict[str, float]) -> dict[str, float]:
    """A flag also replaces the file's values for the narrower names that it covers."""
    covered = tuple("" if name == DEFAULT else f"{name}." for name in flags)
    return {name: value for name, value in file.items() if not name.startswith(covered)} | flags


class _Tools(BaseModel):
    deidbench: Rules = Rules()


class _Project(BaseModel):
    tool: _Tools = _Tools()


def load_rules(config: Path | None) -> Rules:
    """Without `config`, the nearest pyproject.toml at or above the working folder."""
    nearest = (folder / "pyproject.toml" for folder in (Path.cwd(), *Path.cwd().parents))
    path = config or next(filter(Path.is_file, nearest), None)
    tools = load_settings(path, _Project).tool if path else _Tools()
    if config and not tools.model_fields_set:
        raise UsageError(f"{config} has no [tool.deidbench] table. Add one, or leave out --config.")
    return tools.deidbench


def _numbers(flag: str, pairs: Iterable[str]) -> dict[str, float]:
    numbers = {}
    for pair in pairs:
        name, _, text = pair.partition("=")
        try:
            number = float(text)
        except ValueError:
            number = math.nan
        if not math.isfinite(number):
            raise UsageError(f"{flag} takes METRIC=NUMBER, such as reid=0.05, not {pair!r}.")
        numbers[name.strip()] = number
    return numbers


def metrics_named(name: str, keys: Sequence[str]) -> list[str]:
    """A metric's own name, or the start of several: `reid` is every `reid.ATTACKER`."""
    found = [name] if name in keys else [f for f in keys if f.startswith(f"{name}.")]
    if not found:
        families = dict.fromkeys(key.partition(".")[0] for key in keys)
        raise UsageError(
            unknown_name("metric", name, [*families, *keys] if "." in name else families)
        )
    return found


def by_metric(numbers: Mapping[str, float], keys: Sequence[str]) -> dict[str, float]:
    """A longer name overrides a shorter."""
    names = sorted(numbers.keys() - {DEFAULT}, key=lambda name: (len(name), name))
    return {key: numbers[name] for name in names for key in metrics_named(name, keys)}
