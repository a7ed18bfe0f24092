"""How much of a face's other content is kept, on a scale with no cliff to zero."""

import numpy as np

import metrics
from bench.scoring.declaration import Declaration, Pair
from facemodels.class_names import split_demographics
from metrics.arrays import Floats

# The change at which half of a part's score is left.
HALF_AT_DEG = {"pose": 2 * metrics.POSE_TAU_DEG, "gaze": metrics.GAZE_TAU_DEG}
HALF_AT_YEARS = 10.0


def _overlap(before: Floats, after: Floats) -> float:
    """1 less the total variation distance of two predictions."""
    return float(np.minimum(before, after).sum().clip(0, 1))


def _falloff(change: float, half_at: float) -> float:
    return 1 / (1 + (change / half_at) ** 2)


def graded_utility(pair: Pair) -> float:
    before, after = pair.before, pair.after
    (*old, old_age), (*new, new_age) = (
        split_demographics(side["demographics"]) for side in (before, after)
    )
    classes = [(before["emotion"], after["emotion"]), *zip(old, new, strict=True)]
    parts = [_overlap(np.asarray(a), np.asarray(b)) for a, b in classes]
    parts.append(_falloff(new_age - old_age, HALF_AT_YEARS))
    for kind, half_at in HALF_AT_DEG.items():
        degrees = metrics.angle_deviation_deg(before[kind], after[kind])
        parts.append(_falloff(float(np.sqrt(np.square(degrees).mean())), half_at))
    # Classifiers agree by chance about a picture without a face, so that counts half.
    return float(np.mean(parts) * (1 + np.mean(list(pair.look.detected.values()))) / 2)


METRICS = [
    Declaration(
        name="utility_graded",
        label="Graded utility",
        meaning="How well emotion, gender, ethnicity, age, pose and gaze are kept, on average. It "
        "counts half where no face is detected.",
        better="higher",
        roles=("emotion", "demographics", "pose", "gaze"),
        uses="detectors",
        rules=("pose_tau_deg", "gaze_tau_deg"),
        per_image=graded_utility,
        table=None,
        by_group=True,
    )
]
