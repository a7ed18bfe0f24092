"""Every attack, from the weakest to the strongest."""

from collections.abc import Sequence
from importlib import import_module

from bench.attacks.attack import Attack
from bench.errors import UsageError
from facemodels.util.suggestions import unknown_name

MODULES = (  # in this package, each with a list `ATTACKS`
    "direct",
    "reversal",
    "trained",
)
ATTACKS: dict[str, Attack] = {
    each.name: each
    for module in MODULES
    for each in import_module(f"bench.attacks.{module}").ATTACKS
}
ALL = "all"


def chosen_attacks(names: Sequence[str]) -> list[str]:
    """Those that learn nothing, and those of `--attack`."""
    for name in (name for name in names if name not in (*ATTACKS, ALL)):
        raise UsageError(unknown_name("attack", name, [*ATTACKS, ALL]))
    return [name for name, each in ATTACKS.items() if not each.learns or {name, ALL} & {*names}]
