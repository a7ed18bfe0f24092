"""From per-image values to a metric with its interval, and to the change between two runs."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass

import numpy as np

from bench.results.schema import Metric
from bench.scoring.declaration import Aggregation, Declaration
from bench.scoring.rows import Rows
from metrics.arrays import Floats
from metrics.paired import Difference, differences
from metrics.summary import mean_of_each


def undefined(reason: str) -> Metric:
    return Metric(value=None, low=None, high=None, n=0, reason=reason)


@dataclass(frozen=True)
class Mean:
    """The mean over the images that have a value, resampled by person."""

    columns: Callable[[Rows], Mapping[str, Floats]] | None = None
    """By key. The default is the columns that bear the metric's own keys."""
    counts_matches: bool = False
    if_empty: str = "no image has a value"

    def estimates(self, declared: Declaration, rows: Rows) -> dict[str, Metric]:
        columns, found = {}, {}
        for key, column in self.columns_of(declared, rows).items():
            known = ~np.isnan(column)
            columns[key] = column[known], rows.people(known)
        estimates = mean_of_each(list(columns.values()), is_share=declared.is_share)
        for (key, (values, _)), estimate in zip(columns.items(), estimates, strict=True):
            if rows.samples and not len(values):
                found[key] = undefined(self.if_empty)
            else:
                matches = round(values.sum()) if self.counts_matches else None
                found[key] = Metric(**asdict(estimate), matches=matches)
        return found

    def difference(
        self, declared: Declaration, key: str, old: Rows, new: Rows
    ) -> Difference | None:
        before, after = (self.columns_of(declared, side).get(key) for side in (old, new))
        if before is None or after is None:
            return None
        known = ~np.isnan(before)
        if not known.any() or (known == np.isnan(after)).any():
            return None  # means over different images are no pair
        shares = [key] if declared.is_share else []
        sides = {key: before[known]}, {key: after[known]}
        return differences(*sides, shares, old.people(known), resampler=old.resampler)[key]

    def columns_of(self, declared: Declaration, rows: Rows) -> Mapping[str, Floats]:
        if self.columns:
            return self.columns(rows)
        return {name: rows.column(name) for name in rows.names if declared.covers(name)}


def aggregation_of(declared: Declaration) -> Aggregation | None:
    return Mean() if declared.aggregation == "mean" else declared.aggregation
