"""The constants of the scoring rules, and the hash that tells which runs share a board."""

from collections.abc import Sequence

from pydantic import JsonValue

import metrics
from bench.observation.observer import Observer
from facemodels.util.fingerprint import hash_values
from metrics.distributions import JSD_BINS, JSD_LOG_BASE

AGE_GROUP_CUTS = (10, 20, 30, 40, 50, 60, 70)
RULES: dict[str, JsonValue] = {
    "version": 1,  # raise it with a change that can move every metric; each has its own too
    "pose_tau_deg": metrics.POSE_TAU_DEG,
    "gaze_tau_deg": metrics.GAZE_TAU_DEG,
    "age_group_cuts": list(AGE_GROUP_CUTS),
    "jsd_bins": JSD_BINS,
    "jsd_log_base": JSD_LOG_BASE,
}


def protocol(observer: Observer, mismatched: Sequence[str]) -> str:
    """`mismatched` are the hashes of weights, in any role, that contradict a pinned one."""
    roles = {role: observer.fingerprints[name] for role, name in observer.judge_names.items()}
    detectors = sorted(observer.fingerprints[name] for name in observer.detector_names)
    panel = sorted(
        (observer.fingerprints[n], observer.attackers[n].threshold) for n in observer.panel
    )
    return hash_values(RULES, roles, detectors, panel, sorted(mismatched))[:16]
