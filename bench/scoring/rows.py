"""A run's per-image values, as columns."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from bench.results.figures import Columns
from bench.results.lineup import Lineup
from bench.results.schema import Sample
from metrics.arrays import Floats
from metrics.intervals import group_numbers
from metrics.resampling import Resampler

Value = TypeVar("Value")


@dataclass(frozen=True)
class Rows:
    samples: Sequence[Sample]
    """Those that count in the metrics."""
    lineup: Lineup
    _memo: dict[Hashable, Any] = field(default_factory=dict, init=False)

    @property
    def names(self) -> list[str]:
        return self._columns.names

    def column(self, name: str) -> Floats:
        """NaN for an image without that value."""
        return self._columns[name]

    def required(self, name: str) -> Floats:
        """A column that every image has, or a `KeyError`."""
        if np.isnan(column := self._columns[name]).any():
            raise KeyError(name)
        return column

    def people(self, chosen: NDArray[np.bool_] | None = None) -> NDArray[np.intp]:
        """Images with equal numbers are resampled together."""
        return self._people if chosen is None else self._people[chosen]

    @cached_property
    def has_face(self) -> NDArray[np.bool_]:
        """Whether one was detected in the output."""
        return np.array([sample.status == "scored" for sample in self.samples], bool)

    @cached_property
    def resampler(self) -> Resampler:
        """For the differences from these rows, which then share one pass over the draws."""
        return Resampler(0)

    @cached_property
    def _columns(self) -> Columns:
        return Columns([sample.figures for sample in self.samples])

    @cached_property
    def _people(self) -> NDArray[np.intp]:
        return group_numbers([sample.cluster for sample in self.samples])

    def once(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """For work that several metrics share."""
        if key not in self._memo:
            self._memo[key] = compute()
        value: Value = self._memo[key]
        return value
