"""`--attacker`: recognisers beside the suite's panel, which get figures of their own."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.errors import UsageError
from bench.suites.suite import Roles, Suite
from facemodels.registry import MODELS, is_onnx_file
from facemodels.util.suggestions import unknown_name

ADVERTISED = ("dlib", "arcface", "facenet")


@dataclass(frozen=True)
class ExtraAttacker:
    name: str
    """In the names of its figures."""
    model: str
    threshold: float | None


def parse_attackers(given: Sequence[str], suite: Suite) -> list[ExtraAttacker]:
    """Each is NAME or FILE.onnx, and may end in @THRESHOLD."""
    attackers: dict[str, ExtraAttacker] = {}
    for attacker in map(_parse, given):
        if attacker.model in suite.panel:
            if attacker.threshold is not None:
                raise UsageError(f"{attacker.name} is on the panel, whose thresholds are fixed.")
        elif attackers.setdefault(attacker.name, attacker) != attacker:
            raise UsageError(f"Two attackers are both called {attacker.name}. Give one of them.")
    return list(attackers.values())


def _parse(text: str) -> ExtraAttacker:
    model, at, ending = text.rpartition("@")
    if not at or is_onnx_file(text):
        model, threshold = text, None
    else:
        try:
            threshold = float(ending)
        except ValueError:
            threshold = math.nan
        if not 0 < threshold < math.inf:
            raise UsageError(f"--attacker {text}: a distance above 0 must follow @, as in @0.6.")
    if not is_onnx_file(model):
        if model not in MODELS:
            problem = unknown_name("attacker", model, ADVERTISED)
            raise UsageError(f"{problem} An attacker can also be the path of an .onnx file.")
        return ExtraAttacker(model, model, threshold)
    name = re.sub(r"[^\w-]+", "-", Path(model).stem)
    # A file must not pass for the model, role or figure that it shares a name with.
    taken = (
        name in MODELS
        or name in Roles.model_fields
        or name.startswith("consensus")
        or name == "any"
    )
    return ExtraAttacker(name + "-onnx" * taken, model, threshold)
