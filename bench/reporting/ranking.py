"""Ranks, with ties where the images can't tell two methods apart, and the table of them."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from math import isnan

from bench.reporting.cells import declared
from bench.reporting.chosen import chosen_keys
from bench.reporting.eligibility import Runs, caveat_of, has_value, is_control, objections, value_of
from bench.reporting.tables import headline_table, score_table
from bench.results.schema import Run
from bench.scoring.paired_runs import paired, unpaired
from bench.scoring.threats import ATTRIBUTES, CHANCE
from bench.util.table_formats import Table
from metrics.privacy import advantage

UNRANKED = "unranked"
TIES = (
    "A rank is 1 plus the number of entries that are clearly better, by the 95% interval of the "
    "paired difference. = marks a shared rank."
)
LEAST_PRIVACY = 0.1
LAST = f"Entries with a privacy under {LEAST_PRIVACY} hide hardly anyone, and share the last rank."
CONTROLS = "A control is no method: it is there to show whether the metrics can be fooled."


def ranked_by(runs: Runs) -> str:
    """A result of release 0.1.0 has no score, and neither has one of a single person."""
    return "score" if has_value(runs, "score") else "overall"


def default_axes(runs: Runs) -> tuple[str, str]:
    if len(chosen := chosen_keys(runs)) > 1:
        return chosen[0], chosen[1]
    return ("privacy", "utility_graded") if has_value(runs, "score") else ("sid", "utility")


def attribute_floor(runs: Runs) -> float | None:
    """The privacy that `risk.attributes` amounts to: the most for a method that keeps them."""
    for run in runs.values():
        risk, chance = value_of(run, ATTRIBUTES), value_of(run, CHANCE)
        if risk is not None and chance is not None:
            keys = (key for key in run.metrics if key.startswith("clean_risk."))
            clean = max((value_of(run, key) or 0 for key in keys if key.count(".") == 1), default=0)
            if not isnan(gain := float(advantage(risk, clean, chance))):
                return 1 - gain
    return None


def _floor_note(runs: Runs) -> list[str]:
    if (floor := attribute_floor(runs)) is None:
        return []
    return [
        f"Predicted gender, ethnicity and age alone leave a privacy of {floor:.3f}, the most for a "
        "method that keeps them."
    ]


def best_first(runs: Runs, key: str) -> list[str]:
    return sorted(runs, key=lambda name: (-(value_of(runs[name], key) or 0), name))


def ranks(runs: Mapping[str, Run], key: str) -> dict[str, str]:
    """Best first. A rank is 1 plus the number of ranked runs that are clearly better."""
    barred = objections(runs)
    order = [name for name in best_first(runs, key) if name not in barred]
    last = [name for name in order if key == "score" and _hides_hardly_anyone(runs[name])]
    order = [name for name in order if name not in last]
    places = {
        name: 1 + sum(bool(is_clearly_worse(runs[name], runs[o], key)) for o in order[:above])
        for above, name in enumerate(order)
    } | dict.fromkeys(last, 1 + len(order))
    sharing = Counter(places.values())
    ranked = {
        name: f"{place}{'=' * (sharing[place] > 1)}"
        for name, place in sorted(places.items(), key=lambda item: item[1])
    }
    return ranked | {name: UNRANKED for name in best_first(runs, key) if name in barred}


def _hides_hardly_anyone(run: Run) -> bool:
    """Among those, quality alone would put the untouched photo first."""
    privacy = value_of(run, "privacy")
    return privacy is not None and privacy < LEAST_PRIVACY


def is_clearly_worse(run: Run, other: Run, key: str, sign: int = 1) -> bool | None:
    """By the 95% interval of their difference, if there is one. `sign` is -1 if lower is better."""
    own, theirs = run.metrics[key], other.metrics[key]
    lower, upper = (own, theirs)[::sign]
    if lower.high is not None and upper.low is not None and lower.high < upper.low:
        return True
    change = paired(other, run, [key]).get(key) or unpaired(theirs, own)
    ends = change.bounds(1) if change else None
    return None if ends is None else all(sign * end < 0 for end in ends)


def pareto_front(runs: Runs, x: str, y: str) -> list[str]:
    """Along `x`. An unranked run takes no part, and a metric without a direction has no front."""
    signs = [{"higher": 1, "lower": -1, None: 0}[declared(runs, key).better] for key in (x, y)]
    barred, points = objections(runs), {}
    for name, run in runs.items():
        across, up = value_of(run, x), value_of(run, y)
        if all(signs) and across is not None and up is not None and name not in barred:
            points[name] = (signs[0] * across, signs[1] * up)
    return [
        name
        for name, own in sorted(points.items(), key=lambda item: item[1])
        if not any(p != own and p[0] >= own[0] and p[1] >= own[1] for p in points.values())
    ]


def standings(runs: Mapping[str, Run]) -> tuple[dict[str, Run], list[Table]]:
    """The runs in their order, the table of their ranks, and the papers' scores if those differ."""
    key, axes = ranked_by(runs), default_axes(runs)
    places, front, barred = ranks(runs, key), pareto_front(runs, *axes), objections(runs)
    runs = {name: runs[name] for name in places}
    table = headline_table(runs) if key == "score" else score_table(runs)
    remarks = {
        name: "; ".join(["control"] * is_control(run) + barred.get(name, []))
        for name, run in runs.items()
    }
    after = {
        "Rank, no angles": {} if key == "score" else ranks(runs, "overall_no_angles"),
        "Note": remarks if any(remarks.values()) else {},
        "Pareto": {name: "yes" * (name in front) for name in runs},
    }
    after = {title: column for title, column in after.items() if column}
    x, y = (declared(runs, each).label for each in axes)
    notes = [
        f"Ranked by {declared(runs, key).label}. {TIES}",
        *[LAST] * (key == "score"),
        f"Pareto: no ranked method is ahead in both “{x}” and “{y}”.",
        *_floor_note(runs),
        *[CONTROLS] * any(map(is_control, runs.values())),
        *dict.fromkeys(filter(None, map(caveat_of, runs.values()))),
        *table.notes,
    ]
    rows = [
        [places[row[0]], *row, *(each[row[0]] for each in after.values())] for row in table.rows
    ]
    ranking = replace(table, header=["Rank", *table.header, *after], rows=rows, notes=notes)
    return runs, [ranking, score_table(runs)] if key == "score" else [ranking]
