"""How much the outputs' faces look like real faces of other people."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from bench.observation.detection import Scene
from bench.observation.observer import Row, View
from bench.results.schema import Metric
from bench.scoring.aggregation import Mean, undefined
from bench.scoring.declaration import UNBOUNDED, Declaration, Evidence, Findings, Pair
from bench.scoring.rows import Rows
from facemodels.imaging.alignment import PORTRAIT
from facemodels.imaging.faces import Face, FaceInImage
from metrics.intervals import group_numbers
from metrics.paired import Difference, differences
from metrics.realism import kernel_distances, realism

DISTANCE, ROLE, VERSION, SIZE = "realism_distance", "features", 1, 140


def _portrait(scene: Scene, face: Face) -> FaceInImage:
    return FaceInImage(FaceInImage(scene.image, face).aligned(PORTRAIT, SIZE), face)


def _features(pairs: Sequence[Pair]) -> list[Row]:
    views = [
        View((DISTANCE, VERSION, scene.pixel_hash, face.values), partial(_portrait, scene, face))
        for pair in pairs
        for scene, face in ((pair.source, pair.source.faces[0]), (pair.output, pair.look.face))
    ]
    return list(np.reshape(pairs[0].observer.see(ROLE, views), (len(pairs), 2, -1)))


def _distances(evidence: Evidence) -> Findings:
    people = group_numbers([sample.cluster for sample in evidence.samples])
    if not people.any():
        return Findings(
            metrics=dict.fromkeys((DISTANCE, "realism"), undefined("it needs two people"))
        )
    sources, outputs = np.swapaxes(evidence.kept[_features], 0, 1)
    return Findings(columns={DISTANCE: kernel_distances(outputs, sources, people)})


class _FromDistance:
    def estimates(self, declared: Declaration, rows: Rows) -> dict[str, Metric]:
        if (found := Mean().estimates(_DISTANCE, rows).get(DISTANCE)) is None:
            return {}
        ends = {"value": found.value, "low": found.high, "high": found.low}
        update = {key: None if end is None else float(realism(end)) for key, end in ends.items()}
        return {declared.name: found.model_copy(update=update)}

    def difference(
        self, declared: Declaration, key: str, old: Rows, new: Rows
    ) -> Difference | None:
        if not (DISTANCE in old.names and DISTANCE in new.names):
            return None
        before, after = ({DISTANCE: side.required(DISTANCE)} for side in (old, new))
        return differences(before, after, [], old.people(), lambda m: {key: realism(m[DISTANCE])})[
            key
        ]


_DISTANCE = Declaration(
    name=DISTANCE,
    label="Distance from real faces",
    meaning="The kernel distance between the DINOv2 features of the outputs' faces and of other "
    "people's real faces.",
    better="lower",
    range=UNBOUNDED,
    roles=(ROLE,),
    version=VERSION,
    keep=_features,
    per_run=_distances,
)
METRICS = [
    Declaration(
        name="realism",
        label="Realism",
        meaning="How much the faces look like real ones: 1 if their kernel distance from other "
        "people's real faces is 0, and a half if it is 20.",
        better="higher",
        roles=(ROLE,),
        version=VERSION,
        aggregation=_FromDistance(),
        table=None,
    ),
    _DISTANCE,
]
