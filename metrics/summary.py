"""From one comparison for each image to the dataset's metrics, with intervals."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from metrics import fluid, intervals
from metrics.arrays import Floats, finite
from metrics.estimate import Estimate
from metrics.resampling import resampled_means, resampled_together

ANGLES = {"pose": ("pitch", "yaw", "roll"), "gaze": ("pitch", "yaw")}
TAU_DEG = {"pose": fluid.POSE_TAU_DEG, "gaze": fluid.GAZE_TAU_DEG}
NOTHING_SCORED = "no image was scored"
TOO_FEW = f"an interval needs {intervals.FEWEST_GROUPS} different people"
Identities = Sequence[Hashable] | NDArray[np.intp]


@dataclass(frozen=True)
class Comparisons:
    """Sources against their outputs: one entry, or one row, for each image."""

    sid: ArrayLike
    detected: Mapping[str, ArrayLike]
    """For each detector, whether it found the face in the output."""
    same_emotion: ArrayLike
    same_gender: ArrayLike
    pose_deviation_deg: ArrayLike
    """Pitch, yaw and roll."""
    gaze_deviation_deg: ArrayLike
    """Pitch and yaw."""


def summarise(
    comparisons: Comparisons, identities: Identities | None = None, seed: int = 0
) -> dict[str, Estimate]:
    """FLUID's metrics. Images are resampled by identity, and each None is a separate person."""
    columns, rates = image_columns(comparisons)
    count = len(columns["sid"])
    groups = groups_of(identities, count)
    if count == 0:
        return dict.fromkeys(figures_of(columns), Estimate(None, None, None, 0, NOTHING_SCORED))

    totals = intervals.group_totals(np.column_stack(list(columns.values())), groups)
    means = dict(zip(columns, totals.sum(axis=0)[:-1] / count, strict=True))
    values = {name: float(value) for name, value in figures_of(means).items()}
    bounds = _bounds(means, rates, totals, seed)
    return {
        name: Estimate(value, min(value, *bounds[name]), max(value, *bounds[name]), count)
        if name in bounds
        else Estimate(value, None, None, count, TOO_FEW)
        for name, value in values.items()
    }


def rate(
    findings: ArrayLike, identities: Sequence[Hashable] | None = None, seed: int = 0
) -> Estimate:
    """The share of true findings, with its interval as in `summarise`."""
    flags = finite("findings", findings)
    if flags.ndim != 1 or not np.isin(flags, (0, 1)).all():
        raise ValueError("findings must be true or false for each image")
    return mean(flags, identities, seed, is_share=True)


def mean(
    values: ArrayLike,
    identities: Sequence[Hashable] | None = None,
    seed: int = 0,
    is_share: bool = False,
) -> Estimate:
    """Shares lie between 0 and 1, and get exact bounds near either."""
    return mean_of_each([(values, identities)], seed, is_share)[0]


def mean_of_each(
    columns: Sequence[tuple[ArrayLike, Identities | None]], seed: int = 0, is_share: bool = False
) -> list[Estimate]:
    """`mean` of each column with its identities. Resampling them together is quicker."""
    tables = {}
    for place, (values, identities) in enumerate(columns):
        column = finite("values", values)
        if len(groups := groups_of(identities, len(column))):
            tables[place] = intervals.group_totals(column[:, None], groups)
    enough = {p: totals for p, totals in tables.items() if len(totals) >= intervals.FEWEST_GROUPS}
    resampled = dict(zip(enough, resampled_together(list(enough.values()), seed), strict=True))
    return [
        _estimate(tables[place], resampled.get(place), is_share)
        if place in tables
        else Estimate(None, None, None, 0, NOTHING_SCORED)
        for place in range(len(columns))
    ]


def _estimate(totals: Floats, resampled: Floats | None, is_share: bool) -> Estimate:
    count = int(totals[:, -1].sum())
    value, ends = float(totals[:, 0].sum() / count), list[float]()
    if is_share:
        ends += intervals.share_bounds(totals[:, 0], totals[:, -1])
    if resampled is not None:
        ends += intervals.percentile_interval(resampled, len(totals))
    if not ends:
        return Estimate(value, None, None, count, TOO_FEW)
    return Estimate(value, min(value, *ends), max(value, *ends), count)


