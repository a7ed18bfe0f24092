"""The metrics that a run's rows determine. Runs, groups, boards and the gate all use these."""

from collections.abc import Callable, Mapping, Sequence

from bench.results.lineup import Lineup
from bench.results.schema import IN_THE_FIGURES, Metric, Sample
from bench.scoring.aggregation import aggregation_of, undefined
from bench.scoring.declaration import Declaration
from bench.scoring.registry import declarations, with_parts
from bench.scoring.rows import Rows
from bench.scoring.selection import measured, reported
from facemodels.lineage import origins


def from_rows(
    samples: Sequence[Sample],
    lineup: Lineup,
    wanted: Callable[[Declaration], bool] = lambda _declared: True,
) -> dict[str, Metric]:
    counted = [sample for sample in samples if sample.status in IN_THE_FIGURES]
    rows, found = Rows(counted, lineup), dict[str, Metric]()
    attacked = [sample for sample in samples if sample.was_attacked]
    every_face = rows if len(attacked) == len(counted) else Rows(attacked, lineup)
    for declared in filter(wanted, measured(lineup)):
        if (aggregation := aggregation_of(declared)) and not declared.unfilled(lineup):
            found |= aggregation.estimates(declared, every_face if declared.every_face else rows)
    return reported(found, lineup)


def left_out(lineup: Lineup) -> dict[str, Metric]:
    """The metrics that need a role which the suite doesn't fill."""
    return {
        declared.name: undefined(f"the suite has no model for the role {roles[0]}")
        for declared in declarations(lineup)
        if (roles := declared.unfilled(lineup)) and not declared.per
    }


def marked(found: Mapping[str, Metric], lineup: Lineup, seen: Sequence[str]) -> dict[str, Metric]:
    """A model is seen if it shares weights or a teacher with one that the method has seen."""
    known = set(seen).union(*map(origins, seen))

    def is_seen(key: str) -> bool:
        parts = with_parts(key, lineup).items()
        models = (name for part, each in parts for name in each.behind(part, lineup))
        return any(known & {name, *lineup.lineage.get(name, ())} for name in models)

    return {key: metric.model_copy(update={"seen": is_seen(key)}) for key, metric in found.items()}
