"""Run a sweep's points, and write its table and its curve."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from pydantic import JsonValue

from bench import api
from bench.errors import UsageError, as_usage_errors
from bench.execution.options import Options
from bench.making.method_loader import choose
from bench.reporting.attack_tables import ladder
from bench.reporting.chosen import chosen_keys, chosen_table
from bench.reporting.curves import curves_of
from bench.reporting.drawing import as_svg
from bench.reporting.eligibility import has_value
from bench.reporting.plots import tradeoff_chart
from bench.reporting.ranking import default_axes
from bench.reporting.tables import (
    further_tables,
    groups,
    headline_table,
    metric_rows,
    other_metrics,
    score_table,
    tasks,
)
from bench.results.run_folder import SWEEP_MARKER, file_name, write_atomically
from bench.results.schema import Run
from bench.suites.suite import load_suite
from bench.sweeps.plan import Point, Sweep, points
from bench.util.locking import is_vacant, sole_writer
from bench.util.table_formats import Table, as_csv
from facemodels.util.fingerprint import hash_values
from methods.registry import secret_parameters


def _public(method: str, values: Mapping[str, JsonValue]) -> dict[str, JsonValue]:
    """Even a hash of a secret would let it be guessed quickly."""
    return {**values, **dict.fromkeys(secret_parameters(method) & set(values))}


def _what_is_swept(sweep: Sweep, given: Mapping[str, JsonValue]) -> str:
    """Adding values to the same parameters leaves it the same sweep, so it can be resumed."""
    return hash_values(
        sweep.title,
        sweep.method,
        [*sweep.grid, *sweep.scale],
        sweep.parameters,
        _public(sweep.method, given),
    )


def default_folder(
    name: str, sweep: Sweep, given: Mapping[str, JsonValue], data: Path | None, options: Options
) -> Path:
    shaping = [str(getattr(options, key)) for key in ("suite", "labels", "limit", "seed", "device")]
    shaping += map(str, [*options.only, *filter(None, [options.benchmark])])
    key = hash_values(_what_is_swept(sweep, given), str(data and data.resolve()), shaping)
    return Path("runs") / f"sweep-{file_name(name)}-{key[:8]}"


def run_sweep(
    sweep: Sweep,
    given: Mapping[str, JsonValue],
    data: Path | None,
    out: Path,
    options: Options,
    verbose: bool = False,
) -> tuple[dict[str, Run], list[Table]]:
    """Returns the runs, and the tables to print."""
    with as_usage_errors():
        suite = load_suite(str(options.suite))
        planned = points(sweep, given, suite)
        for point in planned:  # report a mistake in any point before running the first
            choose(point.method, options.take_seed(point.parameters)[1], suite)
    key, marker = _what_is_swept(sweep, given).encode(), out / SWEEP_MARKER

    def require_usable() -> None:
        if not (is_vacant(out) or (marker.is_file() and marker.read_bytes() == key)):
            raise UsageError(f"{out} holds something other than this sweep. Choose another --out.")

    require_usable()  # so that no lock is left in a folder that isn't ours
    with sole_writer(out):
        require_usable()
        write_atomically(marker, key)
        runs = _run_points(planned, data, out, options)
        return runs, _write_tables(sweep, runs, out, verbose)


def _run_points(
    planned: list[Point], data: Path | None, out: Path, options: Options
) -> dict[str, Run]:
    runs = {}
    for number, point in enumerate(planned, start=1):
        logging.getLogger("deidbench").info("%d of %d: %s", number, len(planned), point.name)
        settings = hash_values(point.method, _public(point.method, point.parameters))
        folder = out / f"{file_name(point.name)}-{settings[:6]}"
        run = api.run(point.method, data, parameters=point.parameters, out=folder, **vars(options))
        runs[point.name + " (incomplete)" * (not run.complete)] = run
    return runs


def _contents(runs: dict[str, Run]) -> tuple[list[Table], list[Table], dict[str, tuple[str, str]]]:
    """The tables to print, the further ones, and each plot's axes."""
    if chosen := chosen_keys(runs):
        axes = {"tradeoff.svg": default_axes(runs)} if len(chosen) > 1 else {}
        return [chosen_table(runs)], [*groups(runs)], axes
    scored, further = has_value(runs, "score"), further_tables(runs)
    printed = [*[headline_table(runs)] * scored, score_table(runs), further[0]]
    printed += [*tasks(runs), *other_metrics(runs)]
    axes = {"privacy.svg": ("privacy", "utility_graded")} if scored else {}
    return (
        printed,
        [*(each for each in further if each not in printed), *ladder(runs)],
        axes | {"tradeoff.svg": ("sid", "utility")},
    )


def _write_tables(sweep: Sweep, runs: dict[str, Run], out: Path, verbose: bool) -> list[Table]:
    title = ", with ".join(dict.fromkeys([sweep.title, Path(sweep.method).name]))
    (first, *rest), further, axes = _contents(runs)
    printed = [replace(first, title=title), *rest]
    tables = [*printed, *further]
    plots = {name: tradeoff_chart(runs, x, y, curves_of(runs)) for name, (x, y) in axes.items()}
    page = [table.markdown() for table in tables]
    page.append("".join(f"![{plot.title}]({name})\n" for name, plot in plots.items()))
    for name, text in {
        "README.md": "\n\n".join(page),
        "figures.csv": as_csv(metric_rows(runs)),
        "tables.tex": "\n".join(table.latex() for table in tables),
        **{name: as_svg(plot) for name, plot in plots.items()},
    }.items():
        write_atomically(out / name, text.encode())
    return tables if verbose else printed
