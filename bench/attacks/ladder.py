"""Run each attack with each recogniser, and turn the searches into per-image values."""

from collections.abc import Sequence
from math import ceil

import numpy as np
import scipy

from bench.attacks import face_crops
from bench.attacks.attack import Attack, Case, NotPossible, Search
from bench.attacks.embeddings import examples
from bench.attacks.registry import ATTACKS
from bench.results.schema import LadderRecord, Metric
from bench.scoring.aggregation import undefined
from bench.scoring.declaration import Evidence, Findings
from facemodels.util.fingerprint import hash_values
from metrics import linkability
from metrics.arrays import Floats
from metrics.gallery import blocks
from metrics.intervals import FEWEST_GROUPS, group_numbers
from metrics.reidentification import distances_to
from metrics.search import People, margins, named

CHANCE, DISTINCTIVE = "chance_risk", "distinctive"
EVIDENTLY_ALIKE = 0.75  # of a recogniser's threshold
NO_OTHER_PHOTOS = f"it needs {FEWEST_GROUPS} people with two photos each: pass --labels"
ONE_PERSON = "a search needs photos of two people"
NO_INTERVAL = "a measure of two distributions of pairs is given without an interval"


def _people_in(evidence: Evidence) -> People:
    """Without labels, photos that a recogniser of the panel finds very alike show one person.

    Otherwise an output that is nearest to another photo of its person would pass for private.
    """
    labels = [sample.person for sample in evidence.samples]
    photos = group_numbers([each.source_hash for each in evidence.kept[examples]])
    labelled = np.array([label is not None for label in labels])
    numbers = group_numbers([sample.cluster for sample in evidence.samples])
    alike = scipy.sparse.csr_array((len(labels),) * 2, dtype=bool)
    for name in evidence.observer.panel if not labelled.all() else ():
        point = evidence.observer.attackers[name]
        rows = np.array([source[name] for source, _ in evidence.observed])
        apart = distances_to(rows, point.distance)
        near = (
            (apart(rows[part]) <= EVIDENTLY_ALIKE * point.threshold)
            & ~(labelled[part, None] & labelled)
            for part in blocks(len(rows), len(rows))
        )
        alike += scipy.sparse.vstack([scipy.sparse.csr_array(each) for each in near], "csr")
    return People(numbers, labelled, photos, alike)


class Searches:
    """The galleries that a run allows, and what chance gives in each."""

    def __init__(self, people: People) -> None:
        self.people = people
        self._chance = {originals: people.chance(originals) for originals in (False, True)}
        sought = people.numbers[~np.isnan(self._chance[False])]
        self.originals = len(set(sought.tolist())) < FEWEST_GROUPS
        """Whether `risk` is against the originals, for lack of other photos."""
        self.chance = self._chance[self.originals]

    def hits(self, search: Search, originals: bool, in_folds: bool = False) -> tuple[Floats, bool]:
        """At the end of the ranking that names more people, and whether that is the far end.

        What is learnt in folds draws a probe towards the other folds' people. The far end would
        then name its own fold, which no real attacker knows.
        """
        both = named(search.probes, search.gallery, self.people, originals)
        both[:, np.isnan(self._chance[originals])] = np.nan
        farthest = not in_folds and bool(np.nansum(both[1]) > np.nansum(both[0]) + 1e-9)
        return both[int(farthest)], farthest


def searches_in(evidence: Evidence) -> Searches | None:
    """None if the photos show only one person."""
    if Searches not in evidence.memo:
        found = Searches(_people_in(evidence)) if evidence.samples else None
        evidence.memo[Searches] = None if found and np.isnan(found.chance).all() else found
    searches: Searches | None = evidence.memo[Searches]
    return searches


def climb(evidence: Evidence) -> Findings:
    found, observer = Findings(), evidence.observer
    attacks = [ATTACKS[name] for name in evidence.attacks]
    if (searches := searches_in(evidence)) is None:
        for attack in attacks:
            _give_up(found, attack, observer.recognisers, ONE_PERSON)
        return found

    case = Case(evidence.kept[examples], searches.people, observer, evidence.attack_data)
    found.columns[CHANCE], tried, far = searches.chance, {}, []
    found.columns[DISTINCTIVE] = _distinctive(case, searches)
    clean: dict[object, Floats] = {}
    for attack in attacks:
        try:
            if attack.needs_other_photos and searches.originals:
                raise NotPossible(NO_OTHER_PHOTOS)
            by_recogniser = attack.run(case)
        except NotPossible as error:
            _give_up(found, attack, observer.recognisers, str(error))
            continue
        learnt_on = [each.source_hash for each in case.attack_data] if attack.learns else []
        tried[attack.name] = hash_values(attack.version, face_crops.VERSION, learnt_on)[:16]
        in_folds = attack.learns and not case.attack_data
        for name, search in by_recogniser.items():
            key = f"{attack.name}.{name}"
            hits, farthest = searches.hits(search, searches.originals, in_folds)
            found.columns[f"risk.{key}"] = hits
            far += [f"risk.{key}"] if farthest else []
            if (shared := (attack.unprotected, name)) not in clean:
                rows = attack.unprotected(case, name)
                clean[shared] = searches.hits(Search(rows, rows), searches.originals)[0]
            found.columns[f"clean_risk.{key}"] = clean[shared]
            if not searches.originals:
                found.metrics |= _linkability(key, search, searches.people)
                if not attack.needs_other_photos:
                    found.columns[f"risk_original.{key}"] = searches.hits(search, True, in_folds)[0]

    files = [sample.file for sample in evidence.samples]
    found.recovered = {files[row]: picture for row, picture in case.recovered.items()}
    found.records["ladder"] = LadderRecord(
        attacks=tried,
        recognisers={name: observer.judges[name].fingerprint for name in observer.recognisers},
        gallery="originals" if searches.originals else "other photos",
        photos=len(files) if searches.originals else int(searches.people.labelled.sum()),
        attack_data=len(case.attack_data) or None,
        least_similar=far,
    )
    return found


def _give_up(found: Findings, attack: Attack, recognisers: Sequence[str], why: str) -> None:
    for ending in ("", *(f".{name}" for name in recognisers)):
        found.metrics[f"risk.{attack.name}{ending}"] = undefined(why)


def _distinctive(case: Case, searches: Searches) -> Floats:
    """Marks the tenth of the people whose unprotected faces lie farthest from anyone else's."""
    people, sought = case.people, ~np.isnan(searches.chance)
    sources = (case.centred("source.plain", name) for name in case.observer.recognisers)
    apart = np.mean([margins(rows, people) for rows in sources], axis=0)[sought]
    numbers, groups = np.unique(people.numbers[sought], return_inverse=True)
    order = np.argsort(-np.bincount(groups, apart) / np.bincount(groups), kind="stable")
    chosen = np.isin(people.numbers, numbers[order[: ceil(len(numbers) / 10)]])
    return np.where(sought, chosen, np.nan)


def _linkability(key: str, search: Search, people: People) -> dict[str, Metric]:
    mated, non_mated = linkability.pair_distances(search.probes, search.gallery, people)
    if not (len(mated) and len(non_mated)):
        return {}
    values = {
        "eer": linkability.equal_error_rate(mated, non_mated),
        "dsys": linkability.linkability(mated, non_mated),
        "dsys_floor": linkability.linkability_floor(len(mated), non_mated),
    }
    return {
        f"{name}.{key}": Metric(value=value, low=None, high=None, n=len(mated), reason=NO_INTERVAL)
        for name, value in values.items()
    }
