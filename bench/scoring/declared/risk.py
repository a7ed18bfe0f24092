"""The chance of being picked from a line-up, under each threat and each attack."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from bench.results.schema import Metric
from bench.scoring.aggregation import Mean
from bench.scoring.checks import unchanged
from bench.scoring.declaration import NOT_NEGATIVE, Declaration
from bench.scoring.rows import Rows
from bench.scoring.threats import (
    ATTRIBUTES,
    BITS,
    CHANCE,
    CONTEXT,
    DISTINCTIVE,
    SOURCE,
    TMR,
    UNCHANGED,
    attack_all,
)
from metrics import intervals
from metrics.arrays import Floats
from metrics.paired import Difference, differences
from metrics.privacy import interval_of_maximum
from metrics.resampling import resampled_means
from metrics.summary import groups_of

NOT_ATTACKS = (UNCHANGED, SOURCE, CONTEXT, ATTRIBUTES)
Columns = dict[str, Floats]


def of_attacks(kind: str, rows: Rows) -> Columns:
    """KIND.ATTACK, and KIND.ATTACK.RECOGNISER."""
    names = (name for name in rows.names if name.startswith(f"{kind}.") and name not in NOT_ATTACKS)
    return {name: rows.column(name) for name in names}


def whole_attacks(kind: str, rows: Rows) -> Columns:
    return {key: column for key, column in of_attacks(kind, rows).items() if key.count(".") == 1}


def with_unchanged(rows: Rows, *more: str) -> Columns:
    """Each attack on the person, and `more`, with every unchanged face counted as picked."""
    columns = whole_attacks("risk", rows) | {
        key: rows.column(key) for key in more if key in rows.names
    }
    return {key: np.maximum(column, rows.column(UNCHANGED)) for key, column in columns.items()}


def _of_the_distinctive(columns: Callable[[Rows], Columns], rows: Rows) -> Columns:
    chosen = rows.column(DISTINCTIVE) == 1
    return {
        key.replace("risk", "risk_distinctive", 1): np.where(chosen, column, np.nan)
        for key, column in columns(rows).items()
    }


@dataclass(frozen=True, kw_only=True)
class _Worst(Mean):
    """The metric's own key is the highest mean of its `rivals`. Its `columns` are means."""

    rivals: Callable[[Rows], Columns]

    def estimates(self, declared: Declaration, rows: Rows) -> dict[str, Metric]:
        found, rivals = super().estimates(declared, rows), self.rivals(rows)
        if not (known := _known(rivals)).any():
            return found
        table = np.column_stack([column[known] for column in rivals.values()])
        totals = intervals.group_totals(table, groups_of(rows.people(known), len(table)))
        count, values = len(totals), table.mean(axis=0)
        resampled = resampled_means(totals, 0) if count >= intervals.FEWEST_GROUPS else None
        low, high = interval_of_maximum(values, resampled, np.full(len(values), count), count)
        # Resampling can't bound a risk that is the same for everyone, as under a mask.
        ends = [low, high, *intervals.share_bounds(totals[:, values.argmax()], totals[:, -1])]
        worst = Metric(value=float(values.max()), low=min(ends), high=max(ends), n=len(table))
        return {declared.name: worst} | found

    def difference(
        self, declared: Declaration, key: str, old: Rows, new: Rows
    ) -> Difference | None:
        if key != declared.name:
            return super().difference(declared, key, old, new)
        before, after = self.rivals(old), self.rivals(new)
        known = _known(before)
        if before.keys() != after.keys() or not known.any() or (known != _known(after)).any():
            return None
        first, second = ({name: side[name][known] for name in before} for side in (before, after))
        return differences(
            first, second, list(first), old.people(known), lambda m: {key: np.max([*m.values()], 0)}
        )[key]


def _known(columns: Mapping[str, Floats]) -> np.ndarray:
    return np.asarray(~np.isnan(next(iter(columns.values()), np.nan)))


