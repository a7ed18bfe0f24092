"""`means.csv`: the judges' mean scores over a run's sources and outputs.

Over few people they are guesses about those people, so they stay out of `result.json`.
"""

import csv
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from bench.errors import UsageError
from bench.observation.observer import Observation
from facemodels.class_names import ATTRIBUTES, EMOTIONS, ETHNICITIES, GENDERS
from facemodels.util.text_files import read_text

FILE = "means.csv"
ROLES = ("demographics", "emotion", "attributes")
SCORES = (
    *(f"gender.{name}" for name in GENDERS),
    *(f"ethnicity.{name}" for name in ETHNICITIES),
    "age_years",
    *(f"emotion.{name}" for name in EMOTIONS),
    *ATTRIBUTES,
)


def means_csv(observed: Sequence[tuple[Observation, Observation]]) -> str:
    lines = ["score,source,output"]
    if observed:
        rows = [[np.concatenate([side[role] for role in ROLES]) for side in p] for p in observed]
        means = zip(SCORES, *np.mean(rows, axis=0, dtype=float), strict=True)
        lines += [f"{name},{source:.6f},{output:.6f}" for name, source, output in means]
    return "".join(f"{line}\n" for line in lines)


def read_means(run: Path) -> dict[str, tuple[float, float]]:
    rows = csv.DictReader(read_text(run / FILE).splitlines())
    try:
        means = {row["score"]: (float(row["source"]), float(row["output"])) for row in rows}
        return {name: means[name] for name in SCORES}
    except (KeyError, TypeError, ValueError):
        raise UsageError(f"{run / FILE} is damaged. Repeat the run's command.") from None
