"""How the classifiers' predictions shift between sources and outputs, over a whole run.

Histograms and transitions are predictions about people, so they stay out of `result.json`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import pairwise
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel

import metrics
from bench.observation.observer import Observation, Row
from bench.results.schema import Metric
from bench.scoring.declaration import Declaration, Evidence, Findings
from bench.scoring.declared.agreement import predictions
from bench.scoring.protocol import AGE_GROUP_CUTS
from bench.util.table_formats import Table
from facemodels.class_names import ATTRIBUTES, ETHNICITIES
from facemodels.util.config_files import load_settings
from metrics.distributions import JSD_BINS, band
from metrics.summary import NOTHING_SCORED

FILE = "distributions.json"
NO_INTERVAL = "a distance between two distributions is given without an interval"
FEWEST_PEOPLE = 3
WITHHELD = f"with fewer than {FEWEST_PEOPLE} people, it would reveal what was predicted of them"
AGE_GROUPS = [
    *(f"{low}-{high - 1}" for low, high in pairwise((0, *AGE_GROUP_CUTS))),
    f"{AGE_GROUP_CUTS[-1]}+",
]
MEASURES = {
    "delta_mean": ("Change of mean", "the absolute change in their mean"),
    "delta_var": ("Change of variance", "the absolute change in their variance"),
    "jsd": ("JSD", "the Jensen-Shannon divergence of their histograms"),
    "wasserstein": ("Wasserstein", "their Wasserstein distance"),
}
Observed = Sequence[tuple[Observation, Observation]]


class Transitions(BaseModel):
    classes: list[str]
    counts: list[list[int]]
    """A row for each prediction about the source, and a column for each about the output."""


class Distributions(BaseModel):
    format_version: Literal[1] = 1
    histograms: dict[str, tuple[list[int], list[int]]]
    """For each attribute, the sources' and the outputs' scores in equal bins from 0 to 1."""
    transitions: dict[str, Transitions]

    def tables(self) -> Iterator[Table]:
        for attribute, each in self.transitions.items():
            rows = zip(each.classes, each.counts, strict=True)
            yield Table(
                f"The predicted {attribute.replace('_', ' ')}, from source (row) to output",
                ["", *each.classes],
                [[name, *map(str, counts)] for name, counts in rows if any(counts)],
            )


def _scores(observed: Observed) -> Iterator[tuple[str, Row, Row]]:
    pairs = [(old["attributes"], new["attributes"]) for old, new in observed if "attributes" in old]
    before, after = np.reshape(pairs, (len(pairs), 2, len(ATTRIBUTES))).transpose(1, 2, 0)
    return zip(ATTRIBUTES, before, after, strict=True)


def _shifts(evidence: Evidence) -> Findings:
    observed, found = evidence.observed, Findings()
    enough = len({sample.cluster for sample in evidence.samples}) >= FEWEST_PEOPLE
    reason = NO_INTERVAL if enough else WITHHELD if observed else NOTHING_SCORED
    for attribute, source, output in _scores(observed):
        shift = asdict(metrics.distribution_shift(source, output)) if enough else {}
        for measure in MEASURES:
            value = shift.get(measure)
            found.metrics[f"{measure}.{attribute}"] = Metric(
                value=value,
                low=None,
                high=None,
                n=len(observed),
                reason=reason,
                band=None if value is None else band(measure, value),
            )
    return found


def distributions(observed: Observed) -> Distributions:
    def binned(scores: Row) -> list[int]:
        return list(np.histogram(scores, JSD_BINS, (0, 1))[0].tolist())

    predicted, transitions = [(predictions(old), predictions(new)) for old, new in observed], {}
    for attribute, classes in (("ethnicity", list(ETHNICITIES)), ("age_group", AGE_GROUPS)):
        counts = np.zeros((len(classes),) * 2, int)
        for old, new in (pair for pair in predicted if attribute in pair[0]):
            counts[old[attribute], new[attribute]] += 1
        transitions[attribute] = Transitions(classes=classes, counts=counts.tolist())
    histograms = {name: (binned(old), binned(new)) for name, old, new in _scores(observed)}
    return Distributions(histograms=histograms, transitions=transitions)


def read_distributions(run: Path) -> Distributions | None:
    """None for a board entry."""
    return load_settings(run / FILE, Distributions) if (run / FILE).is_file() else None


METRICS = [
    Declaration(
        name=name,
        label=label,
        meaning=f"For an attribute's scores over the sources and over the outputs, {what}.",
        better="lower",
        per="attribute",
        roles=("attributes",),
        rules=("jsd_bins", "jsd_log_base") if name == "jsd" else (),
        per_run=_shifts,
        aggregation=None,
        table=None,
    )
    for name, (label, what) in MEASURES.items()
]
