"""The figures that a run's rows determine. Runs, groups, boards and the gate all use these."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict

import numpy as np

import metrics
from bench.results.metric_names import GUESSES, QUALITY, Lineup, is_attack, is_share
from bench.results.schema import Metric, Sample
from metrics.summary import ANGLES, mean

CONSENSUS_SIZES = (2, 3)
Column = dict[str, float]
"""By file, for the images that have a value."""


def undefined(reason: str) -> Metric:
    return Metric(value=None, low=None, high=None, n=0, reason=reason)


def comparisons(samples: Sequence[Sample], detectors: Sequence[str]) -> metrics.Comparisons:
    def column(name: str) -> list[float]:
        return [sample.figures[name] for sample in samples]

    pose, gaze = (
        np.column_stack([column(f"{kind}.{angle}_deg") for angle in ANGLES[kind]])
        for kind in ("pose", "gaze")
    )
    return metrics.Comparisons(
        sid=column("sid"),
        detected={name: column(f"detect.{name}") for name in detectors},
        same_emotion=column("emotion"),
        same_gender=column("gender"),
        pose_deviation_deg=pose,
        gaze_deviation_deg=gaze,
    )


def matches(samples: Sequence[Sample], names: Sequence[str]) -> dict[str, list[float]]:
    return {name: [each.figures[f"reid.{name}"] for each in samples] for name in names}


def mean_columns(samples: Sequence[Sample], lineup: Lineup) -> dict[str, Column]:
    """Each figure beyond FLUID's that is a mean over images."""
    columns = {f"agreement.{k}": {s.file: s.figures[k] for s in samples} for k in GUESSES}
    # Over all pairs; and as the template paper's section 6.3.1, over those with two faces.
    with_face = [sample for sample in samples if sample.status == "scored"]
    for kind, pairs in (("reid", samples), ("reid_detected", with_face)):
        findings = matches(pairs, lineup.attackers) | {
            f"consensus{k}": metrics.consensus(matches(pairs, lineup.panel), k).tolist()
            for k in CONSENSUS_SIZES
            if k <= len(lineup.panel)
        }
        for name, found in findings.items():
            columns[f"{kind}.{name}"] = {
                s.file: float(v) for s, v in zip(pairs, found, strict=True)
            }
    for sample in samples:
        for name, value in sample.figures.items():
            if name in QUALITY or is_attack(name):
                columns.setdefault(name, {})[sample.file] = value
    return columns


def from_rows(samples: Sequence[Sample], lineup: Lineup) -> Iterator[tuple[str, Metric]]:
    """From the samples that are in the figures."""
    people = {sample.file: sample.person for sample in samples}
    summary = metrics.summarise(comparisons(samples, lineup.detectors), list(people.values()))
    for name, estimate in summary.items():
        yield name, Metric(**asdict(estimate))
    for name, column in mean_columns(samples, lineup).items():
        if samples and not column:
            yield name, undefined("no output has a face")
            continue
        values = list(column.values())
        estimate = mean(values, [people[file] for file in column], is_share=is_share(name))
        counted = name.startswith(("agreement.", "reid"))
        yield name, Metric(**asdict(estimate), matches=round(sum(values)) if counted else None)
    for k in (k for k in CONSENSUS_SIZES if k > len(lineup.panel)):
        reason = f"a consensus of {k} needs {k} recognisers, and the panel has {len(lineup.panel)}"
        for kind in ("reid", "reid_detected"):
            yield f"{kind}.consensus{k}", undefined(reason)


def marked(figures: Mapping[str, Metric], lineup: Lineup, seen: Sequence[str]) -> dict[str, Metric]:
    return {
        name: metric.model_copy(update={"seen": not lineup.behind(name).isdisjoint(seen)})
        for name, metric in figures.items()
    }