class _AtLeastZero(Mean):
    """An attack that errs with confidence has a mean under 0, which bounds nothing."""

    def estimates(self, declared: Declaration, rows: Rows) -> dict[str, Metric]:
        def clipped(metric: Metric) -> Metric:
            ends = metric.model_dump(include={"value", "low", "high"}, exclude_none=True)
            return metric.model_copy(update={key: max(0.0, end) for key, end in ends.items()})

        return {key: clipped(each) for key, each in super().estimates(declared, rows).items()}


_attacked = partial(
    Declaration,
    better="lower",
    attacked=True,
    every_face=True,
    version=2,
    per_run=attack_all,
    table=None,
)
_recognised = partial(_attacked, uses="recognisers")
_rate = partial(_recognised, is_share=True)
STILL_THERE = Declaration(
    name=UNCHANGED,
    label="Unchanged",
    meaning="The share of outputs in which the source's face is still there.",
    better="lower",
    is_share=True,
    every_face=True,
    version=unchanged.VERSION,
    per_image=unchanged.is_unchanged,
    table=None,
    gated=True,
    by_group=True,
)
METRICS = [
    _rate(
        name="risk",
        label="Risk",
        meaning="The chance that the person is picked from a line-up of 50, from the face alone, "
        "by an attacker who holds another photo. A face that is still there counts as picked.",
        per="attack",
        aggregation=_Worst(partial(of_attacks, "risk"), rivals=with_unchanged),
        by_group=True,
    ),
    STILL_THERE,
    _rate(
        name=SOURCE,
        label="Risk, with the source",
        meaning="The chance that an attacker who holds the source finds it, from the whole "
        "picture. It is near 1 for a method that keeps the background, or that can be replayed.",
        optional_roles=("features",),
        aggregation=_Worst(lambda _rows: {}, rivals=lambda rows: with_unchanged(rows, SOURCE)),
    ),
    _attacked(
        name=CONTEXT,
        label="Risk, by the surroundings",
        meaning="The chance of being picked with the face blacked out. No method that changes only "
        "the face gets under it.",
        is_share=True,
        optional_roles=("features",),
    ),
    _attacked(
        name=ATTRIBUTES,
        label="Risk, by attributes",
        meaning="The chance of being picked by the source's predicted gender, ethnicity and decade "
        "of age alone. No method that keeps those gets under it.",
        is_share=True,
    ),
    _recognised(
        name=BITS,
        label="Leak, bits",
        meaning="A lower bound on what an output's face tells about who it is.",
        range=NOT_NEGATIVE,
        aggregation=_AtLeastZero(),
    ),
    _rate(
        name=TMR,
        label="TMR at FMR 0.1%",
        meaning="The share of outputs that the worst attack matches with their person, at a "
        "false-match rate of 0.1%.",
    ),
    _rate(
        name="risk_distinctive",
        label="Risk, distinctive tenth",
        meaning="The risk for the tenth of the people who look least like anyone else.",
        per="attack",
        aggregation=_Worst(
            partial(_of_the_distinctive, partial(of_attacks, "risk")),
            rivals=partial(_of_the_distinctive, with_unchanged),
        ),
    ),
    _rate(
        name="clean_risk",
        label="Risk, unprotected",
        meaning="The chance of being picked from an unprotected photo.",
        per="attack",
        aggregation=_Worst(rivals=partial(whole_attacks, "clean_risk")),
    ),
    _attacked(
        name=CHANCE, label="Chance", meaning="The chance that a blind guess is right.", better=None
    ),
    _recognised(
        name="eer",
        label="EER",
        meaning="The equal error rate of verifying an output against another photo; chance is 0.5.",
        better="higher",
        per="attack",
        aggregation=None,
    ),
    _recognised(
        name="dsys",
        label="Dsys",
        meaning="Linkability: 0 if scores never tell same-person pairs apart, 1 if always.",
        per="attack",
        aggregation=None,
    ),
    _recognised(
        name="dsys_floor",
        label="Dsys, shuffled",
        meaning="The Dsys that so few pairs give when the identity labels are shuffled.",
        better=None,
        per="attack",
        aggregation=None,
    ),
]
