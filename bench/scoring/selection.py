"""`--only`: the metrics that some names stand for, and what must be measured to give them."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import TypeVar

from bench.results.lineup import Lineup
from bench.results.schema import Result
from bench.scoring.declaration import Declaration
from bench.scoring.registry import BUILT_IN, OVER_GROUPS, declaration, declarations
from bench.scoring.threats import CONTEXT, SOURCE, UNCHANGED

Value = TypeVar("Value")
OF_PICTURES = (SOURCE, CONTEXT)
# One attack's rate says little without the others', and without chance beside it.
WITH_ANY_ATTACK = [
    UNCHANGED,
    *(n for n, each in BUILT_IN.items() if each.attacked and n not in ("score", *OF_PICTURES)),
]
_NO_MODELS = Lineup((), {}, (), (), (), {})


def within_groups(name: str) -> str:
    """`worst.sid` comes with `sid`."""
    kind, _, rest = name.partition(".")
    return rest if kind in OVER_GROUPS else name


def named(name: str) -> list[Declaration]:
    """A built-in metric, the family of a key such as `reid.dlib`, or all of `video`."""
    found = declaration(inner := within_groups(name), _NO_MODELS)
    if found.name in BUILT_IN:
        return [found]
    return [each for each in BUILT_IN.values() if each.name.startswith(f"{inner}.")]


class Selection:
    def __init__(self, only: Sequence[str]) -> None:
        self.members: dict[str, Declaration] = {}
        """By key, those that are asked for without the rest of their family."""
        self.whole: set[str] = set()
        """Declarations' names, plug-ins too."""
        for name in map(within_groups, only):
            for each in (found := named(name)):
                if name.startswith(f"{each.name}.") and not each.attacked:
                    self.members[name] = each
                else:
                    self.whole |= {each.name, *each.parts, *(WITH_ANY_ATTACK * each.attacked)}
            self.whole |= set() if found else {name}
        self._names = self.whole | {each.name for each in self.members.values()}
        self.declared = [each for each in BUILT_IN.values() if each.name in self._names]
        self.roles = {role for each in self.declared for role in each.roles}
        self.is_attacked = any(each.attacked for each in self.declared)
        self.has_clips = any(each.name.startswith("video.") for each in self.declared)

    def reports(self, key: str, lineup: Lineup) -> bool:
        key = within_groups(key)
        return key in self.members or declaration(key, lineup).name in self.whole

    def measures(self, declared: Declaration, lineup: Lineup) -> bool:
        """Metrics are computed from each other's columns, so the models in use fill all theirs."""
        if declared.name in self._names or declared.name == "detect":
            return True
        if declared.name == "reid":
            return bool(lineup.attackers)
        is_free = declared.aggregation and not (declared.attacked or declared.models)
        return bool(is_free and declared.roles) and self.roles.issuperset(declared.roles)


_selection = cache(Selection)


def is_reported(lineup: Lineup) -> Callable[[str], bool]:
    """For a key of `metrics`."""
    if lineup.only is None:
        return lambda _key: True
    return lambda key: _selection(lineup.only).reports(key, lineup)


def reported(found: Mapping[str, Value], lineup: Lineup) -> dict[str, Value]:
    return {key: found[key] for key in filter(is_reported(lineup), found)}


def measured(lineup: Lineup) -> list[Declaration]:
    """Those whose functions a run calls, if its suite has their models."""
    selection = _selection(lineup.only) if lineup.only else None
    return [e for e in declarations(lineup) if not selection or selection.measures(e, lineup)]


def leaves_out(result: Result, name: str) -> bool:
    """Whether `--only` kept a metric, or any member of a family, from being computed."""
    if result.only is None or name in result.metrics:
        return False
    selection, inner = _selection(tuple(result.only)), within_groups(name)
    whole = {each.name for each in named(name)} or {inner}
    return inner not in selection.members and not whole <= selection.whole
