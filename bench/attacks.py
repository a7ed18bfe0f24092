"""A run's re-identification figures, beside those of strangers who merely look alike."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict

import metrics
from bench.observe import Observation, Observer
from bench.result import AttackerRecord, Combination, Metric, Reidentification, Sample
from bench.scoring import GUESSES, guesses
from metrics.strangers import stranger_rate

CONSENSUS_SIZES = (2, 3)
KIND_OF_PERSON = [GUESSES.index(guess) for guess in ("gender", "age_group", "ethnicity")]
NO_IDENTITIES = "strangers need known identities: pass --labels"


def counted_rate(findings: Sequence[float], samples: Sequence[Sample]) -> Metric:
    estimate = metrics.rate(findings, [sample.person for sample in samples])
    return Metric(**asdict(estimate), matches=round(sum(findings)))


def _undefined(reason: str) -> Metric:
    return Metric(value=None, low=None, high=None, n=0, reason=reason)


def _matches(samples: Sequence[Sample], names: Iterable[str]) -> dict[str, list[float]]:
    return {name: [each.figures[f"reid.{name}"] for each in samples] for name in names}


def rates(samples: Sequence[Sample], observer: Observer) -> Iterator[tuple[str, Metric]]:
    """Over all pairs; and as the template paper's section 6.3.1, over those with two faces."""
    with_face = [sample for sample in samples if sample.status == "scored"]
    for kind, pairs in (("reid", samples), ("reid_detected", with_face)):
        matches = _matches(pairs, observer.panel)
        findings = _matches(pairs, observer.attackers) | {
            f"consensus{k}": metrics.consensus(matches, k).tolist()
            for k in CONSENSUS_SIZES
            if k <= len(matches)
        }
        for name, found in findings.items():
            faceless = samples and not pairs
            metric = _undefined("no output has a face") if faceless else counted_rate(found, pairs)
            yield f"{kind}.{name}", metric
        for k in (k for k in CONSENSUS_SIZES if k > len(matches)):
            reason = f"a consensus of {k} needs {k} recognisers, and the panel has {len(matches)}"
            yield f"{kind}.consensus{k}", _undefined(reason)


def stranger_rates(
    samples: Sequence[Sample],
    observed: Sequence[tuple[Observation, Observation]],
    observer: Observer,
) -> Iterator[tuple[str, Metric]]:
    people = [sample.person for sample in samples]
    kinds = [tuple(guesses(source)[i] for i in KIND_OF_PERSON) for source, _ in observed]
    for name, point in observer.attackers.items():
        sources, outputs = ([pair[side][name] for pair in observed] for side in (0, 1))
        for figure, candidates in (("strangers", sources), ("stranger_outputs", outputs)):
            if all(person is None for person in people):
                yield f"{figure}.{name}", _undefined(NO_IDENTITIES)
            else:
                estimate = stranger_rate(
                    sources, candidates, kinds, people, point.threshold, point.distance
                )
                yield f"{figure}.{name}", Metric(**asdict(estimate))


def reidentification(samples: Sequence[Sample], observer: Observer) -> Reidentification:
    matches = _matches(samples, observer.panel)

    def matched_by(k: int) -> list[str]:
        agreed = metrics.consensus(matches, k)
        return [sample.file for sample, hit in zip(samples, agreed, strict=True) if hit]

    records = {
        name: AttackerRecord(**asdict(point), fingerprint=observer.judges[name].fingerprint)
        for name, point in observer.attackers.items()
    }
    return Reidentification(
        panel={name: records[name] for name in observer.panel},
        extra={name: each for name, each in records.items() if name not in observer.panel},
        combinations=[
            Combination(attackers=list(names), matches=count)
            for names, count in metrics.exclusive_combinations(matches).items()
        ],
        consensus_matches={
            str(k): matched_by(k) if k <= len(matches) else None for k in CONSENSUS_SIZES
        },
    )
