"""Privacy against utility: the Pareto front, and the plots of it and of gallery searches."""

from collections.abc import Iterator

from bench.reporting.svg import Line, Marker, Point, chart
from bench.reporting.tables import Runs, attackers
from bench.results.schema import Metric

PRIVACY = "Privacy: SID"
UTILITIES = {
    "utility": "Utility: detectability and all four attributes",
    "utility_no_angles": "Utility, no angles: detectability, emotion, gender",
}


def _points(runs: Runs, utility: str) -> dict[str, Point]:
    values = {
        name: (run.metrics["sid"].value, run.metrics[utility].value) for name, run in runs.items()
    }
    return {name: (x, y) for name, (x, y) in values.items() if x is not None and y is not None}


def pareto_front(runs: Runs, utility: str = "utility") -> list[str]:
    """By rising SID. A run whose SID is seen takes no part."""
    points = {k: p for k, p in _points(runs, utility).items() if not runs[k].metrics["sid"].seen}
    return [
        name
        for name, own in sorted(points.items(), key=lambda item: item[1])
        if not any(p != own and p[0] >= own[0] and p[1] >= own[1] for p in points.values())
    ]


def _range(metric: Metric) -> Point | None:
    return None if metric.low is None or metric.high is None else (metric.low, metric.high)


def tradeoff_chart(runs: Runs, utility: str = "utility", as_curve: bool = False) -> str:
    """`as_curve` joins the runs in their order, and not along the front."""
    points, front = _points(runs, utility), pareto_front(runs, utility)
    markers = [
        Marker(
            name + " (SID seen)" * runs[name].metrics["sid"].seen,
            point,
            _range(runs[name].metrics["sid"]),
            _range(runs[name].metrics[utility]),
            colour=0 if as_curve or name in front else -1,
        )
        for name, point in points.items()
    ]
    line = (
        Line("", list(points.values()))
        if as_curve
        else Line("The Pareto front", [points[name] for name in front], dashed=True)
    )
    return chart(PRIVACY, UTILITIES[utility], markers, [line] * (len(line.points) > 1))


def cmc_charts(runs: Runs) -> Iterator[tuple[str, str]]:
    """By attacker."""
    for attacker in attackers(runs):
        found = {
            name: run.galleries[attacker] for name, run in runs.items() if attacker in run.galleries
        }
        if found:
            lines = [
                Line(name, list(enumerate(each.cmc, start=1)), colour)
                for colour, (name, each) in enumerate(found.items())
            ]
            clean = list(enumerate(next(iter(found.values())).clean_cmc, start=1))
            lines.append(Line("Unprotected", clean, -1, dashed=True))
            yield (
                attacker,
                chart(f"Nearest photos tried, by {attacker}", "Share found (CMC)", (), lines),
            )
