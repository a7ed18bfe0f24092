"""Run the functions of a run's metrics: on each batch, and then on the whole run."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from math import isnan
from typing import Any, cast

from PIL import Image

from bench.observation.observer import Observer
from bench.results.lineup import Lineup
from bench.results.schema import Metric
from bench.scoring.aggregate import from_rows, left_out
from bench.scoring.declaration import Declaration, Evidence, Keep, Pair, Target
from bench.scoring.declared.agreement import ROLE_OF
from bench.scoring.plugin_metrics import PluginMetric
from bench.scoring.registry import BUILT_IN, of_plugin
from bench.scoring.targets import targets
from metrics.summary import ANGLES


@dataclass(frozen=True)
class Scores:
    metrics: dict[str, Metric]
    records: dict[str, Any]
    recovered: dict[str, Image.Image]


class Scorer:
    def __init__(
        self, observer: Observer, wanted: Sequence[str], plugins: Sequence[PluginMetric]
    ) -> None:
        """`wanted` names the built-in metrics that are computed only on request."""
        self.lineup: Lineup = replace(observer.lineup, plugins={p.name: p.record for p in plugins})
        self._declared = [
            *(
                each
                for each in BUILT_IN.values()
                if not each.unfilled(self.lineup) and (not each.models or each.name in wanted)
            ),
            *(replace(of_plugin(p.name, p.record), per_image=p.measure) for p in plugins),
        ]

    def leading_columns(self) -> list[str]:
        """The first columns of `samples.csv`, which it has even if no image was scored."""
        lineup = self.lineup
        return [
            "sid",
            *(f"detect.{name}" for name in lineup.detectors),
            *ROLE_OF,
            *(f"{kind}.{angle}_deg" for kind, angles in ANGLES.items() for angle in angles),
            *(f"{kind}.{name}" for kind in ("distance", "reid") for name in lineup.attackers),
        ]

    def values(self, pair: Pair) -> dict[str, float]:
        found: dict[str, float] = {}
        for function, declared in _distinct(self._declared, "per_image").items():
            if (value := function(pair)) is not None:
                found |= value if isinstance(value, Mapping) else {declared.name: value}
        # Interned, or every row would keep its own copies of the names.
        return {sys.intern(name): float(value) for name, value in found.items()}

    def kept(self, pairs: Sequence[Pair]) -> dict[Keep, list[Any]]:
        return {keep: list(keep(pairs)) for keep in _distinct(self._declared, "keep") if pairs}

    def undetected_values(self, pair: Pair) -> dict[str, float]:
        """Of a pair whose face only the search found."""
        functions = {each.name: each.per_image for each in self._declared if each.every_face}
        return {name: float(cast(float, f(pair))) for name, f in functions.items() if f}

    def targets(self, pairs: Sequence[Pair]) -> dict[str, Target]:
        return targets(pairs) if pairs and any(each.attacked for each in self._declared) else {}

    def finish(self, evidence: Evidence) -> Scores:
        """It adds the columns that depend on the whole run to the samples."""
        beside_rows, records = left_out(self.lineup), dict[str, Any]()
        recovered: dict[str, Image.Image] = {}
        for function in _distinct(self._declared, "per_run"):
            found = function(evidence)
            for name, column in found.columns.items():
                for sample, value in zip(
                    found.samples or evidence.samples, column.tolist(), strict=True
                ):
                    if not isnan(value):
                        cast(dict[str, float], sample.figures)[name] = value
            beside_rows |= {k: m for k, m in found.metrics.items() if k not in beside_rows}
            recovered |= found.recovered
            records |= found.records
        metrics = from_rows(evidence.attacked, self.lineup)
        metrics |= {key: each for key, each in beside_rows.items() if key not in metrics}
        return Scores(metrics, records, recovered)


def _distinct(declared: Iterable[Declaration], hook: str) -> dict[Any, Declaration]:
    return {function: each for each in declared if (function := getattr(each, hook))}
