"""Check an entry's metrics against its own rows."""

from collections.abc import Iterator, Mapping
from math import isclose
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from bench.reporting.tables import HEADLINE
from bench.results.lineup import Lineup
from bench.results.schema import Metric, Run, is_complete
from bench.scoring.aggregate import from_rows, marked
from bench.scoring.declared.reidentification import panel_findings
from bench.scoring.declared.risk import whole_attacks
from bench.scoring.declared.video import video_metrics
from bench.scoring.registry import declaration
from bench.scoring.rows import Rows
from bench.scoring.selection import reported
from bench.scoring.threats import CHANCE
from metrics.intervals import as_first_released

Key = TypeVar("Key")


def mismatches(run: Run) -> tuple[list[str], list[str]]:
    """What is wrong, and the metrics that the rows don't determine."""
    wrong, rest = _mismatches(run)
    if wrong and not run.has_source_hashes:
        with as_first_released():
            return _mismatches(run)
    return wrong, rest


def _mismatches(run: Run) -> tuple[list[str], list[str]]:
    lineup = Lineup.of(run)
    try:
        computed = marked(from_rows(run.samples, lineup), lineup, run.method.seen)
        computed |= reported(video_metrics(run.clips, run.method.seen), lineup)
        wrong = list(_contradictions(run, Rows(run.counted, lineup)))
    except (KeyError, ValueError) as error:
        return [f"samples.csv lacks a column or holds an impossible value ({error})"], []
    for name, found in computed.items():
        if (stated := run.metrics.get(name)) is None:
            wrong.append(f"{name} is missing")
        elif key := _first_difference(stated, found):
            said, given = getattr(stated, key), getattr(found, key)
            wrong.append(f"{name} states {key} {said}, and its rows give {given}")
    rest = [name for name, m in run.metrics.items() if name not in computed and m.value is not None]
    unbacked = (name for name in rest if name in HEADLINE and declaration(name, lineup).aggregation)
    wrong += [f"{name} is stated, and its rows don't give it" for name in unbacked]
    return wrong, rest


def _first_difference(stated: Metric, found: Metric) -> str | None:
    for key in ("value", "low", "high", "n", "matches", "seen"):
        one, other = getattr(stated, key), getattr(found, key)
        if one != other and (None in (one, other) or not isclose(one, other, abs_tol=1e-6)):
            return key
    return None if stated.set_by == found.set_by else "set_by"


def _ladder_contradictions(run: Run, rows: Rows) -> Iterator[str]:
    """A rank depends on the attacks that an entry says it faced, so its rows must hold them."""
    claimed = {f"risk.{name}" for name in (run.ladder.attacks if run.ladder else ())}
    held = whole_attacks("risk", rows).keys()
    searched = ~np.isnan(rows.column(CHANCE))
    odd = {k: ~np.isnan(rows.column(k)) != (searched & (k in claimed)) for k in held | claimed}
    for row, key in _where(dict(sorted(odd.items())))[:1]:
        yield f"`ladder` and the row of {rows.samples[row].file} disagree about {key}"


def _contradictions(run: Run, rows: Rows) -> Iterator[str]:
    points, lineup = run.reidentification.panel | run.reidentification.extra, rows.lineup
    if run.complete != is_complete(run.counts, run.clips):
        yield "`complete` contradicts the statuses"
    if panel_findings(rows.samples, points, lineup.panel) != run.reidentification:
        yield "`reidentification` contradicts the rows' matches"
    if not run.has_earlier_attacks:
        yield from _ladder_contradictions(run, Rows(run.attacked, lineup))
    detected = np.any([rows.required(f"detect.{name}") for name in lineup.detectors], axis=0)
    odd = {("the status", "detections"): detected != rows.has_face}
    for name, point in points.items():
        within = rows.required(f"distance.{name}") <= point.threshold
        odd[f"reid.{name}", "distance"] = within != rows.required(f"reid.{name}")
    for row, (stated, basis) in _where(odd):
        yield f"{stated} of {rows.samples[row].file} contradicts its {basis}"


def _where(flags: Mapping[Key, NDArray[np.bool_]]) -> list[tuple[int, Key]]:
    """Row by row."""
    keys = list(flags)
    places = np.argwhere(np.transpose(list(flags.values()))).tolist() if keys else []
    return [(row, keys[column]) for row, column in places]
