"""Whether an attribute classifier predicts the same class for a source and its output."""

from bisect import bisect_right

import numpy as np

from bench.observation.observer import Observation
from bench.scoring.aggregation import Mean
from bench.scoring.declaration import Declaration, Pair
from bench.scoring.protocol import AGE_GROUP_CUTS
from facemodels.class_names import split_demographics

ROLE_OF = {
    "emotion": "emotion",
    "gender": "demographics",
    "ethnicity": "demographics",
    "age_group": "demographics",
}


def predictions(observation: Observation) -> dict[str, int]:
    """The likeliest class of each attribute that the suite has a classifier for."""
    found = {}
    if "emotion" in observation:
        found["emotion"] = int(np.argmax(observation["emotion"]))
    if "demographics" in observation:
        gender, ethnicity, age = split_demographics(observation["demographics"])
        found["gender"], found["ethnicity"] = int(np.argmax(gender)), int(np.argmax(ethnicity))
        found["age_group"] = bisect_right(AGE_GROUP_CUTS, age)
    return found


def agreements(pair: Pair) -> dict[str, float]:
    after = predictions(pair.after)
    return {name: before == after[name] for name, before in predictions(pair.before).items()}


def _declared(attribute: str, role: str) -> Declaration:
    words, name = attribute.replace("_", " "), f"agreement.{attribute}"
    return Declaration(
        name=name,
        label=words.capitalize(),
        meaning=f"The share of pairs whose predicted {words} is the same.",
        better="higher",
        is_share=True,
        roles=(role,),
        rules=("age_group_cuts",) if attribute == "age_group" else (),
        per_image=agreements,
        aggregation=Mean(lambda rows: {name: rows.required(attribute)}, counts_matches=True),
        table=None,
        by_group=attribute in ("ethnicity", "age_group"),  # Table 1 has the others
    )


METRICS = [_declared(attribute, role) for attribute, role in ROLE_OF.items()]
