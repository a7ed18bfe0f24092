"""The arithmetic of the benchmark, on arrays. It knows nothing of images, files or models."""

from metrics.distributions import Shift, distribution_shift
from metrics.estimate import Estimate
from metrics.fluid import (
    GAZE_TAU_DEG,
    POSE_TAU_DEG,
    angle_deviation_deg,
    angle_score,
    hm_attr,
    overall,
    sid,
)
from metrics.reidentification import consensus, exclusive_combinations
from metrics.summary import Comparisons, rate, summarise

__all__ = [
    "GAZE_TAU_DEG",
    "POSE_TAU_DEG",
    "Comparisons",
    "Estimate",
    "Shift",
    "angle_deviation_deg",
    "angle_score",
    "consensus",
    "distribution_shift",
    "exclusive_combinations",
    "hm_attr",
    "overall",
    "rate",
    "sid",
    "summarise",
]
