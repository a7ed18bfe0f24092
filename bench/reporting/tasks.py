"""The figures of `--pairs` and `--downstream` in a run's summary."""

from collections.abc import Iterator

from tabulate import tabulate

from bench.reporting.cells import cell, number
from bench.reporting.tables import TASKS
from bench.results.schema import Result
from bench.scoring.declared.gallery_attacks import CLEAN
from bench.util.table_formats import one_line


def task_listing(run: Result) -> Iterator[str]:
    if keys := sorted(key for key in run.metrics if key.partition(".")[0] in TASKS):
        rows = [[one_line(k), cell(run.metrics[k]), cell(run.metrics.get(CLEAN + k))] for k in keys]
        yield tabulate(rows, ["Key", "Outputs", "Sources"], "plain", disable_numparse=True)
        yield from {f"n/a: {why}.": 0 for key in keys if (why := run.metrics[key].reason)}


def task_notes(run: Result) -> Iterator[str]:
    """What those figures rest on."""
    if found := run.pairs:
        yield (
            f"{found.same:,} pairs of one person and {found.different:,} of two. The false-accept "
            f"rate is over {found.impostor_pairs:,} pairs."
        )
        if found.beyond_limit:
            yield f"--limit left out {found.beyond_limit:,} pairs."
        if found.failed:
            yield f"{found.failed:,} pairs lack a side, and count as decided rightly."
    for column, each in run.downstream.items():
        yield one_line(
            f"{column} has {each.classes} classes, and naming the most common one gives "
            f"{number(each.majority)}."
        )
        if each.failed:
            yield f"{each.failed:,} of its photos lack an output, and count as errors."
