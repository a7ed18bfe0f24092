"""The formulas of FLUID (Training-Free Face De-identification via Latent Identity Substitution)."""

import numpy as np
from numpy.typing import ArrayLike

from metrics.arrays import Floats, finite, finite_pair, plain

POSE_TAU_DEG = 5.0
GAZE_TAU_DEG = 15.0


def sid(source: ArrayLike, output: ArrayLike) -> Floats:
    """Source identity distance, 1 - cosine along the last axis, from 0 to 2 (FLUID, Eq. 18)."""
    units = []
    for embeddings in finite_pair("embeddings", source, output):
        lengths = np.linalg.norm(embeddings, axis=-1, keepdims=True)
        if (lengths == 0).any():
            raise ValueError("an embedding of zeros has no direction")
        units.append(embeddings / lengths)
    # Equal to 1 - cosine, but exactly 0 for equal embeddings and never below.
    return plain(np.square(units[0] - units[1]).sum(axis=-1) / 2)


def angle_deviation_deg(source_deg: ArrayLike, output_deg: ArrayLike) -> Floats:
    """The absolute difference of angles, the short way round."""
    first, second = finite_pair("angles", source_deg, output_deg)
    difference = np.abs(first - second) % 360
    return plain(np.minimum(difference, 360 - difference))


def angle_score(deviations_deg: ArrayLike, tau_deg: float) -> Floats:
    """max(0, 1 - RMS / τ), the RMS over the last axis (FLUID, Eq. 20 and 21).

    The paper's tables apply it to each angle's mean deviation over the dataset.
    """
    deviations = finite("deviations", deviations_deg)
    if not tau_deg > 0 or deviations.shape[-1:] in ((), (0,)):
        raise ValueError("an angle score needs a positive τ and at least one angle")
    return plain(np.maximum(0, 1 - np.sqrt(np.square(deviations).mean(axis=-1)) / tau_deg))


def harmonic_mean(*scores: ArrayLike) -> Floats:
    stacked = finite("scores", np.stack(np.broadcast_arrays(*scores)))
    if (stacked < 0).any():
        raise ValueError("scores must not be negative")
    with np.errstate(divide="ignore", over="ignore"):  # a score of 0 makes the mean 0
        return plain(len(scores) / (1 / np.abs(stacked)).sum(axis=0))


def hm_attr(emotion: ArrayLike, gender: ArrayLike, pose: ArrayLike, gaze: ArrayLike) -> Floats:
    """The harmonic mean of four dataset-level attribute scores (FLUID, Eq. 22)."""
    return harmonic_mean(emotion, gender, pose, gaze)


def overall(sid: ArrayLike, detect: ArrayLike, hm_attr: ArrayLike) -> Floats:
    """The harmonic mean of privacy, detectability and HM_attr (FLUID, after Eq. 22)."""
    return harmonic_mean(sid, detect, hm_attr)
