"""`--attack FILE.py:OBJECT`: the user's own function of examples, probes and a gallery."""

import re
from collections.abc import Sequence
from functools import lru_cache, partial
from types import SimpleNamespace
from typing import Any

from bench.attacks import face_crops
from bench.attacks.attack import Attack, Example, Learn, Search, Shown
from bench.attacks.registry import RESERVED
from bench.errors import UsageError
from bench.observation.observer import Observer
from methods.external.hosted import Hosted
from methods.external.processes import ExternalError

KEPT_FACES = 10_000  # of 60 kB each


def as_attack(hosted: Hosted) -> Attack:
    if not re.fullmatch(r"[A-Za-z][\w-]*", hosted.name):
        raise UsageError(
            f"{hosted.name!r} can't name an attack. Define it with `def`, or give it a `name` of "
            "letters, digits, _ and -."
        )
    if hosted.name in RESERVED:
        raise UsageError(f"The attack {hosted.name} has a name that deidbench uses. Rename it.")
    return Attack(
        name=hosted.name,
        meaning=hosted.summary or "is a plug-in",
        start=partial(_start, hosted),
        learns=True,
        version=hosted.fingerprint,
    )


def _start(hosted: Hosted, observer: Observer) -> Learn:
    @lru_cache(KEPT_FACES)
    def face(shown: Shown) -> SimpleNamespace:
        """Plain values, which hold no way back to a file, and need no import to be read."""
        return SimpleNamespace(
            image=face_crops.face_only(shown.read(), shown.face).image,
            embeddings={n: shown.features[f"plain.{n}"].copy() for n in observer.recognisers},
        )

    def ask(request: str, *arguments: object) -> Any:
        try:
            return hosted.ask(request, *arguments)
        except ExternalError as error:
            raise UsageError(f"The attack {hosted.name} failed: {error}.") from None

    def learn(examples: Sequence[Example]) -> Search:
        ask(
            "keep_examples",
            [
                SimpleNamespace(source=face(e.source), output=face(e.output), person=e.person)
                for e in examples
            ],
        )
        return lambda probes, gallery: {
            hosted.name: ask("attack", [*map(face, probes)], [*map(face, gallery)])
        }

    return learn
