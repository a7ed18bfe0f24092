"""What a finished run prints: one screen, and the details on request."""

from collections.abc import Iterator
from textwrap import fill

from tabulate import tabulate

from bench.reporting import details
from bench.reporting.cells import SEEN, cell, number
from bench.reporting.chosen import listing
from bench.reporting.eligibility import value_of
from bench.reporting.tables import HEADLINE, ON_REQUEST, TABLE_1
from bench.reporting.tasks import task_listing, task_notes
from bench.reporting.video import video_table
from bench.results.attacks import AttackerRecord
from bench.results.clips import ClipRecord
from bench.results.schema import Metric, Run, Sample
from bench.scoring.threats import ATTRIBUTES, CONTEXT, SOURCE, UNCHANGED
from bench.scoring.verdict import percent, verdict
from bench.util.table_formats import one_line

LISTED_IMAGES = 10
LINE_LENGTH = 100
THREATS = {
    "risk": ("The person", "other photos; sees the face"),
    SOURCE: ("The photo", "the source; sees the whole output"),
    CONTEXT: ("The surroundings", "other photos; sees all but the face"),
}


def _wrapped(text: str) -> str:
    return fill(one_line(text), LINE_LENGTH, break_on_hyphens=False)


def _share(metric: Metric) -> str:
    return percent(metric.value) + "*" * (metric.seen and metric.value is not None)


def _threats(run: Run) -> Iterator[str]:
    if not run.ladder or run.has_earlier_attacks:
        return
    rows = []
    for key, words in THREATS.items():
        found = run.metrics[key]
        known = f"{percent(found.low)}-{percent(found.high)}" if found.low is not None else ""
        rows.append(
            [*words, key, _share(found), "needs --labels" if found.value is None else known]
        )
    header = ["Threat", "The attacker holds", "Key", "Picked", "95% interval"]
    attacks = (f"{name} {_share(run.metrics[f'risk.{name}'])}" for name in run.ladder.attacks)
    rest = (f"{key} {_share(run.metrics[key])}" for key in (UNCHANGED, ATTRIBUTES))
    yield "\n".join([
        tabulate(rows, header, "plain", disable_numparse=True),
        _wrapped(f"By attack: {', '.join(attacks)}. Beside them: {', '.join(rest)}."),
    ])  # fmt: skip


def _headline(run: Run) -> Iterator[str]:
    if scores := {key: run.metrics[key] for key in HEADLINE if value_of(run, key) is not None}:
        ends = (
            "" if m.low is None else f"{m.low:.2f}-{number(m.high, 2)}" for m in scores.values()
        )
        rows = [["", *(number(m.value) + "*" * m.seen for m in scores.values())], ["95%", *ends]]
        header = ["", *(key + " (upper bound)" * (key == "privacy") for key in scores)]
        yield tabulate(rows, header, "plain", disable_numparse=True, stralign="right")


def _papers_row(run: Run) -> str:
    scores = [run.metrics[key] for key in TABLE_1]
    rows = [
        [run.method.name, *(number(each.value) + "*" * each.seen for each in scores)],
        ["  95% from", *(number(each.low) for each in scores)],
        ["  95% to", *(number(each.high) for each in scores)],
    ]
    return tabulate(
        rows,
        ["Method", *TABLE_1.values()],
        disable_numparse=True,
        preserve_whitespace=True,
        colalign=["left", *["right"] * len(scores)],
    )


def _strength(name: str, point: AttackerRecord) -> str:
    """A weak attacker's rate makes any method look private."""
    rate = point.true_match_rate
    said = details.UNMEASURED if rate is None else f"its true-match rate is {number(rate)}"
    return f"{name} matches at {number(point.threshold)}; {said}."


def _asked_for(run: Run) -> Iterator[str]:
    """What the user's own options added."""
    keys = [*run.plugin_metrics, *(f"reid.{name}" for name in run.reidentification.extra)]
    keys += [key for key in ON_REQUEST if key in run.metrics]
    if said := [f"{key} {cell(run.metrics[key])}" for key in keys]:
        yield _wrapped(f"{'; '.join(said)}.")
    yield from (_strength(*each) for each in run.reidentification.extra.items())
    yield from (*task_listing(run), *task_notes(run))


