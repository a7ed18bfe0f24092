"""Ranks, with ties where the images can't tell two methods apart."""

from collections import Counter
from collections.abc import Mapping

from bench.results.schema import Run
from bench.scoring.paired_runs import paired

UNRANKED = "unranked"


def ranks(runs: Mapping[str, Run], key: str) -> dict[str, str]:
    """Best first. A run ties with the first of the rank above, unless it is clearly below it."""
    order = sorted(runs, key=lambda name: (-(runs[name].metrics[key].value or 0), name))
    places: dict[str, int] = {}
    leader = None
    for name in (name for name in order if not runs[name].metrics["sid"].seen):
        if leader is not None and not _clearly_below(runs[name], runs[leader], key):
            places[name] = places[leader]
        else:
            leader, places[name] = name, len(places) + 1
    sharing = Counter(places.values())
    ranked = {name: f"{place}{'=' * (sharing[place] > 1)}" for name, place in places.items()}
    return ranked | {name: UNRANKED for name in order if name not in places}


def _clearly_below(run: Run, leader: Run, key: str) -> bool:
    change = paired(leader, run, [key]).get(key)
    interval = change.bounds(1) if change else None
    return interval is not None and interval[1] < 0
