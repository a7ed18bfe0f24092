"""The attacks that learn nothing, and always run."""

from bench.attacks.attack import Attack, Case, Search, table
from metrics.arrays import Floats
from metrics.gallery import placed


def _as_it_is(case: Case, recogniser: str, side: str = "source") -> Floats:
    rows = table(case.examples, f"{side}.plain.{recogniser}")
    return placed(rows, case.observer.distance(recogniser))


def _restored(case: Case, recogniser: str, side: str = "source") -> Floats:
    return case.centred(f"{side}.restored", recogniser)


def _naive(case: Case) -> dict[str, Search]:
    return {
        name: Search(_as_it_is(case, name, "output"), _as_it_is(case, name))
        for name in case.observer.recognisers
    }


def _normalised(case: Case) -> dict[str, Search]:
    return {
        name: Search(_restored(case, name, "output"), _restored(case, name))
        for name in case.observer.recognisers
    }


def _parrot(case: Case) -> dict[str, Search]:
    outputs = {name: _restored(case, name, "output") for name in case.observer.recognisers}
    return {name: Search(rows, rows) for name, rows in outputs.items()}


ATTACKS = [
    Attack(
        name="naive",
        meaning="gives the output's face to a recogniser as it is",
        run=_naive,
        unprotected=_as_it_is,
    ),
    Attack(
        name="normalised",
        meaning="first restores the face's proportions, levels and colour, and removes noise",
        run=_normalised,
        unprotected=_restored,
    ),
    Attack(
        name="parrot",
        meaning="puts the gallery through the same method",
        run=_parrot,
        unprotected=_restored,
        needs_other_photos=True,
    ),
]
