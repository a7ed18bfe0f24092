"""What `--verbose` and `--group-by` add to a run's summary."""

from collections.abc import Iterator

from tabulate import tabulate

from bench.attacks.registry import ATTACKS
from bench.reporting import tables
from bench.reporting.attack_tables import attacks
from bench.reporting.cells import SEEN, cell, number
from bench.reporting.eligibility import value_of
from bench.reporting.tables import QUALITY
from bench.results.schema import Metric, Run
from bench.scoring.aggregation import undefined
from bench.scoring.declared.attribute_shift import read_distributions
from bench.scoring.threats import BITS, TMR
from bench.util.table_formats import Table, one_line
from metrics.summary import ANGLES

WIDEST = 12  # columns
IMPOSTORS = ("stranger_outputs", "strangers")
NO_CLASSIFIER = undefined("impostors need a model for the role demographics")
UNMEASURED = "`bench validate` has not measured this attacker's true-match rate here"


def _deviations(metrics: dict[str, Metric]) -> Iterator[str]:
    said = [
        f"{kind.capitalize()}: "
        + ", ".join(f"{a} {number(metrics[f'{kind}.{a}_deg'].value, 1)}" for a in angles)
        for kind, angles in ANGLES.items()
        if metrics[kind].value is not None
    ]
    if said:
        yield f"Mean deviation in degrees. {'. '.join(said)}."


def _attribute_summary(run: Run) -> Iterator[str]:
    agreements = [
        f"{name.partition('.')[2].replace('_', ' ')} {m.matches}"
        for name, m in run.metrics.items()
        if name.startswith("agreement.") and m.value is not None
    ]
    if agreements:
        yield f"Predictions that agree, of {len(run.counted)}: {', '.join(agreements)}."
    shifts = {
        name: m
        for name, m in run.metrics.items()
        if name.startswith("wasserstein.") and m.value is not None
    }
    if shifts:
        name, largest = max(shifts.items(), key=lambda item: item[1].value or 0)
        shift = f"{name.partition('.')[2]}, {number(largest.value)} ({largest.band})"
        yield f"Largest attribute shift: {shift if largest.value else 'none'}."


def _share(metric: Metric) -> str:
    if metric.value is None:
        return "n/a"
    return f"{metric.value:.3f}{'*' * metric.seen}\n{number(metric.low)}-{number(metric.high)}"


def _attacks(run: Run) -> list[str]:
    """Each rate beside its threshold, its attacker's TMR, and what impostors give."""
    found, rows, reasons = run.reidentification, [], []
    consensus = [f"consensus{k}" for k in found.consensus_matches]
    for name in (*found.panel, *consensus, *found.extra):
        every, detected = run.metrics[f"reid.{name}"], run.metrics[f"reid_detected.{name}"]
        reasons.append(every.reason)
        if every.value is None:
            continue
        rows.append([name, f"{detected.matches or 0} of {detected.n}", _share(every)])
        if point := found.panel.get(name) or found.extra.get(name):
            others = [run.metrics.get(f"{k}.{name}", NO_CLASSIFIER) for k in IMPOSTORS]
            rows[-1] += [
                *map(_share, others),
                number(point.threshold) + "\nEuclidean" * (point.distance == "euclidean"),
                number(point.true_match_rate),
            ]
            reasons += [each.reason for each in others]
            reasons += [UNMEASURED] * (point.true_match_rate is None)
    header = [
        "Attacker", "Of outputs\nwith a face", "ReID", "Impostors'\noutputs", "Impostors'\nphotos",
        "Threshold", "True-match\nrate",
    ]  # fmt: skip
    exclusive = [f"{' + '.join(each.attackers)}: {each.matches}" for each in found.combinations]
    compared = run.metrics.get(f"strangers.{next(iter(found.panel))}", NO_CLASSIFIER).n
    strangers = (
        f"Impostors: other people of a source's gender, age group and ethnicity; {compared} "
        "sources have one.\nReID above the rate of their outputs is leakage, and not resemblance."
    )
    return [
        tabulate(rows, header, disable_numparse=True),
        "",
        *[strangers] * bool(compared),
        *(
            f"{name} came without a threshold: it was set on {each.threshold_from}."
            for name, each in found.extra.items()
            if each.threshold_from
        ),
        "Lower is better. An attacker with a low true-match rate makes any method look private.",
        f"Matched by exactly: {'; '.join(exclusive) or 'none'}.",
        *(f"n/a: {why}." for why in dict.fromkeys(reasons) if why),
    ]


def _quality(run: Run) -> list[str]:
    found = {title: run.metrics[name] for name, title in QUALITY.items() if name in run.metrics}
    said = [f"{title} {number(m.value)}" for title, m in found.items() if m.value is not None]
    return [f"Image quality: {'; '.join(said)}."] * bool(said)


def _turned(table: Table) -> str:
    """On its side where need be, to fit a terminal."""
    header, *rows = zip(table.header, *table.rows, strict=True)
    if len(header) > WIDEST:
        header, rows = tuple(table.header), [tuple(row) for row in table.rows]
    stacked = [[one_line(each).replace(" (0", "\n(0") for each in row] for row in rows]
    titles = [one_line(each).replace(", ", ",\n") for each in ("", *header[1:])]
    grid = tabulate(stacked, titles, disable_numparse=True)
    return "\n".join([one_line(table.title), grid, *(n for n in table.notes if n != SEEN)])


def _lineups(run: Run) -> Iterator[str]:
    if not (ladder := run.ladder) or run.has_earlier_attacks:
        return
    rows = [
        [
            name,
            cell(run.metrics[f"risk.{name}"]),
            number(value_of(run, f"risk_distinctive.{name}")),
            *(number(value_of(run, f"risk.{name}.{each}")) for each in ladder.recognisers),
        ]
        for name in ladder.attacks
    ]
    alone = (name.replace("-", "-\n", 1) for name in ladder.recognisers)
    header = ["ATTACK", "risk.ATTACK", "Distinctive\ntenth", *alone]
    curve = ", ".join(f"{n:,}: {number(risk)}" for n, risk in ladder.learning_curve.items())
    untried = (key for key in (f"risk.{name}" for name in ATTACKS) if value_of(run, key) is None)
    yield "\n".join([
        tabulate(rows, header, disable_numparse=True),
        "; ".join(f"{key} {cell(run.metrics[key])}" for key in (BITS, TMR)) + ".",
        f"informed without reversal, by the people that it learns from: {curve}.",
        *(f"{key} is n/a: {run.metrics[key].reason}." for key in untried),
    ])  # fmt: skip


def blocks(run: Run) -> Iterator[str]:
    yield from _lineups(run)
    same = [f"{run.counts.unchanged} of the outputs are their source, unchanged."]
    said = [*_attribute_summary(run), *_deviations(run.metrics), *_quality(run)]
    yield "\n".join(same * bool(run.counts.unchanged) + said)
    yield "\n".join(_attacks(run))
    runs = {run.method.name: run}
    # Of the panel, the one that finds the most will do.
    panel = [name for name in run.reidentification.panel if name in run.galleries]
    best = sorted(panel, key=lambda name: -(value_of(run, f"rank1.{name}") or 0))[:1]
    searches = attacks(runs, [*best, *run.reidentification.extra])
    yield from map(_turned, (*searches, *tables.other_metrics(runs)))


def groups(run: Run) -> Iterator[str]:
    yield from map(_turned, tables.groups({run.method.name: run}))
    if run.groups and run.counted and not run.only and (found := read_distributions(run.folder)):
        yield from (table.text() for table in found.tables())
