"""What a figure's name says: its title, which way is better, and the models behind it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Self

import metrics
from bench.results.schema import Result

# FLUID's Table 1.
TABLE_1 = {
    "sid": "SID", "detect": "Detect", "emotion": "Emotion", "gender": "Gender", "pose": "Pose",
    "gaze": "Gaze", "overall": "Overall",
}  # fmt: skip
ATTACKS = {
    "verify_fmr1": "Verified, FMR 1%", "verify_fmr01": "Verified, FMR 0.1%", "rank1": "Rank-1",
    "rank5": "Rank-5", "link_rank1": "Linked, rank-1", "link_auc": "Linked, AUC",
    "unmapped_rank1": "Small gallery, rank-1", "informed_rank1": "Informed, rank-1",
}  # fmt: skip
CLEAN = "clean_"
"""Before an attack's name: the same attack on the unprotected photos."""
QUALITY = {
    "ssim": "SSIM", "psnr_db": "PSNR, dB", "outside_change": "Change outside", "lpips": "LPIPS",
    "fid": "FID", "kid": "KID",
}  # fmt: skip
SHIFTS = [each.name for each in fields(metrics.Shift)]
GUESSES = ("emotion", "gender", "ethnicity", "age_group")
FACELESS = ("no_source_face", "no_output_face")
OVER_GROUPS = ("worst", "gap")
REIDENTIFICATION = ("reid", "reid_detected", "strangers", "stranger_outputs")
PARTS = {
    "hm_attr": ("emotion", "gender", "pose", "gaze"),
    "overall": ("sid", "utility"),
    "overall_no_angles": ("sid", "utility_no_angles"),
    "utility": ("detect", "hm_attr"),
    "utility_no_angles": ("detect", "emotion", "gender"),
}


def is_attack(name: str) -> bool:
    return name.partition(".")[0].removeprefix(CLEAN) in ATTACKS


def higher_is_better(name: str) -> bool:
    kind, _, detail = name.partition(".")
    if kind == "worst":
        return higher_is_better(detail)
    if kind in ("pose", "gaze"):
        return not detail.endswith("_deg")
    return kind in (*TABLE_1, *PARTS, "agreement", "ssim", "psnr_db")


def is_share(name: str) -> bool:
    """Whether it is a share of images, or of pairs."""
    kind, _, detail = name.partition(".")
    if kind == "worst":
        return is_share(detail)
    return is_attack(name) or kind in (
        *REIDENTIFICATION,
        *GUESSES,
        *FACELESS,
        "detect",
        "agreement",
    )


@dataclass(frozen=True)
class Lineup:
    """The names of the models that scored a run."""

    detectors: Sequence[str]
    judges: Mapping[str, str]
    panel: Sequence[str]
    attackers: Sequence[str]
    """The panel, and then the extra ones."""

    @classmethod
    def of(cls, result: Result) -> Self:
        panel, extra = result.reidentification.panel, result.reidentification.extra
        return cls(result.suite.detectors, result.suite.judges, list(panel), [*panel, *extra])

    def behind(self, figure: str) -> set[str]:
        kind, _, detail = figure.partition(".")
        if kind in ("detect", *FACELESS):
            return {detail} if detail else set(self.detectors)
        if kind in REIDENTIFICATION or is_attack(kind):
            return {detail} if detail in self.attackers else set(self.panel)
        if kind in ("agreement", *OVER_GROUPS):
            return self.behind(detail)
        if kind in PARTS:
            return set().union(*map(self.behind, PARTS[kind]))
        if kind in QUALITY:
            return {kind}
        role = "attributes" if kind in SHIFTS else kind if kind in self.judges else "demographics"
        return {self.judges[role]}
