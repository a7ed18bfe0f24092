"""From the rows of a run to the `metrics` of its result."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, fields
from itertools import chain

import numpy as np

import metrics
from bench import attacks
from bench.observe import Observation, Observer, Row
from bench.result import Metric, Sample
from bench.scoring import GUESSES
from facemodels.labels import ATTRIBUTES
from metrics.distributions import band
from metrics.summary import ANGLES, NOTHING_SCORED

SHIFTS = [each.name for each in fields(metrics.Shift)]
NO_INTERVAL = "a distance between two distributions is given without an interval"


def aggregate(
    samples: Sequence[Sample],
    observed: Sequence[tuple[Observation, Observation]],
    observer: Observer,
    seen: Sequence[str],
) -> dict[str, Metric]:
    """From the samples that are in the figures, and what was observed of each."""
    figures = chain(
        _of_pairs(samples, observer.detector_names),
        attacks.rates(samples, observer),
        attacks.stranger_rates(samples, observed, observer),
        _shifts([(old["attributes"], new["attributes"]) for old, new in observed]),
    )
    return {
        name: metric.model_copy(
            update={"seen": not _models_behind(name, observer).isdisjoint(seen)}
        )
        for name, metric in figures
    }


def _of_pairs(samples: Sequence[Sample], detectors: Sequence[str]) -> Iterator[tuple[str, Metric]]:
    def column(name: str) -> list[float]:
        return [sample.figures[name] for sample in samples]

    pose, gaze = (
        np.column_stack([column(f"{kind}.{angle}_deg") for angle in ANGLES[kind]])
        for kind in ("pose", "gaze")
    )
    comparisons = metrics.Comparisons(
        sid=column("sid"),
        detected={name: column(f"detect.{name}") for name in detectors},
        same_emotion=column("emotion"),
        same_gender=column("gender"),
        pose_deviation_deg=pose,
        gaze_deviation_deg=gaze,
    )
    people = [sample.person for sample in samples]
    for name, estimate in metrics.summarise(comparisons, people).items():
        yield name, Metric(**asdict(estimate))
    for guess in GUESSES:
        yield f"agreement.{guess}", attacks.counted_rate(column(guess), samples)


def _shifts(pairs: Sequence[tuple[Row, Row]]) -> Iterator[tuple[str, Metric]]:
    before, after = np.reshape(pairs, (len(pairs), 2, len(ATTRIBUTES))).transpose(1, 2, 0)
    for attribute, source, output in zip(ATTRIBUTES, before, after, strict=True):
        shift = asdict(metrics.distribution_shift(source, output)) if pairs else {}
        for measure in SHIFTS:
            value = shift.get(measure)
            metric = Metric(
                value=value,
                low=None,
                high=None,
                n=len(pairs),
                reason=NO_INTERVAL if pairs else NOTHING_SCORED,
                band=None if value is None else band(measure, value),
            )
            yield f"{measure}.{attribute}", metric


def _models_behind(metric: str, observer: Observer) -> set[str]:
    kind, _, detail = metric.partition(".")
    if kind == "detect":
        return {detail} if detail else set(observer.detector_names)
    if kind in ("reid", "reid_detected", "strangers", "stranger_outputs"):
        return {detail} if detail in observer.attackers else set(observer.panel)
    if kind == "agreement":
        return _models_behind(detail, observer)
    parts = {
        "hm_attr": ("emotion", "gender", "pose", "gaze"),
        "overall": ("sid", "detect", "hm_attr"),
    }
    if kind in parts:
        return set().union(*(_models_behind(part, observer) for part in parts[kind]))
    role = (
        "attributes" if kind in SHIFTS else kind if kind in observer.judge_names else "demographics"
    )
    return {observer.judge_names[role]}
