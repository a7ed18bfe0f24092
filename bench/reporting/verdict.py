"""What a run shows about privacy, and what it doesn't, in plain sentences."""

from collections.abc import Iterator

from bench.attacks.ladder import CHANCE
from bench.attacks.registry import ATTACKS
from bench.reporting.eligibility import value_of
from bench.reporting.tables import CONTEXT, gallery_of
from bench.results.schema import LadderRecord, Metric, Result

NO_LADDER = "No attack was run on these outputs, so nothing here shows that they hide anyone."


def percent(share: float | None) -> str:
    if share is None:
        return "n/a"
    return f"{share:.1%}" if 0 < share < 0.1 or 0.99 < share < 1 else f"{share:.0%}"


def _named(metric: Metric) -> str:
    assert metric.value is not None
    count = metric.value * metric.n  # photos that tie for the nearest share a hit
    about = "about " * (abs(count - round(count)) > 1e-3)
    interval = f", 95% interval {percent(metric.low)} to {percent(metric.high)}"
    return (
        f"{about}{round(count):,} of {metric.n:,} outputs "
        f"({percent(metric.value)}{interval * (metric.low is not None)})"
    )


def strongest(run: Result, kind: str, attack: str = "") -> str | None:
    """The key KIND.ATTACK.RECOGNISER with the highest value."""
    ladder = run.ladder
    keys = (
        f"{kind}.{each}.{recogniser}"
        for each in ([attack] if attack else ladder.attacks if ladder else ())
        for recogniser in (ladder.recognisers if ladder else ())
    )
    values = {key: value for key in keys if (value := value_of(run, key)) is not None}
    return max(values, key=values.__getitem__, default=None)


def _who(key: str, ladder: LadderRecord) -> str:
    _, attack, recogniser = key.split(".", 2)
    far = ", taking the least similar photo," * (key in ladder.least_similar)
    return f"the {attack} attack with {recogniser}{far}"


def _worst(run: Result, privacy: Metric) -> str:
    """At either end several attacks tie, and the one that set privacy is merely the first."""
    key = strongest(run, "risk") if privacy.value in (0, 1) else privacy.set_by
    assert key
    return key


def gist(run: Result) -> str:
    """The verdict in a line."""
    privacy = run.metrics.get("privacy")
    if privacy is None or privacy.value is None:
        return "privacy was not measured"
    worst = _worst(run, privacy)
    return (
        f"privacy {privacy.value:.2f}; the {worst.split('.')[1]} attack names "
        f"{percent(value_of(run, worst))}, where chance is {percent(value_of(run, CHANCE))}"
    )


def _finding(run: Result, ladder: LadderRecord, privacy: Metric) -> Iterator[str]:
    original = strongest(run, "risk_original")
    least = run.metrics[".".join(original.split(".")[:2])].low if original else None
    if privacy.high is not None and round(privacy.high, 2) < 1:
        yield "People can still be recognised."
    elif (least or 0) > 2 * (value_of(run, CHANCE) or 1):  # the original at most doubles chance
        yield "People can still be recognised by someone who holds the original photos."
    else:
        low = "" if privacy.low is None else f", but privacy may be as low as {privacy.low:.2f}"
        yield f"No attack on the face is shown to beat chance here{low}."
    worst = _worst(run, privacy)
    most = strongest(run, "risk") or worst
    # The attack's own interval allows for having picked its best recogniser.
    risk, picked = run.metrics[worst], run.metrics[".".join(worst.split(".")[:2])]
    shown = picked if percent(picked.value) == percent(risk.value) else risk
    yield (
        f"At worst, {_who(worst, ladder)} names the person in {_named(shown)} from the face "
        f"alone. Chance is {percent(value_of(run, CHANCE))}, and from unprotected photos it names "
        f"{percent(value_of(run, f'clean_{worst}'))}."
    )
    if percent(value_of(run, most)) != percent(value_of(run, worst)):
        yield (
            f"Starting from {percent(value_of(run, f'clean_{most}'))}, {_who(most, ladder)} "
            f"names {percent(value_of(run, most))}."
        )
    yield f"The attacker holds {gallery_of(run)}."
    if original:
        yield f"One who also holds the original names {percent(value_of(run, original))}."
    if privacy.seen:
        yield "The method has seen one of the recognisers, so privacy may be too high."


def _context(run: Result) -> Iterator[str]:
    if (share := value_of(run, CONTEXT)) is not None:
        yield (
            f"With the face blacked out, hair, clothes and background name {percent(share)} "
            f"({CONTEXT}). Privacy leaves that out, and no change to the face alone removes it."
        )


def _not_shown(run: Result, ladder: LadderRecord) -> str:
    left = [name for name in ATTACKS if name not in ladder.attacks]
    tried = {name: run.metrics[key] for name in left if (key := f"risk.{name}") in run.metrics}
    unasked = [name for name in left if name not in tried]
    limits = [
        *[f"{' and '.join(unasked)} (add --attack all)"] * bool(unasked),
        *(f"{name} ({metric.reason})" for name, metric in tried.items()),
        *[f"hair, clothes and background ({CONTEXT}, in --suite standard)"]
        * (value_of(run, CONTEXT) is None),
        "stronger recognisers, and people who know the person",
    ]
    return f"Not tested: {'; '.join(limits)}. So this can't show that a photo is safe to release."


def verdict(run: Result) -> list[str]:
    """Paragraphs. The first begins with the answer."""
    privacy, ladder = run.metrics.get("privacy"), run.ladder
    if privacy is None:
        return [NO_LADDER]
    if ladder is None or privacy.value is None:
        counts = run.counts
        why = privacy.reason if counts.scored + counts.no_output_face else "no image was scored"
        return [f"Privacy could not be measured: {why}.", *_context(run)]
    finding = list(_finding(run, ladder, privacy))
    if lost := run.counts.unreadable + run.counts.missing + run.counts.failed:
        finding.append(f"The run is incomplete: {lost} of its images were not attacked.")
    return [" ".join(finding), *_context(run), _not_shown(run, ladder)]
