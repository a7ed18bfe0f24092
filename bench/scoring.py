"""The scoring rules for one image: where the judges look, and how their answers are compared."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import JsonValue

import metrics
from bench.observe import Observation, Observer, Scene
from facemodels.faces import Face, in_same_place
from facemodels.fingerprint import hash_values
from facemodels.labels import split_demographics
from metrics.distributions import JSD_BINS, JSD_LOG_BASE
from metrics.summary import ANGLES

GUESSES = ("emotion", "gender", "ethnicity", "age_group")
AGE_GROUP_CUTS = (10, 20, 30, 40, 50, 60, 70)
RULES: dict[str, JsonValue] = {
    "version": 1,  # raise it with any other change that can move a figure
    "pose_tau_deg": metrics.POSE_TAU_DEG,
    "gaze_tau_deg": metrics.GAZE_TAU_DEG,
    "age_group_cuts": list(AGE_GROUP_CUTS),
    "jsd_bins": JSD_BINS,
    "jsd_log_base": JSD_LOG_BASE,
}


class LayoutError(Exception):
    """An output's face is not where its source's was."""


@dataclass(frozen=True)
class Look:
    """Where the judges look in an output, and which detectors found a face there."""

    face: Face
    detected: dict[str, bool]


def protocol(observer: Observer) -> str:
    judges = {role: observer.fingerprints[name] for role, name in observer.judge_names.items()}
    detectors = sorted(observer.fingerprints[name] for name in observer.detector_names)
    return hash_values(RULES, judges, detectors)[:16]


def figure_names(detectors: Sequence[str]) -> list[str]:
    angles = [f"{kind}.{angle}_deg" for kind, names in ANGLES.items() for angle in names]
    return ["sid", *(f"detect.{name}" for name in detectors), *GUESSES, *angles]


def look_at(source: Scene, output: Scene, new_layout: bool) -> Look:
    """Hiding from the detectors earns no privacy: the judges then look where the face should be."""
    (width, height), size = source.image.size, output.image.size
    expected = [face.scaled(size[0] / width, size[1] / height) for face in source.faces]
    place = next(iter(output.faces), Face.central(size)) if new_layout else expected[0]
    found = in_same_place(place, output.faces)
    if found is None and _has_stray_face(output, expected):
        # The judges would look at the background, and the face beside it would pass for gone.
        raise LayoutError(
            "the output's face is not where the source's was; if the method makes a new "
            "picture, pass --new-layout"
        )
    detected = {
        name: found is not None and in_same_place(found, faces) is not None
        for name, faces in output.detections.items()
    }
    # The source's landmarks say more than a bare box does.
    return Look(found if found is not None and found.landmarks else place, detected)


def _has_stray_face(output: Scene, expected: Sequence[Face]) -> bool:
    return any(
        in_same_place(face, expected) is None
        and all(in_same_place(face, faces) for faces in output.detections.values())
        for face in output.faces
    )


def _guesses(observation: Observation) -> list[int]:
    """The likeliest class of each of `GUESSES`."""
    gender, ethnicity, age = split_demographics(observation["demographics"])
    emotion = observation["emotion"]
    return [int(np.argmax(each)) for each in (emotion, gender, ethnicity)] + [
        bisect_right(AGE_GROUP_CUTS, age)
    ]


def compare(source: Observation, output: Observation, look: Look) -> dict[str, float]:
    """One image's figures, under `figure_names`."""
    values: list[float] = [
        float(metrics.sid(source["sid"], output["sid"])),
        *look.detected.values(),
        *np.equal(_guesses(source), _guesses(output)),
        *np.concatenate([metrics.angle_deviation_deg(source[k], output[k]) for k in ANGLES]),
    ]
    return dict(zip(figure_names(list(look.detected)), map(float, values), strict=True))