def _counts(run: Run) -> Iterator[str]:
    counts = run.counts.model_dump(exclude={"total", "unchanged"})
    said = ", ".join(f"{n} {status}" for status, n in counts.items() if n)
    images = f"{len(run.counted)} of {run.counts.total} images of {run.dataset.name}"
    yield one_line(f"{'' if run.only else 'Higher is better. '}Metrics over {images}: {said}.")
    if (faces := run.other_faces) and faces.found:
        yield (
            f"The metrics cover one face in each photo. {faces.untouched} of {faces.found} other "
            "faces are untouched, or nearly."
        )
    keys = run.leading_keys() if run.only else TABLE_1
    for why in dict.fromkeys(run.metrics[key].reason for key in keys):
        yield from [f"n/a: {why}."] * bool(why)


def _caveats(run: Run, verbose: bool) -> Iterator[str]:
    shown = run.metrics if verbose or run.only else (*HEADLINE, *TABLE_1, *THREATS)
    if any(run.metrics[key].seen for key in shown if key in run.metrics):
        yield SEEN
    for trust, meaning in (
        ("unverified", "Unverified weights, whose hash is not known"),
        ("mismatched", "NOT THE PUBLISHERS' WEIGHTS, since they contradict a pinned hash"),
    ):
        if names := [name for name, each in run.weights.items() if each.trust == trust]:
            yield f"{meaning}: {', '.join(names)}."


def _chosen_summary(run: Run, verbose: bool) -> str:
    keys = list(run.metrics) if verbose else run.leading_keys()
    header = ["Key", "Value (95% interval)", "Of", "Better"]
    points = run.reidentification.panel | run.reidentification.extra
    thresholds = [
        _strength(name, each)
        for name, each in points.items()
        if any("reid" in key or key.endswith(f".{name}") for key in keys if "pairs." not in key)
    ]
    blocks = [
        _wrapped(verdict(run)),
        tabulate(listing(run, keys), header, disable_numparse=True),
        "\n".join([*thresholds, *task_notes(run), *_counts(run)]),
        *details.groups(run),
    ]
    closing = f"Suite {run.suite.name}. With --only, a run earns no rank.\nSaved in {run.folder}"
    return "\n".join(["\n\n".join(blocks), *_caveats(run, verbose), closing])


def run_summary(run: Run, verbose: bool = False) -> str:
    if run.only:
        return _chosen_summary(run, verbose)
    clips = [video_table({run.method.name: run}).text()] if run.clips else []
    if clips and not run.samples:
        return f"{clips[0]}\n\nSaved in {run.folder}"
    more = "" if verbose else " --verbose prints every metric."
    blocks = [
        _wrapped(verdict(run)),
        *_threats(run),
        *_headline(run),
        _papers_row(run),
        "\n".join([*_counts(run), *_asked_for(run)]),
        *clips,
        *(details.blocks(run) if verbose and run.counted else ()),
        *details.groups(run),
    ]
    closing = [f"Suite {run.suite.name}, protocol {run.protocol}.{more}", f"Saved in {run.folder}"]
    return "\n".join(["\n\n".join(blocks), *_caveats(run, verbose), *closing])


def problems(run: Run) -> str:
    """The images that are in no metric, what that means for the run, and the warnings."""
    listed: list[Sample | ClipRecord] = [*run.samples, *(run.clips.files if run.clips else ())]
    lines = [one_line(f"{s.file}: {s.status} ({s.reason})") for s in listed if s.reason is not None]
    if len(lines) > LISTED_IMAGES:
        lines[LISTED_IMAGES:] = [f"... and {len(lines) - LISTED_IMAGES} more in samples.csv"]
    if not run.complete:
        lines.append("The run is incomplete: its metrics lack these images.")
    lines += [f"Warning, for {n} of the images: {text}." for text, n in run.warnings.items()]
    return "\n".join(lines)
