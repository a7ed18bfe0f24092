"""`--group-by`: each group's metrics, the worst group, and the gap between groups."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from itertools import permutations

import metrics
from bench.results.lineup import Lineup
from bench.results.schema import IN_THE_FIGURES, Group, Groups, Metric, Sample
from bench.scoring.aggregate import from_rows, marked
from bench.scoring.registry import declaration

NO_INTERVAL = "a group has too few people for an interval"


def by_group(
    samples: Sequence[Sample],
    group_of: Mapping[str, str],
    column: str,
    lineup: Lineup,
    seen: Sequence[str],
) -> tuple[Groups, dict[str, Metric]]:
    """Also gives the metrics `worst.NAME` and `gap.NAME`."""
    members = defaultdict(list)
    for sample in samples:
        members[group_of[sample.file]].append(sample)
    groups = {
        name: Group(images=len(rows), metrics=marked(_metrics(rows, lineup), lineup, seen))
        for name, rows in sorted(members.items())
    }
    worst, found = {}, {}
    for key in dict.fromkeys(name for group in groups.values() for name in group.metrics):
        defined = {
            name: metric
            for name, group in groups.items()
            if (metric := group.metrics.get(key)) and metric.value is not None
        }
        if defined:
            higher = declaration(key, lineup).better == "higher"
            worst[key], found[f"worst.{key}"], found[f"gap.{key}"] = _extremes(defined, higher)
    return Groups(column=column, groups=groups, worst=worst), found


def _metrics(samples: Sequence[Sample], lineup: Lineup) -> dict[str, Metric]:
    counted = [sample for sample in samples if sample.status in IN_THE_FIGURES]
    read = [*counted, *(sample for sample in samples if sample.status == "no_source_face")]
    found = from_rows(samples, lineup, lambda declared: declared.by_group)
    for status, tried in (("no_source_face", read), ("no_output_face", counted)):
        failed = [sample.status == status for sample in tried]
        estimate = metrics.rate(failed, [sample.cluster for sample in tried])
        found[status] = Metric(**asdict(estimate), matches=sum(failed))
    return found


def _extremes(groups: Mapping[str, Metric], higher: bool) -> tuple[str, Metric, Metric]:
    """The bounds hold if every group's do: the group that looks worst may not be the worst."""
    values, lows, highs = (
        [each for metric in groups.values() if (each := getattr(metric, key)) is not None]
        for key in ("value", "low", "high")
    )
    pick, count = min if higher else max, sum(metric.n for metric in groups.values())
    name, gap = list(groups)[values.index(pick(values))], max(values) - min(values)
    if len(lows) < len(values):
        worst = Metric(
            value=pick(values), low=None, high=None, n=groups[name].n, reason=NO_INTERVAL
        )
        return name, worst, worst.model_copy(update={"value": gap, "n": count})
    widest = max((highs[a] - lows[b] for a, b in permutations(range(len(lows)), 2)), default=0)
    return (
        name,
        Metric(value=pick(values), low=pick(lows), high=pick(highs), n=groups[name].n),
        Metric(value=gap, low=max(0, max(lows) - min(highs)), high=widest, n=count),
    )
