"""A run's re-identification figures, beside those of strangers who merely look alike."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict

import metrics
from bench.observation.observer import Observation, Observer
from bench.results.metric_names import GUESSES
from bench.results.schema import AttackerRecord, Combination, Metric, Reidentification, Sample
from bench.scoring.aggregate import CONSENSUS_SIZES, matches, undefined
from bench.scoring.per_image import guesses
from metrics.strangers import stranger_rate

KIND_OF_PERSON = [GUESSES.index(guess) for guess in ("gender", "age_group", "ethnicity")]
NO_IDENTITIES = "strangers need known identities: pass --labels"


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
                yield f"{figure}.{name}", undefined(NO_IDENTITIES)
            else:
                estimate = stranger_rate(
                    sources, candidates, kinds, people, point.threshold, point.distance
                )
                yield f"{figure}.{name}", Metric(**asdict(estimate))


def reidentification(samples: Sequence[Sample], observer: Observer) -> Reidentification:
    records = {
        name: AttackerRecord(**asdict(point), fingerprint=observer.judges[name].fingerprint)
        for name, point in observer.attackers.items()
    }
    return panel_findings(samples, records, observer.panel)


def panel_findings(
    samples: Sequence[Sample], records: Mapping[str, AttackerRecord], panel: Sequence[str]
) -> Reidentification:
    found = matches(samples, panel)

    def matched_by(k: int) -> list[str]:
        agreed = metrics.consensus(found, k)
        return [sample.file for sample, hit in zip(samples, agreed, strict=True) if hit]

    return Reidentification(
        panel={name: records[name] for name in panel},
        extra={name: each for name, each in records.items() if name not in panel},
        combinations=[
            Combination(attackers=list(names), matches=count)
            for names, count in metrics.exclusive_combinations(found).items()
        ],
        consensus_matches={
            str(k): matched_by(k) if k <= len(panel) else None for k in CONSENSUS_SIZES
        },
    )
