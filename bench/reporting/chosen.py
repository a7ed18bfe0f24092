"""The tables of runs with `--only`, which hold some metrics alone."""

from collections.abc import Sequence
from pathlib import Path

from bench.errors import UsageError
from bench.reporting.cells import cell, declared, keyed_table
from bench.reporting.eligibility import Runs
from bench.results.schema import Result, Run
from bench.util.table_formats import Table


def require_every_metric(run: Result, folder: Path, use: str) -> None:
    if run.only:
        raise UsageError(
            f"{folder} was run with --only, and {use} needs every metric. Repeat its command "
            "without --only, and with that folder as --out to keep its outputs."
        )


def chosen_keys(runs: Runs) -> list[str]:
    return list({key: 0 for run in runs.values() if run.only for key in run.leading_keys()})


def chosen_table(runs: Runs) -> Table:
    """A row for each run."""
    return keyed_table("The chosen metrics", runs, chosen_keys(runs))


def listing(run: Run, keys: Sequence[str]) -> list[list[str]]:
    """A row for each key: its value with the interval, its images, and the better end."""
    rows = []
    for key in keys:
        metric, better = run.metrics[key], declared({"": run}, key).better
        rows.append([key, cell(metric), str(metric.n), better or ""])
    return rows
