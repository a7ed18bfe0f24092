"""The models that scored a run, by name and role."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

from bench.results.schema import PluginRecord, Result


@dataclass(frozen=True)
class Lineup:
    detectors: Sequence[str]
    roles: Mapping[str, str]
    """The model for each role that the suite fills."""
    panel: Sequence[str]
    attackers: Sequence[str]
    """The panel, and then the extra ones."""
    recognisers: Sequence[str]
    """The attackers, and those that only the ladder of attacks uses."""
    lineage: Mapping[str, Sequence[str]]
    plugins: Mapping[str, PluginRecord] = field(default_factory=dict)
    """The user's own metrics."""
    has_earlier_attacks: bool = False
    only: tuple[str, ...] | None = None
    """The names of `--only`. The models above are then just those that they need."""

    @classmethod
    def of(cls, result: Result) -> Self:
        suite, found = result.suite, result.reidentification
        attackers = [*found.panel, *found.extra]
        recognisers = list(result.ladder.recognisers) if result.ladder else attackers
        return cls(
            suite.detectors,
            suite.judges,
            [*found.panel],
            attackers,
            recognisers,
            result.lineage,
            result.plugin_metrics,
            result.has_earlier_attacks,
            tuple(result.only or ()) or None,
        )
