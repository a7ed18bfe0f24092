"""How real each output's face looks, and how like other people's real faces the set is."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from bench.observation.detection import Scene
from bench.observation.observer import Row, View
from bench.results.schema import Metric
from bench.scoring.aggregation import Mean, undefined
from bench.scoring.declaration import UNBOUNDED, Declaration, Evidence, Findings, Pair
from bench.scoring.rows import Rows
from facemodels.flaws import NAME, SIZE
from facemodels.imaging.alignment import PORTRAIT
from facemodels.imaging.faces import Face, FaceInImage
from facemodels.protocols import Appraiser
from metrics import intervals
from metrics.arrays import Floats
from metrics.paired import Difference, differences
from metrics.realism import face_realism, kernel_distances, realism
from metrics.resampling import resampled_means
from metrics.summary import TOO_FEW, groups_of

FACES, DISTANCE, ROLE = "realism", "realism_distance", "features"
VERSION = 2  # new weights for the head need a new one too
VERDICT = 3  # the values of an appraisal that come before its features


def _portrait(scene: Scene, face: Face) -> FaceInImage:
    return FaceInImage(FaceInImage(scene.image, face).aligned(PORTRAIT, SIZE), face)


def _appraisals(pairs: Sequence[Pair]) -> list[Row]:
    views = [
        View((DISTANCE, VERSION, scene.pixel_hash, face.values), partial(_portrait, scene, face))
        for pair in pairs
        for scene, face in ((pair.source, pair.source.faces[0]), (pair.output, pair.look.face))
    ]
    observer = pairs[0].observer
    rows = observer.answers(NAME, observer.model(NAME, Appraiser), "appraise", views, rough=True)
    return list(np.reshape(rows, (len(pairs), 2, -1)))


def _measure(evidence: Evidence) -> Findings:
    found = Findings(metrics=dict.fromkeys((DISTANCE, FACES), undefined("it needs two people")))
    if not evidence.samples:
        return found
    sources, outputs = np.swapaxes(evidence.kept[_appraisals], 0, 1)
    found.columns[FACES] = face_realism(outputs[:, :VERDICT], sources[:, :VERDICT])
    people = intervals.group_numbers([sample.cluster for sample in evidence.samples])
    if people.any():
        found.columns[DISTANCE] = kernel_distances(
            outputs[:, VERDICT:], sources[:, VERDICT:], people
        )
    return found


def _columns(rows: Rows) -> dict[str, Floats]:
    return {name: rows.required(name) for name in (FACES, DISTANCE)}


def _formula(means: Mapping[str, Floats]) -> dict[str, Floats]:
    return {FACES: realism(means[FACES], means[DISTANCE])}


def _of_the_set_alone(rows: Rows) -> Metric:
    """As release 0.1.0 defined it, to check its stored results."""
    found = Mean().estimates(_DISTANCE, rows)[DISTANCE]
    ends = {"value": found.value, "low": found.high, "high": found.low}
    update = {key: None if end is None else float(realism(1, end)) for key, end in ends.items()}
    return found.model_copy(update=update)


class _FacesAndSet:
    def estimates(self, declared: Declaration, rows: Rows) -> dict[str, Metric]:
        if DISTANCE not in rows.names:
            return {}
        if rows.lineup.has_earlier_attacks:
            return {FACES: _of_the_set_alone(rows)}
        table, count = np.column_stack(list(_columns(rows).values())), len(rows.samples)
        totals = intervals.group_totals(table, groups_of(rows.people(), count))
        value = float(realism(*table.mean(axis=0)))
        if len(totals) < intervals.FEWEST_GROUPS:
            return {FACES: Metric(value=value, low=None, high=None, n=count, reason=TOO_FEW)}
        resampled = realism(*resampled_means(totals, 0).T)
        low, high = intervals.percentile_interval(resampled, len(totals))
        return {FACES: Metric(value=value, low=min(low, value), high=max(high, value), n=count)}

    def difference(
        self, declared: Declaration, key: str, old: Rows, new: Rows
    ) -> Difference | None:
        if not all({FACES, DISTANCE} <= set(side.names) for side in (old, new)):
            return None
        return differences(_columns(old), _columns(new), [], old.people(), _formula)[key]


_DISTANCE = Declaration(
    name=DISTANCE,
    label="Distance from real faces",
    meaning="The kernel distance between the DINOv2 features of the outputs' faces and of other "
    "people's real faces.",
    better="lower",
    range=UNBOUNDED,
    roles=(ROLE,),
    version=VERSION,
    keep=_appraisals,
    per_run=_measure,
)
METRICS = [
    Declaration(
        name=FACES,
        label="Realism",
        meaning="How real the faces look: the mean of each face's freedom from flaws that its "
        "source lacks, halved with each 20 of the set's distance from real faces.",
        better="higher",
        roles=(ROLE,),
        version=VERSION,
        keep=_appraisals,
        per_run=_measure,
        aggregation=_FacesAndSet(),
        table=None,
    ),
    _DISTANCE,
]
