"""`--attacker`: recognisers beside the suite's panel, which get metrics of their own."""

import math
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.errors import UsageError
from bench.suites.suite import Roles, Suite
from facemodels.registry import MODELS, is_onnx_file
from facemodels.util.suggestions import unknown_name
from methods.external.hosted import name_of
from methods.external.plugins import ATTACKERS_GROUP, Target, find_target, plugins

ADVERTISED = ("dlib", "arcface", "facenet")
Given = str | os.PathLike[str] | Callable[..., object]


@dataclass(frozen=True)
class ExtraAttacker:
    name: str
    """In the keys of its metrics."""
    model: str | Target | Callable[..., object]
    """A registry name or an ONNX file; anything else is a plug-in."""
    threshold: float | None


def loadable(attackers: Sequence[ExtraAttacker]) -> list[str]:
    """The models among them that are no plug-ins."""
    return [each.model for each in attackers if isinstance(each.model, str)]


def parse_attackers(given: Sequence[Given], suite: Suite) -> list[ExtraAttacker]:
    """Each is a callable, or NAME, FILE.onnx or FILE.py:OBJECT, which may end in @THRESHOLD."""
    attackers: dict[str, ExtraAttacker] = {}
    for attacker in map(_parse, given):
        if attacker.model in suite.panel:
            if attacker.threshold is not None:
                raise UsageError(f"{attacker.name} is on the panel, whose thresholds are fixed.")
        elif attackers.setdefault(attacker.name, attacker) != attacker:
            raise UsageError(f"Two attackers are both called {attacker.name}. Give one of them.")
    return list(attackers.values())


def _parse(given: Given) -> ExtraAttacker:
    if callable(given):
        return ExtraAttacker(_own_name(name_of(given), "plugin"), given, None)
    model, threshold = _with_threshold(os.fspath(given))
    if is_onnx_file(model):
        return ExtraAttacker(_own_name(Path(model).stem, "onnx"), model, threshold)
    if model in MODELS:
        return ExtraAttacker(model, model, threshold)
    if target := find_target(model, ATTACKERS_GROUP):
        return ExtraAttacker(_own_name(name_of(target), "plugin"), target, threshold)
    problem = unknown_name("attacker", model, [*ADVERTISED, *plugins(ATTACKERS_GROUP)])
    raise UsageError(f"{problem} An attacker can also be FILE.py:OBJECT, or an .onnx file.")


def _with_threshold(text: str) -> tuple[str, float | None]:
    model, at, ending = text.rpartition("@")
    if not at or is_onnx_file(text) or ".py:" in ending:
        return text, None
    try:
        threshold = float(ending)
    except ValueError:
        threshold = math.nan
    if not 0 < threshold < math.inf:
        raise UsageError(f"--attacker {text}: a distance above 0 must follow @, as in @0.6.")
    return model, threshold


def _own_name(name: str, kind: str) -> str:
    """It must not pass for the model, role or metric that it shares a name with."""
    name = re.sub(r"[^\w-]+", "-", name.strip("<>"))
    taken = name in (*MODELS, *Roles.model_fields, "any") or name.startswith("consensus")
    return f"{name}-{kind}" if taken else name
