"""The table of the clips' metrics, for a terminal and for a board."""

from collections.abc import Mapping

from bench.results.schema import Metric, Run
from bench.scoring.declared.video import METRICS
from bench.util.table_formats import Table

SHARED_FINDER = (
    "* The method was given its faces by the search that also counts the misses, so a face that "
    "the search can't see is in neither."
)


def _cell(metric: Metric | None) -> str:
    if metric is None or metric.value is None:
        return "n/a"
    value = f"{metric.value:.3f}{'*' if metric.seen else ''}"
    interval = "" if metric.low is None else f" ({metric.low:.3f}-{metric.high:.3f})"
    return (
        value + interval + ("" if metric.matches is None else f", {metric.matches} of {metric.n}")
    )


def video_table(runs: Mapping[str, Run]) -> Table:
    """A row for each metric, and a column for each run. All are of the same clips."""
    keys = list({key: 0 for run in runs.values() for key in run.metrics})
    rows = [
        [
            ", ".join(filter(None, [declared.label, key[len(declared.name) + 1 :]])),
            *(_cell(run.metrics.get(key)) for run in runs.values()),
        ]
        for declared in METRICS
        for key in filter(declared.covers, keys)
    ]
    first = next(iter(runs.values()))
    assert first.clips
    scored = sum(clip.status == "scored" for clip in first.clips.files)
    points = first.reidentification.panel | first.reidentification.extra
    notes = [
        f"Lower is better. {len(first.clips.tracks)} tracks in {scored} of "
        f"{len(first.clips.files)} clips, found by {first.clips.finder}. "
        "Intervals are 95%, by track.",
        "Thresholds, and true-match rates on photos: "
        + "; ".join(
            f"{name} {point.threshold:.3f}, "
            + ("not measured" if point.true_match_rate is None else f"{point.true_match_rate:.3f}")
            for name, point in points.items()
        )
        + ". Over many frames, one of them can match by chance.",
        *([SHARED_FINDER] if any(r.clips and r.clips.shares_finder for r in runs.values()) else []),
    ]
    return Table("Clips", ["Metric", *runs], rows, notes)
