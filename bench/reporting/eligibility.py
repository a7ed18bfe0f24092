"""Which runs may be ranked together: an easier examination must not buy a rank."""

from collections import Counter
from collections.abc import Iterator, Mapping

from bench.attacks.registry import ATTACKS
from bench.results.schema import LadderRecord, Result
from bench.scoring.registry import BUILT_IN
from methods.fluid.parameters import TRAITS
from methods.registry import METHODS

Runs = Mapping[str, Result]
MUST_BE_UNSEEN = ("sid", "privacy", "realism")
SHARED_LABELS = (
    "FLUID's second guidance network and the embedded judge learnt pose, gaze, emotion and "
    "demographics from the same labels, which flatters FLUID on those."
)


def value_of(run: Result, key: str) -> float | None:
    return run.metrics[key].value if key in run.metrics else None


def has_value(runs: Runs, key: str) -> bool:
    return any(value_of(run, key) is not None for run in runs.values())


def is_control(run: Result) -> bool:
    return run.method.name in METHODS and METHODS[run.method.name].is_control


def caveat_of(run: Result) -> str | None:
    if TRAITS in run.method.seen:
        return SHARED_LABELS
    entry = METHODS.get(run.method.name)
    return entry.caveat if entry else None


def objections(runs: Runs) -> dict[str, list[str]]:
    """For each run that earns no rank, the reasons."""
    partial = {name: ["was run with --only"] for name, run in runs.items() if run.only}
    runs = {name: run for name, run in runs.items() if not run.only}
    scored = has_value(runs, "score")
    current = {n: run for n, run in runs.items() if run.ladder and not run.has_earlier_attacks}
    attacks, recognisers = (
        _required_attacks(current or runs),
        _required_recognisers(current or runs),
    )

    def against(run: Result) -> Iterator[str]:
        keys = MUST_BE_UNSEEN if scored else ("sid",)
        if seen := [BUILT_IN[k].label for k in keys if k in run.metrics and run.metrics[k].seen]:
            yield f"has seen a model behind {' and '.join(seen)}"
        if not run.complete:
            yield "is incomplete"
        if not scored:
            return
        if run.ladder is None or value_of(run, "score") is None:
            yield "has no score"
            return
        if has_value(runs, "realism") and value_of(run, "realism") is None:
            yield "has no realism"
        if current and run.has_earlier_attacks:
            yield "faced the weaker attacks of deidbench 0.1.0"
            return
        yield from _easier(run.ladder, attacks, recognisers)

    return {name: found for name, run in runs.items() if (found := list(against(run)))} | partial


def _easier(
    ladder: LadderRecord, attacks: Mapping[str, str], recognisers: Mapping[str, str]
) -> Iterator[str]:
    if skipped := [name for name in attacks if name not in ladder.attacks]:
        yield f"did not face {', '.join(skipped)}"
    if other := [name for name, each in ladder.attacks.items() if each != attacks.get(name, each)]:
        yield f"faced {', '.join(other)} with other --attack-data or in another version"
    faced = set(ladder.recognisers.values())
    if lacking := sorted(name for each, name in recognisers.items() if each not in faced):
        yield f"was not attacked with the others' {', '.join(lacking)}"


def _required_attacks(runs: Runs) -> dict[str, str]:
    """The built-in attacks that any run faced, and the plug-ins that half did, with their hashes.

    An entrant chooses `--attack-data`, and poor data disarms an attack. So folds of the run's own
    people set the standard, or else the most data, however many runs used something else.
    """
    ladders = [run.ladder for _, run in sorted(runs.items()) if run.ladder]
    uses = Counter(each for ladder in ladders for each in ladder.attacks.items())

    def standard(name: str) -> str:
        faced = [ladder for ladder in ladders if name in ladder.attacks]
        best = max(
            faced,
            key=lambda one: (one.attack_data or float("inf"), uses[name, one.attacks[name]]),
        )
        return best.attacks[name]

    faced = Counter(name for ladder in ladders for name in ladder.attacks)
    return {n: standard(n) for n in faced if n in ATTACKS or 2 * faced[n] >= len(ladders)}


def _required_recognisers(runs: Runs) -> dict[str, str]:
    """By fingerprint, since anyone can give a weak model a strong one's name.

    Those of any run's suite, each with the weights that most runs had, and those of `--attacker`
    that half of the runs faced. One entrant's own recogniser can only lower that entrant's privacy.
    """
    ladders = [(r.ladder, r.reidentification.extra) for _, r in sorted(runs.items()) if r.ladder]
    uses = Counter(each for ladder, _ in ladders for each in set(ladder.recognisers.values()))
    most: Counter[str] = Counter()
    for ladder, _ in ladders:
        most |= Counter({name: uses[each] for name, each in ladder.recognisers.items()})
    return {
        each: name
        for ladder, extra in ladders
        for name, each in ladder.recognisers.items()
        if (2 * uses[each] >= len(ladders) if name in extra else uses[each] == most[name])
    }
