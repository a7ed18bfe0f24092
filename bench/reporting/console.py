"""What a finished run prints."""

from collections.abc import Iterator, Mapping
from textwrap import fill

from tabulate import tabulate

from bench.reporting import tables
from bench.reporting.eligibility import value_of
from bench.reporting.tables import HEADLINE, QUALITY, SEEN, TABLE_1, number
from bench.reporting.verdict import percent, strongest, verdict
from bench.reporting.video import video_table
from bench.results.clips import ClipRecord
from bench.results.schema import Metric, Run, Sample
from bench.scoring.aggregation import undefined
from bench.scoring.declared.attribute_shift import read_distributions
from bench.scoring.registry import BUILT_IN
from bench.util.table_formats import one_line
from metrics.summary import ANGLES

LISTED_IMAGES = 10
WIDEST = 12  # columns
LINE_LENGTH = 100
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
    if shifts := {name: m for name, m in run.metrics.items() if name.startswith("wasserstein.")}:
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


def _further_tables(run: Run) -> Iterator[str]:
    """Turned on their side where need be, to fit a terminal."""
    runs = {run.method.name: run}
    # Of the panel, the one that finds the most will do.
    panel = [name for name in run.reidentification.panel if name in run.galleries]
    best = sorted(panel, key=lambda name: -(value_of(run, f"rank1.{name}") or 0))[:1]
    searches = tables.attacks(runs, [*best, *run.reidentification.extra])
    for table in (*searches, *tables.other_metrics(runs), *tables.groups(runs)):
        header, *rows = zip(table.header, *table.rows, strict=True)
        if len(header) > WIDEST:
            header, rows = tuple(table.header), [tuple(row) for row in table.rows]
        stacked = [[one_line(each).replace(" (0", "\n(0") for each in row] for row in rows]
        titles = [one_line(each).replace(", ", ",\n") for each in ("", *header[1:])]
        grid = tabulate(stacked, titles, disable_numparse=True)
        yield "\n".join([one_line(table.title), grid, *(n for n in table.notes if n != SEEN)])
    if run.groups and (found := read_distributions(run.folder)):
        yield from (table.text() for table in found.tables())


def run_summary(run: Run) -> str:
    if not run.clips:
        return _photo_summary(run)
    clips = video_table({run.method.name: run}).text()
    return _photo_summary(run, clips) if run.samples else f"{clips}\n\nSaved in {run.folder}"


def _score_table(run: Run, titles: Mapping[str, str]) -> str:
    scores = [run.metrics[name] for name in titles]
    rows = [
        [run.method.name, *(number(each.value) + "*" * each.seen for each in scores)],
        ["  95% from", *(number(each.low) for each in scores)],
        ["  95% to", *(number(each.high) for each in scores)],
    ]
    return tabulate(
        rows,
        ["Method", *titles.values()],
        disable_numparse=True,
        preserve_whitespace=True,
        colalign=["left", *["right"] * len(titles)],
    )


def _ladder(run: Run) -> Iterator[str]:
    """A line for each attack, with the recogniser that names the most."""
    if not run.ladder:
        return
    rows = []
    for attack in run.ladder.attacks:
        if key := strongest(run, "risk", attack):
            risk = run.metrics[f"risk.{attack}"]
            interval = f" ({percent(risk.low)}-{percent(risk.high)})" * (risk.low is not None)
            rows.append([
                attack,
                percent(risk.value) + "*" * risk.seen + interval,
                percent(value_of(run, f"clean_{key}")),
                percent(value_of(run, f"risk_distinctive.{attack}")),
                key.split(".", 2)[2],
            ])  # fmt: skip
    header = ["Attack", "Named", "Unprotected", "Distinctive tenth", "Best recogniser"]
    yield tabulate(rows, header, disable_numparse=True)


def _opening(run: Run) -> list[str]:
    said = (fill(one_line(each), LINE_LENGTH, break_on_hyphens=False) for each in verdict(run))
    titles = {key: BUILT_IN[key].label for key in HEADLINE if value_of(run, key) is not None}
    return ["\n".join(said), *([_score_table(run, titles)] if titles else []), *_ladder(run)]


def _photo_summary(run: Run, clips: str = "") -> str:
    scores = [run.metrics[name] for name in TABLE_1]
    counts = run.counts.model_dump(exclude={"total", "unchanged"})
    lines = [
        *(f"{block}\n" for block in (*_opening(run), clips) if block),
        _score_table(run, TABLE_1),
        "",
        f"Higher is better. Metrics over {len(run.counted)} of {run.counts.total} images of "
        f"{run.dataset.name}: "
        + ", ".join(f"{n} {status}" for status, n in counts.items() if n)
        + ".",
    ]
    if run.counts.unchanged:
        lines.append(f"{run.counts.unchanged} of the outputs are their source, unchanged.")
    if (faces := run.other_faces) and faces.found:
        lines.append(
            f"The metrics cover one face in each photo. {faces.untouched} of {faces.found} other "
            "faces are untouched, or nearly."
        )
    if run.counted:
        lines += [*_attribute_summary(run), *_deviations(run.metrics), *_quality(run)]
    lines += [f"n/a: {why}." for why in dict.fromkeys(each.reason for each in scores) if why]
    if run.counted:
        lines += ["", *_attacks(run), "", *(f"{table}\n" for table in _further_tables(run))]
    if any(each.seen for each in run.metrics.values()):
        lines.append(SEEN)
    for trust, meaning in (
        ("unverified", "Unverified weights, whose hash is not known"),
        ("mismatched", "NOT THE PUBLISHERS' WEIGHTS, since they contradict a pinned hash"),
    ):
        if names := [name for name, each in run.weights.items() if each.trust == trust]:
            lines.append(f"{meaning}: {', '.join(names)}.")
    lines.append(f"Suite {run.suite.name}, protocol {run.protocol}. Saved in {run.folder}")
    return "\n".join(lines)


def problems(run: Run) -> str:
    """The images that are in no metric, what that means for the run, and the warnings."""
    listed: list[Sample | ClipRecord] = [*run.samples, *(run.clips.files if run.clips else ())]
    lines = [one_line(f"{s.file}: {s.status} ({s.reason})") for s in listed if s.reason is not None]
    if len(lines) > LISTED_IMAGES:
        lines[LISTED_IMAGES:] = [f"... and {len(lines) - LISTED_IMAGES} more in samples.csv"]
    if not run.complete:
        lines.append("The run is incomplete: these images are in none of the metrics.")
    lines += [f"Warning, for {n} of the images: {text}." for text, n in run.warnings.items()]
    return "\n".join(lines)
