"""The plots of one metric against another, and of gallery searches."""

from collections.abc import Iterator, Sequence

from bench.reporting.attack_tables import attackers
from bench.reporting.cells import ARROWS, declared, heading
from bench.reporting.chart import Chart, Line, Marker, Point
from bench.reporting.curves import Curve
from bench.reporting.eligibility import Runs, has_value, is_control, objections, value_of
from bench.reporting.ranking import attribute_floor, default_axes, pareto_front
from bench.reporting.styles import REFERENCE, Style, nth_style
from bench.results.schema import Metric

MARKS = {"†": "control", "‡": "not ranked", "*": "has seen a model behind an axis"}


def _styles(runs: Runs) -> dict[str, Style]:
    """A method looks the same in all the plots of these runs, whatever their order."""
    names = sorted(runs, key=lambda name: (is_control(runs[name]), name))
    return {name: nth_style(index) for index, name in enumerate(names)}


def _axis(runs: Runs, key: str) -> str:
    """In words, since an arrow turns with its axis."""
    better = declared(runs, key).better
    return heading(runs, key).removesuffix(ARROWS[better]) + f" ({better} is better)" * bool(better)


def _range(metric: Metric) -> Point | None:
    return None if metric.low is None or metric.high is None else (metric.low, metric.high)


def tradeoff_chart(runs: Runs, x: str, y: str, curves: Sequence[Curve] = ()) -> Chart:
    """A line follows each of `curves`, or else the Pareto front."""
    styles, barred, markers, used = _styles(runs), objections(runs), {}, ""
    called = {name: point for curve in curves for name, point in curve.points.items()}
    styles |= {name: styles[min(curve.points)] for curve in curves for name in curve.points}
    for name, run in runs.items():
        across, up = value_of(run, x), value_of(run, y)
        if across is not None and up is not None:
            seen = run.metrics[x].seen or run.metrics[y].seen
            marks = "†" * is_control(run) + "‡" * (name in barred) + "*" * seen
            ranges = (_range(run.metrics[key]) for key in (x, y))
            markers[name] = Marker(
                called.get(name, name) + marks, (across, up), styles[name], *ranges
            )
            used += marks
    lines = [
        Line(c.label, [markers[n].at for n in c.points if n in markers], styles[min(c.points)])
        for c in curves
    ] or [Line("Pareto front", [markers[n].at for n in pareto_front(runs, x, y)], REFERENCE)]
    notes = [
        *["Bars are 95% intervals."] * any(m.x_range or m.y_range for m in markers.values()),
        "; ".join(f"{mark} {meaning}" for mark, meaning in MARKS.items() if mark in used),
    ]
    lines = [line for line in lines if len(set(line.points)) > (0 if curves else 1)]
    labels = _axis(runs, x), _axis(runs, y)
    floor = attribute_floor(runs) if x == "privacy" else None
    verticals = [] if floor is None else [("Predicted attributes alone", floor)]
    return Chart(*labels, list(markers.values()), lines, list(filter(None, notes)), verticals)


def tradeoff_charts(runs: Runs) -> dict[str, Chart]:
    """By the stems of their files."""
    axes = {"privacy": default_axes(runs)} if has_value(runs, "score") else {}
    axes |= {key: ("sid", key) for key in ("utility", "utility_no_angles")}
    return {stem: tradeoff_chart(runs, *each) for stem, each in axes.items()}


def cmc_charts(runs: Runs) -> Iterator[tuple[str, Chart]]:
    """By attacker."""
    styles = _styles(runs)
    for attacker in attackers(runs):
        found = {
            name: run.galleries[attacker] for name, run in runs.items() if attacker in run.galleries
        }
        if found:
            clean = list(enumerate(next(iter(found.values())).clean_cmc, start=1))
            lines = [
                Line(name + "†" * is_control(runs[name]), [*enumerate(each.cmc, 1)], styles[name])
                for name, each in found.items()
            ]
            lines.append(Line("Unprotected", clean, REFERENCE))
            notes = [f"† {MARKS['†']}"] * any(is_control(runs[name]) for name in found)
            labels = f"Nearest photos tried, by {attacker}", "Share found, CMC (lower is better)"
            yield attacker, Chart(*labels, (), [line for line in lines if line.points], notes)
