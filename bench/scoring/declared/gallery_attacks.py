"""Each recogniser alone, on the face with its hair, against all other photos of the run."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from bench.observation.observer import Row
from bench.results.schema import GalleryRecord
from bench.scoring.aggregation import undefined
from bench.scoring.declaration import Declaration, Evidence, Findings
from metrics.arrays import Floats
from metrics.gallery import Gallery
from metrics.intervals import FEW_EVENTS
from metrics.people import Rows
from metrics.reidentification import Distance

FALSE_MATCH_RATES = {"verify_fmr1": 0.01, "verify_fmr01": 0.001}
RANKS = {"rank1": 1, "rank5": 5}
CMC_RANKS = 20
NO_OTHER_PHOTOS = "it needs two photos of one person, and another person: pass --labels"
CLEAN = "clean_"
"""Before an attack's name: the same attack on the unprotected photos."""
ATTACKS = {
    "verify_fmr1": ("Verified, FMR 1%", "matches another photo of the person, at 1% FMR"),
    "verify_fmr01": ("Verified, FMR 0.1%", "matches another photo of the person, at 0.1% FMR"),
    "rank1": ("Rank-1", "is nearest to another photo of the person"),
    "rank5": ("Rank-5", "has another photo of the person among its nearest five"),
    "link_rank1": ("Linked, rank-1", "is nearest to another output of the person"),
    "link_auc": ("Linked, AUC", "is nearer to the person's other outputs than two people are"),
}


def _attack(evidence: Evidence) -> Findings:
    samples, observed, records = evidence.samples, evidence.observed, {}
    # A photo without an identity takes no part: it might show the very person who is sought.
    rows = [row for row, sample in enumerate(samples) if sample.person is not None]
    people, found = np.array([samples[row].person for row in rows]), Findings()
    for name, point in evidence.observer.attackers.items():
        attacker = None
        if 1 < len(set(people.tolist())) < len(people):
            sources, outputs = (
                np.array([observed[row][side][name] for row in rows]) for side in (0, 1)
            )
            attacker = _Attacker(sources, outputs, people, point.distance)
        if attacker and (record := attacker.run()):
            records[name] = record
            for kind, column in attacker.columns.items():
                found.columns[f"{kind}.{name}"] = np.full(len(samples), np.nan)
                found.columns[f"{kind}.{name}"][rows] = column
        for kind in ATTACKS:
            if not (attacker and kind in attacker.columns):
                why = attacker.reasons.get(kind, NO_OTHER_PHOTOS) if attacker else NO_OTHER_PHOTOS
                found.metrics |= {f"{each}{kind}.{name}": undefined(why) for each in ("", CLEAN)}
    found.records["galleries"] = records
    return found


class _Attacker:
    def __init__(self, sources: Row, outputs: Row, people: Rows, distance: Distance) -> None:
        self._sources, self._outputs, self._people = sources, outputs, people
        self._distance, self._photos = distance, np.unique(sources, axis=0, return_inverse=True)[1]
        self.columns: dict[str, Floats] = {}
        self.reasons: dict[str, str] = {}

    def run(self) -> GalleryRecord | None:
        # One after the other, so that only one large gallery is held at a time.
        if (record := self._search()) is None:
            return None
        self._link_outputs()
        return record

    def _search(self) -> GalleryRecord | None:
        clean = self._gallery(self._sources)
        if not len(probes := clean.probes):
            return None
        thresholds = {kind: clean.threshold(rate) for kind, rate in FALSE_MATCH_RATES.items()}
        for kind, rate in FALSE_MATCH_RATES.items():
            self.reasons[kind] = (
                f"a false-match rate of {rate:.1%} needs {FEW_EVENTS / rate:,.0f} pairs of "
                f"different people, and there are {len(clean.impostor_distances):,}"
            )
        curves = []
        for prefix, queries in (("", self._outputs), (CLEAN, self._sources)):
            distances, ranks = clean.mate_distances(queries), clean.ranks(queries)
            for kind, threshold in thresholds.items():
                if threshold is not None:
                    self._add(prefix + kind, probes, [np.mean(d <= threshold) for d in distances])
            for kind, rank in RANKS.items():
                self._add(prefix + kind, probes, ranks <= rank)
            curves.append([float(np.mean(ranks <= k + 1)) for k in range(CMC_RANKS)])
        self.columns[f"{CLEAN}link_rank1"] = self.columns[f"{CLEAN}rank1"]  # the same search
        self._add(f"{CLEAN}link_auc", probes, clean.auc())
        chance = {kind: float(clean.chance(rank).mean()) for kind, rank in RANKS.items()}
        chance |= {"link_rank1": chance["rank1"], "link_auc": 0.5}
        return GalleryRecord(
            photos=len(clean.people),
            people=int(clean.people.max()) + 1,
            impostor_pairs=len(clean.impostor_distances),
            thresholds=thresholds,
            chance=chance,
            cmc=curves[0],
            clean_cmc=curves[1],
        )

    def _link_outputs(self) -> None:
        links = self._gallery(self._outputs)
        self._add("link_rank1", links.probes, links.ranks(self._outputs) == 1)
        self._add("link_auc", links.probes, links.auc())

    def _gallery(self, embeddings: Row) -> Gallery:
        return Gallery(embeddings, self._people.tolist(), self._distance, self._photos)

    def _add(self, kind: str, rows: Rows, values: ArrayLike) -> None:
        if len(rows):
            self.columns.setdefault(kind, np.full(len(self._people), np.nan))[rows] = values


def _declarations() -> Iterator[Declaration]:
    for prefix, probe in (("", "output"), (CLEAN, "unprotected photo")):
        for name, (label, outcome) in ATTACKS.items():
            yield Declaration(
                name=prefix + name,
                label=f"{label}, unprotected" if prefix else label,
                meaning=f"How often an {probe} {outcome}.",
                better="lower",
                is_share=True,
                per="recogniser",
                uses="panel",
                per_run=_attack,
                table=None if prefix else "gallery",
                by_group=prefix + name == "rank1",
            )


METRICS = list(_declarations())
