"""`--metric`: the user's own function of a source and its output."""

import math
import os
import re
from collections import Counter
from collections.abc import Callable, Sequence

from bench.errors import UsageError
from bench.results.samples_csv import RESERVED
from bench.results.schema import PluginRecord
from bench.scoring.declaration import Pair
from bench.scoring.declared.agreement import ROLE_OF
from bench.scoring.registry import BUILT_IN, OVER_GROUPS
from facemodels.util.suggestions import unknown_name
from methods.external.hosted import Hosted, name_of
from methods.external.plugins import METRICS_GROUP, Target, find_target, plugins
from methods.external.processes import ExternalError

OTHER_NAMES = (
    *OVER_GROUPS,
    *ROLE_OF,
    *RESERVED,
    "distance",
    "distinctive",
    "default",
    "seconds_per_image",
)
Given = str | os.PathLike[str] | Callable[..., object]
Source = Target | Callable[..., object]


class PluginMetric:
    def __init__(self, hosted: Hosted) -> None:
        self._hosted, said = hosted, hosted.declared
        self.name = name = hosted.name
        if not re.fullmatch(r"[A-Za-z][\w-]*", name):
            raise UsageError(
                f"{name!r} can't name a metric. Define it with `def`, or give it a `name` of "
                "letters, digits, _ and -."
            )
        if name in {*OTHER_NAMES, *(each.partition(".")[0] for each in BUILT_IN)}:
            raise UsageError(f"The metric {name} has a name that deidbench uses. Rename it.")
        higher, ends = said.get("higher_is_better"), said.get("range", (None, None))
        try:
            if not isinstance(higher, bool | None):
                raise TypeError("`higher_is_better` must be True or False")
            low, high = (None if end in (math.inf, -math.inf) else end for end in ends)
            self.record = PluginRecord(
                label=said.get("label", name),
                meaning=hosted.summary or "A plug-in metric.",
                better=None if higher is None else "higher" if higher else "lower",
                range=(low, high),
                fingerprint=hosted.fingerprint,
            )
        except (TypeError, ValueError) as error:
            why = error if isinstance(error, TypeError) else "check its `label` and `range`"
            raise UsageError(f"The metric {name} is declared wrongly: {why}.") from None

    def measure(self, pair: Pair) -> float:
        try:
            value: float = self._hosted.ask("measure", pair.source.image, pair.output.image)
            low, high = self.record.range
            if (low is not None and value < low) or (high is not None and value > high):
                raise ExternalError(f"it returned {value:g}, which is outside its `range`")
        except ExternalError as error:
            raise UsageError(f"The metric {self.name} failed on {pair.file}: {error}.") from None
        return value

    def close(self) -> None:
        self._hosted.close()


def sort_metrics(given: Sequence[Given]) -> tuple[list[str], list[Source]]:
    """The built-in metrics that `--metric` names, and the plug-ins."""
    on_request = [name for name, each in BUILT_IN.items() if each.models]
    others = (each for each in given if not (isinstance(each, str) and each in BUILT_IN))
    sources = list(dict.fromkeys(each if callable(each) else _target(each) for each in others))
    for name, count in Counter(map(name_of, sources)).items():
        if count > 1:
            raise UsageError(f"Two metrics are both called {name}. Rename one of them.")
    return [name for name in on_request if name in given], sources


def _target(given: str | os.PathLike[str]) -> Target:
    if target := find_target(text := os.fspath(given), METRICS_GROUP):
        return target
    known = [*(name for name in BUILT_IN if "." not in name), *plugins(METRICS_GROUP)]
    raise UsageError(f"{unknown_name('metric', text, known)} It can also be FILE.py:FUNCTION.")


def open_plugin(target: Source, device: str, timeout_s: float | None) -> PluginMetric:
    hosted = Hosted("metric", target, device, timeout_s)
    try:
        return PluginMetric(hosted)
    except UsageError:
        hosted.close()
        raise