def groups_of(identities: Identities | None, count: int) -> NDArray[np.intp]:
    """Numbers from 0, in no particular order."""
    if identities is None:
        return np.arange(count)
    if len(identities) != count:
        raise ValueError(f"{len(identities)} identities for {count} images")
    if isinstance(identities, np.ndarray) and identities.dtype.kind == "i":
        return np.unique(identities, return_inverse=True)[1]
    return intervals.group_numbers(list(identities))


def image_columns(comparisons: Comparisons) -> tuple[dict[str, Floats], list[str]]:
    """Every per-image value by name, and the names of those that are rates."""
    distances = finite("sid", comparisons.sid)
    if distances.ndim != 1 or not comparisons.detected:
        raise ValueError("sid must be one-dimensional, and there must be a detector")

    def checked(name: str, values: ArrayLike, *width: int) -> Floats:
        array, shape = finite(name, values), (len(distances), *width)
        if array.shape != shape and (array.size or len(distances)):
            raise ValueError(f"{name} has shape {array.shape}, not {shape}")
        if (array < 0).any():
            raise ValueError(f"{name} must not be negative")
        return array.reshape(shape)

    flags = {f"detect.{name}": found for name, found in sorted(comparisons.detected.items())}
    detectors = list(flags)
    flags |= {"emotion": comparisons.same_emotion, "gender": comparisons.same_gender}
    rates = {name: checked(name, values) for name, values in flags.items()}
    for name, values in rates.items():
        if not np.isin(values, (0, 1)).all():
            raise ValueError(f"{name} must be true or false for each image")
    rates["detect"] = np.mean([rates[name] for name in detectors], axis=0)

    columns = {"sid": checked("sid", distances), **rates}
    deviations = {"pose": comparisons.pose_deviation_deg, "gaze": comparisons.gaze_deviation_deg}
    for kind, angles in ANGLES.items():
        rows = checked(f"{kind}_deviation_deg", deviations[kind], len(angles))
        columns |= {f"{kind}.{angle}_deg": rows[:, i] for i, angle in enumerate(angles)}
        columns[f"{kind}.per_image"] = fluid.angle_score(rows, TAU_DEG[kind])
    return columns, list(rates)


def figures_of(means: Mapping[str, Floats]) -> dict[str, Floats]:
    """The means, and the metrics derived from them. Each may hold a value for each resample."""
    scores = {
        kind: fluid.angle_score(
            np.stack([means[f"{kind}.{angle}_deg"] for angle in angles], axis=-1), TAU_DEG[kind]
        )
        for kind, angles in ANGLES.items()
    }
    hm_attr = fluid.hm_attr(means["emotion"], means["gender"], scores["pose"], scores["gaze"])
    no_angles = fluid.harmonic_mean(means["emotion"], means["gender"])
    return {
        **means,
        **scores,
        "hm_attr": hm_attr,
        "overall": fluid.overall(means["sid"], means["detect"], hm_attr),
        "overall_no_angles": fluid.overall(means["sid"], means["detect"], no_angles),
        "utility": fluid.harmonic_mean(means["detect"], hm_attr),
        "utility_no_angles": fluid.harmonic_mean(means["detect"], no_angles),
    }


def _bounds(
    means: Mapping[str, Floats], rates: Sequence[str], totals: Floats, seed: int
) -> dict[str, list[float]]:
    """For each metric that can have an interval, values that the interval must contain."""
    people = len(totals)
    exact = {
        name: ends
        for name, sums in zip(means, totals.T, strict=False)
        if name in rates and (ends := intervals.share_bounds(sums, totals[:, -1]))
    }
    if people < intervals.FEWEST_GROUPS:
        return exact

    resampled = dict(zip(means, resampled_means(totals, seed).T, strict=True))
    bounds = {
        name: list(intervals.percentile_interval(values, people))
        for name, values in figures_of(resampled).items()
    }
    # A rate of 1 is 1 in every resample. Metrics built on it must inherit its uncertainty.
    for rate, ends in exact.items():
        for end in ends:
            for name, value in figures_of({**means, rate: np.asarray(end)}).items():
                bounds[name].append(float(value))
    return bounds
