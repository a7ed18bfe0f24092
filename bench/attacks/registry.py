"""The built-in attacks on the person, which all run, and the further ones of `--attack`."""

import os
from collections import Counter
from collections.abc import Callable, Sequence

from bench.attacks.direct import NAIVE, NORMALISED, PARROT
from bench.attacks.informed import INFORMED
from bench.attacks.reversal import REVERSAL
from bench.attacks.trained import TRAINED
from bench.errors import UsageError
from facemodels.util.suggestions import unknown_name
from methods.external.hosted import name_of
from methods.external.plugins import Target, find_target, plugins

ATTACKS = {each.name: each for each in (NAIVE, NORMALISED, PARROT, REVERSAL, TRAINED, INFORMED)}
"""`informed` comes last, since it weighs the others' opinions too."""
ALL = "all"
RESERVED = (*ATTACKS, ALL, "attributes", "context", "source", "unchanged")
GROUP = "deidbench.attacks"
Source = Target | Callable[..., object]


def further_attacks(
    given: Sequence[str | os.PathLike[str] | Callable[..., object]],
) -> list[Source]:
    others = (each for each in given if not (isinstance(each, str) and each in (*ATTACKS, ALL)))
    sources = list(dict.fromkeys(each if callable(each) else _target(each) for each in others))
    for name, count in Counter(map(name_of, sources)).items():
        if count > 1:
            raise UsageError(f"Two attacks are both called {name}. Rename one of them.")
    return sources


def _target(given: str | os.PathLike[str]) -> Target:
    if target := find_target(text := os.fspath(given), GROUP):
        return target
    known = [*ATTACKS, ALL, *plugins(GROUP)]
    raise UsageError(f"{unknown_name('attack', text, known)} It can also be FILE.py:FUNCTION.")
