"""From the rows of a run to the `metrics` of its result."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, fields

import numpy as np

import metrics
from bench.observe import Observer, Row
from bench.result import IN_THE_FIGURES, Metric, Sample
from bench.scoring import GUESSES
from facemodels.labels import ATTRIBUTES
from metrics.distributions import band
from metrics.summary import ANGLES, NOTHING_SCORED

SHIFTS = [each.name for each in fields(metrics.Shift)]
NO_INTERVAL = "a distance between two distributions is given without an interval"


def aggregate(
    samples: Sequence[Sample],
    attribute_scores: Sequence[tuple[Row, Row]],
    observer: Observer,
    seen: Sequence[str],
) -> dict[str, Metric]:
    counted = [sample for sample in samples if sample.status in IN_THE_FIGURES]
    figures = dict(_of_pairs(counted, observer.detector_names)) | dict(_shifts(attribute_scores))
    return {
        name: metric.model_copy(
            update={"seen": not _models_behind(name, observer).isdisjoint(seen)}
        )
        for name, metric in figures.items()
    }


def _of_pairs(samples: Sequence[Sample], detectors: Sequence[str]) -> Iterator[tuple[str, Metric]]:
    def column(name: str) -> list[float]:
        return [sample.figures[name] for sample in samples]

    pose, gaze = (
        np.column_stack([column(f"{kind}.{angle}_deg") for angle in ANGLES[kind]])
        for kind in ("pose", "gaze")
    )
    agreements = {f"agreement.{guess}": column(guess) for guess in GUESSES}
    comparisons = metrics.Comparisons(
        sid=column("sid"),
        detected={name: column(f"detect.{name}") for name in detectors},
        same_emotion=column("emotion"),
        same_gender=column("gender"),
        pose_deviation_deg=pose,
        gaze_deviation_deg=gaze,
        other_rates=agreements,
    )
    people = [sample.person for sample in samples]
    for name, estimate in metrics.summarise(comparisons, people).items():
        matches = round(sum(agreements[name])) if name in agreements else None
        yield name, Metric(**asdict(estimate), matches=matches)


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
