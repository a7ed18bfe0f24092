"""A run's attacks with other photos: verification, search, linking, and knowing the method."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bench.figure_names import ATTACKS, CLEAN
from bench.figures import undefined
from bench.observe import Observation, Observer
from bench.result import GalleryRecord, Metric, Sample
from metrics import informed
from metrics.fluid import Floats
from metrics.gallery import Gallery
from metrics.intervals import FEW_EVENTS
from metrics.reidentification import Distance

FALSE_MATCH_RATES = {"verify_fmr1": 0.01, "verify_fmr01": 0.001}
RANKS = {"rank1": 1, "rank5": 5}
CMC_RANKS = 20
NO_OTHER_PHOTOS = "it needs two photos of one person, and another person: pass --labels"


@dataclass
class Findings:
    figures: dict[str, dict[str, float]] = field(default_factory=dict)
    """By file: more columns for its row."""
    records: dict[str, GalleryRecord] = field(default_factory=dict)
    undefined: dict[str, Metric] = field(default_factory=dict)


def attack(
    samples: Sequence[Sample],
    observed: Sequence[tuple[Observation, Observation]],
    observer: Observer,
) -> Findings:
    # A photo without an identity takes no part: it might show the very person who is sought.
    known = [(s, pair) for s, pair in zip(samples, observed, strict=True) if s.person is not None]
    people, found = np.array([sample.person for sample, _ in known]), Findings()
    for name, point in observer.attackers.items():
        attacker = None
        if 1 < len(set(people.tolist())) < len(people):
            sources, outputs = (
                np.array([pair[side][name] for _, pair in known], float) for side in (0, 1)
            )
            attacker = _Attacker(sources, outputs, people, point.distance)
        if attacker and (record := attacker.run()):
            found.records[name] = record
            for kind, column in attacker.columns.items():
                for row, value in column.items():
                    found.figures.setdefault(known[row][0].file, {})[f"{kind}.{name}"] = value
        for kind in ATTACKS:
            if not (attacker and attacker.columns.get(kind)):
                why = attacker.reasons.get(kind, NO_OTHER_PHOTOS) if attacker else NO_OTHER_PHOTOS
                found.undefined |= {f"{each}{kind}.{name}": undefined(why) for each in ("", CLEAN)}
    return found


class _Attacker:
    def __init__(
        self, sources: Floats, outputs: Floats, people: NDArray[np.intp], distance: Distance
    ) -> None:
        self._sources, self._outputs, self._people = sources, outputs, people
        self._distance, self._photos = distance, np.unique(sources, axis=0, return_inverse=True)[1]
        self.columns: dict[str, dict[int, float]] = {}
        self.reasons: dict[str, str] = {}

    def run(self) -> GalleryRecord | None:
        everyone = np.arange(len(self._people))
        clean, linked = (self._gallery(each, everyone) for each in (self._sources, self._outputs))
        if not len(probes := clean.probes):
            return None
        thresholds = {kind: clean.threshold(rate) for kind, rate in FALSE_MATCH_RATES.items()}
        for kind, rate in FALSE_MATCH_RATES.items():
            self.reasons[kind] = (
                f"a false-match rate of {rate:.1%} needs {FEW_EVENTS / rate:,.0f} pairs of "
                f"different people, and there are {len(clean.impostor_distances):,}"
            )
        curves = []
        for prefix, queries, links in (("", self._outputs, linked), (CLEAN, self._sources, clean)):
            distances, ranks = clean.mate_distances(queries), clean.ranks(queries)
            for kind, threshold in thresholds.items():
                if threshold is not None:
                    self._add(prefix + kind, probes, [np.mean(d <= threshold) for d in distances])
            for kind, rank in RANKS.items():
                self._add(prefix + kind, probes, ranks <= rank)
            link_ranks = ranks if links is clean else links.ranks(queries)
            self._add(f"{prefix}link_rank1", probes, link_ranks == 1)
            self._add(f"{prefix}link_auc", probes, links.auc())
            curves.append([float(np.mean(ranks <= k + 1)) for k in range(CMC_RANKS)])
        chance = {kind: float(clean.chance(rank).mean()) for kind, rank in RANKS.items()}
        chance |= {"link_rank1": chance["rank1"], "link_auc": 0.5, **self._inform(clean)}
        return GalleryRecord(
            photos=len(everyone),
            people=int(clean.people.max()) + 1,
            impostor_pairs=len(clean.impostor_distances),
            thresholds=thresholds,
            chance=chance,
            cmc=curves[0],
            clean_cmc=curves[1],
        )

    def _inform(self, clean: Gallery) -> dict[str, float]:
        """Returns the chance levels.

        The gallery holds only the attacked fold, since the map favours those it was learnt on.
        """
        kinds = ("unmapped_rank1", "informed_rank1")
        if clean.people.max() + 1 < informed.FEWEST_PEOPLE:
            self.reasons |= dict.fromkeys(kinds, f"it needs {informed.FEWEST_PEOPLE} people")
            return {}
        sources, outputs, chances = clean.points, clean.placed(self._outputs), []
        for held in informed.held_out(clean.people):
            rows = np.flatnonzero(held)
            gallery = self._gallery(sources, rows)
            mapped = informed.undone(outputs[held], outputs[~held], sources[~held])
            unprotected = gallery.ranks(sources[held]) == 1
            for kind, queries in zip(kinds, (outputs[held], mapped), strict=True):
                self._add(kind, rows[gallery.probes], gallery.ranks(queries) == 1)
                self._add(CLEAN + kind, rows[gallery.probes], unprotected)
            chances += list(gallery.chance(1)) if len(gallery.probes) else []
        return dict.fromkeys(kinds, float(np.mean(chances)))

    def _gallery(self, embeddings: Floats, rows: NDArray[np.intp]) -> Gallery:
        people = self._people[rows].tolist()
        return Gallery(embeddings[rows], people, self._distance, self._photos[rows])

    def _add(self, kind: str, rows: NDArray[np.intp], values: ArrayLike) -> None:
        pairs = zip(rows.tolist(), np.asarray(values, float).tolist(), strict=True)
        self.columns.setdefault(kind, {}).update(pairs)
