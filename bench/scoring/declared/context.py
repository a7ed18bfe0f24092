"""Who can be named with the face removed: by hair, clothes and background (Oh et al., 2016)."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from PIL import Image, ImageDraw

from bench.attacks.attack import Search
from bench.attacks.ladder import ONE_PERSON, searches_in
from bench.observation.detection import Scene
from bench.observation.observer import Row, View
from bench.scoring.aggregation import undefined
from bench.scoring.declaration import Declaration, Evidence, Findings, Pair
from bench.scoring.subject import expected_faces
from facemodels.imaging.faces import Face, FaceInImage
from metrics.search import centred

NAME, ROLE, VERSION = "risk.context", "features", 1
SIZE, MARGIN = 168, 0.1


def _faceless(scene: Scene, face: Face) -> FaceInImage:
    (left, top, right, bottom), picture = face.box, scene.image.copy()
    across, down = MARGIN * (right - left) + 1, MARGIN * (bottom - top) + 1
    ImageDraw.Draw(picture).rectangle((left - across, top - down, right + across, bottom + down), 0)
    return FaceInImage(picture.resize((SIZE, SIZE), Image.Resampling.BICUBIC), face)


def _features(pairs: Sequence[Pair]) -> list[Row]:
    subjects = []
    for pair in pairs:
        in_place = expected_faces(pair.source, pair.output.size)[0]
        subjects.append((pair.source, pair.source.faces[0]))
        subjects.append((pair.output, pair.look.face if pair.new_layout else in_place))
    views = [
        View((NAME, VERSION, scene.pixel_hash, face.values), partial(_faceless, scene, face))
        for scene, face in subjects
    ]
    return list(np.reshape(pairs[0].observer.see(ROLE, views), (len(pairs), 2, -1)))


def _search(evidence: Evidence) -> Findings:
    if (searches := searches_in(evidence)) is None:
        return Findings(metrics={NAME: undefined(ONE_PERSON)})
    sources, outputs = (centred(s, "cosine") for s in np.swapaxes(evidence.kept[_features], 0, 1))
    return Findings(columns={NAME: searches.hits(Search(outputs, sources), searches.originals)[0]})


METRICS = [
    Declaration(
        name=NAME,
        label="Context",
        meaning="The share of people named with the face blacked out. No method that changes only "
        "the face gets under it.",
        better="lower",
        is_share=True,
        roles=(ROLE,),
        version=VERSION,
        keep=_features,
        per_run=_search,
        table=None,
    )
]
