"""The share of people whom each attack of the ladder names."""

from collections import defaultdict
from dataclasses import dataclass
from functools import partial

import numpy as np

from bench.attacks.embeddings import examples
from bench.attacks.ladder import CHANCE, DISTINCTIVE, climb
from bench.results.schema import Metric
from bench.scoring.aggregation import Mean
from bench.scoring.declaration import Declaration
from bench.scoring.rows import Rows
from metrics import intervals
from metrics.arrays import Floats
from metrics.paired import Difference, differences
from metrics.privacy import interval_of_maximum
from metrics.resampling import resampled_means
from metrics.summary import Identities, groups_of


def attack_columns(rows: Rows, kind: str) -> dict[str, Floats]:
    """By ATTACK.RECOGNISER."""
    keys = (name.partition(".") for name in rows.names if name.count(".") == 2)
    return {rest: rows.column(f"{kind}.{rest}") for first, _, rest in keys if first == kind}


def _own_columns(kind: str, rows: Rows) -> dict[str, Floats]:
    return {f"{kind}.{key}": column for key, column in attack_columns(rows, kind).items()}


def _of_the_distinctive(rows: Rows) -> dict[str, Floats]:
    chosen, columns = rows.column(DISTINCTIVE) == 1, attack_columns(rows, "risk")
    return {f"risk_distinctive.{k}": np.where(chosen, c, np.nan) for k, c in columns.items()}


@dataclass(frozen=True)
class _WithWorst(Mean):
    """Beside each NAME.ATTACK.RECOGNISER, NAME.ATTACK is the worst over the recognisers."""

    def estimates(self, declared: Declaration, rows: Rows) -> dict[str, Metric]:
        found = super().estimates(declared, rows)
        for key, columns in self._by_attack(declared, rows).items():
            table = np.column_stack(list(columns.values()))
            if (known := ~np.isnan(table[:, 0])).any():
                found[key] = _worst(table[known], rows.people(known))
        return found

    def difference(
        self, declared: Declaration, key: str, old: Rows, new: Rows
    ) -> Difference | None:
        before, after = (self._by_attack(declared, side).get(key) for side in (old, new))
        if before is None or after is None:
            return super().difference(declared, key, old, new)
        known, other = (~np.isnan(next(iter(side.values()))) for side in (before, after))
        if before.keys() != after.keys() or not known.any() or (known != other).any():
            return None
        first, second = ({name: side[name][known] for name in before} for side in (before, after))
        return differences(
            first, second, list(first), old.people(known), lambda m: {key: np.max([*m.values()], 0)}
        )[key]

    def _by_attack(self, declared: Declaration, rows: Rows) -> dict[str, dict[str, Floats]]:
        found: dict[str, dict[str, Floats]] = defaultdict(dict)
        for key, column in self.columns_of(declared, rows).items():
            found[key.rpartition(".")[0]][key] = column
        return found


def _worst(table: Floats, people: Identities) -> Metric:
    totals = intervals.group_totals(table, groups_of(people, len(table)))
    count, values = len(totals), table.mean(axis=0)
    resampled = resampled_means(totals, 0) if count >= intervals.FEWEST_GROUPS else None
    low, high = interval_of_maximum(values, resampled, np.full(len(values), count), count)
    return Metric(value=float(values.max()), low=low, high=high, n=len(table))


_of_attacks = partial(
    Declaration, better="lower", per="attack", uses="recognisers", keep=examples, per_run=climb,
    table=None,
)  # fmt: skip
_rate = partial(_of_attacks, is_share=True)
METRICS = [
    _rate(
        name="risk",
        label="Risk",
        meaning="The share of people whom an attack names from the face alone, among other photos "
        "of them, or among the originals if there are none.",
        aggregation=_WithWorst(partial(_own_columns, "risk")),
        by_group=True,
    ),
    _rate(
        name="risk_original",
        label="Risk, with the original",
        meaning="The risk if the attacker's gallery also holds the source photo.",
        aggregation=_WithWorst(partial(_own_columns, "risk_original")),
    ),
    _rate(
        name="risk_distinctive",
        label="Risk, distinctive tenth",
        meaning="The risk for the tenth of the people who look least like anyone else.",
        aggregation=_WithWorst(_of_the_distinctive),
    ),
    _rate(
        name="clean_risk",
        label="Risk, unprotected",
        meaning="The share of people whom the same attacker names from unprotected photos.",
        aggregation=_WithWorst(partial(_own_columns, "clean_risk")),
    ),
    Declaration(
        name=CHANCE,
        label="Chance",
        meaning="The share of people whom a blind guess would name.",
        better=None,
        per_run=climb,
        table=None,
    ),
    _of_attacks(
        name="eer",
        label="EER",
        meaning="The equal error rate of verifying an output against another photo; chance is 0.5.",
        better="higher",
        aggregation=None,
    ),
    _of_attacks(
        name="dsys",
        label="Dsys",
        meaning="Linkability: 0 if distances never tell same-person pairs apart, 1 if always.",
        aggregation=None,
    ),
    _of_attacks(
        name="dsys_floor",
        label="Dsys, shuffled",
        meaning="The Dsys that so few pairs give when the identity labels are shuffled.",
        better=None,
        aggregation=None,
    ),
]
