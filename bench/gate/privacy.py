"""Whether a baseline can guard privacy, and what to tell the user if it can't."""

from collections.abc import Iterator, Sequence

from bench.gate.rules import USUAL, Rules
from bench.reporting.eligibility import value_of
from bench.results.schema import Run
from bench.scoring.registry import BUILT_IN
from bench.util.table_formats import listed

RENEW = (
    "Run the baseline's method again with this release and the candidate's options, and save that "
    "run with `bench baseline`."
)


def unguarded(rules: Rules, baseline: Run, candidate: Run) -> list[str]:
    """The default checks that are passed over, for lack of a value from today's attacks."""
    is_of_an_earlier_release = None in (baseline.verdict, candidate.verdict)
    return [
        name
        for name in USUAL
        if BUILT_IN[name].every_face and name in rules.gate and not rules.names(name)
        if is_of_an_earlier_release or value_of(baseline, name) is None
    ]


def faced_more(baseline: Run, candidate: Run) -> bool:
    """Whether the candidate faced the baseline's attacks and recognisers, and further ones."""
    ladders = filter(None, (baseline.ladder, candidate.ladder))
    faced = [{*each.attacks.items(), *each.recognisers.values()} for each in ladders]
    return len(faced) == 2 and faced[0] < faced[1]


def warnings(
    left_out: Sequence[str],
    compared: Sequence[str],
    baseline: Run,
    candidate: Run,
    on_shared_images: bool,
) -> Iterator[str]:
    if gainable := [name for name in left_out if value_of(candidate, name) is not None]:
        yield f"This baseline has no value to guard {listed(gainable)} with. {RENEW}"
    elif on_shared_images and "privacy" in left_out:
        yield "Shared images can't guard privacy. Compare whole runs for that."
    if "privacy" in compared and faced_more(baseline, candidate):
        yield f"The candidate faced further attacks, which may lower its privacy. {RENEW}"
