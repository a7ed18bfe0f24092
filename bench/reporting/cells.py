"""How a metric is shown in a table: its cell, its heading and its meaning."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from bench.reporting.eligibility import Runs
from bench.results.lineup import Lineup
from bench.results.schema import Metric
from bench.scoring.declaration import Declaration
from bench.scoring.registry import OVER_GROUPS, declaration
from bench.util.table_formats import Table

ARROWS = {"higher": " ↑", "lower": " ↓", None: ""}
SEEN = "* From a model that the method optimised against or followed."


def number(value: float | None, digits: int = 3) -> str:
    return "n/a" if value is None else f"{value:.{digits}f}"


def digits_for(value: float) -> int:
    return 1 if abs(value) >= 10 else 3


def cell(metric: Metric | None) -> str:
    if metric is None or metric.value is None:
        return "n/a"
    digits = digits_for(metric.value)
    low, high = (number(end, digits) for end in (metric.low, metric.high))
    return number(metric.value, digits) + "*" * metric.seen + f" ({low}–{high})" * (low != "n/a")


def with_seen(table: Table) -> Table:
    seen = any("*" in each for row in table.rows for each in row[1:])
    return replace(table, notes=[*table.notes, *[SEEN] * seen])


def declared(runs: Runs, key: str) -> Declaration:
    holder = next((run for run in runs.values() if key in run.metrics), next(iter(runs.values())))
    return declaration(key, Lineup.of(holder))


def heading(runs: Runs, key: str) -> str:
    """Its label, its place in a family or over groups, and an arrow towards the better end."""
    found = declared(runs, key)
    kind = key.partition(".")[0]
    over = [kind] * (kind in OVER_GROUPS and key != kind)
    member = key[len(found.name) + 1 :].split(".")
    return ", ".join(filter(None, [found.label, *member, *over])) + ARROWS[found.better]


def terms(runs: Runs, keys: Iterable[str]) -> list[tuple[str, str]]:
    found = (declared(runs, key) for key in keys)
    return list({each.label + ARROWS[each.better]: each.meaning for each in found}.items())


def metric_table(title: str, runs: Runs, columns: Mapping[str, str], notes: Sequence[str]) -> Table:
    rows = [[name, *(cell(run.metrics.get(c)) for c in columns)] for name, run in runs.items()]
    return with_seen(Table(title, ["Method", *columns.values()], rows, notes, terms(runs, columns)))


def keyed_table(title: str, runs: Runs, keys: Iterable[str]) -> Table:
    columns = {key: heading(runs, key) for key in keys}
    return metric_table(title, runs, columns, ["Brackets hold 95% intervals."])
