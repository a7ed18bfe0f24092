"""A run's per-image values, as columns."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from bench.results.lineup import Lineup
from bench.results.schema import Sample
from metrics.fluid import Floats

Value = TypeVar("Value")


@dataclass(frozen=True)
class Rows:
    samples: Sequence[Sample]
    """Those that count in the metrics."""
    lineup: Lineup
    _memo: dict[Hashable, Any] = field(default_factory=dict, init=False)

    @cached_property
    def names(self) -> list[str]:
        return list({name: None for sample in self.samples for name in sample.figures})

    def column(self, name: str) -> Floats:
        """NaN for an image without that value."""
        return np.array([sample.figures.get(name, np.nan) for sample in self.samples], float)

    def required(self, name: str) -> Floats:
        """A column that every image has, or a `KeyError`."""
        return np.array([sample.figures[name] for sample in self.samples], float)

    def people(self, chosen: NDArray[np.bool_] | None = None) -> list[Hashable]:
        """Images with equal values are resampled together."""
        rows = range(len(self.samples)) if chosen is None else np.flatnonzero(chosen).tolist()
        return [self.samples[row].cluster for row in rows]

    def once(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """For work that several metrics share."""
        if key not in self._memo:
            self._memo[key] = compute()
        value: Value = self._memo[key]
        return value
