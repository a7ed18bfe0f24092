"""`means.csv`: the classifiers' mean scores over a run's sources and outputs.

Over few people they are predictions about those people, so they stay out of `result.json`.
"""

import csv
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from bench.errors import UsageError
from bench.observation.observer import Observation
from bench.results.run_folder import load_result
from facemodels.class_names import ATTRIBUTES, EMOTIONS, ETHNICITIES, GENDERS
from facemodels.util.text_files import read_text

FILE = "means.csv"
SCORES = {
    "demographics": (
        *(f"gender.{name}" for name in GENDERS),
        *(f"ethnicity.{name}" for name in ETHNICITIES),
        "age_years",
    ),
    "emotion": tuple(f"emotion.{name}" for name in EMOTIONS),
    "attributes": ATTRIBUTES,
}


def means_csv(observed: Sequence[tuple[Observation, Observation]]) -> str:
    lines = ["score,source,output"]
    for role, names in SCORES.items():
        if rows := [(old[role], new[role]) for old, new in observed if role in old]:
            means = zip(names, *np.mean(rows, axis=0, dtype=float), strict=True)
            lines += [f"{name},{source:.6f},{output:.6f}" for name, source, output in means]
    return "".join(f"{line}\n" for line in lines)


def read_means(run: Path) -> dict[str, tuple[float, float]]:
    roles = [role for role in SCORES if role in load_result(run).suite.judges]
    rows = csv.DictReader(read_text(run / FILE).splitlines())
    try:
        means = {row["score"]: (float(row["source"]), float(row["output"])) for row in rows}
        return {name: means[name] for role in roles for name in SCORES[role]}
    except (KeyError, TypeError, ValueError):
        raise UsageError(f"{run / FILE} is damaged. Repeat the run's command.") from None
