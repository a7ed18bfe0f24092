"""What the attacks keep of each pair."""

from collections.abc import Sequence

import numpy as np

from bench.attacks import features
from bench.attacks.attack import Shown
from bench.observation.observer import Observation
from bench.scoring.checks.turned_faces import all_faces
from bench.scoring.declaration import Pair, Target
from bench.scoring.subject import expected_faces
from facemodels.imaging.faces import Face, in_same_place

MOST_FACES_TRIED = 16
KEPT_LEVELS, KEPT_SHARE = 8, 0.25


def _attacked_face(pair: Pair) -> Face:
    """An attacker tries every face, so a decoy in the subject's place hides nothing."""
    bystanders = [] if pair.new_layout else expected_faces(pair.source, pair.output.size)[1:]
    known = [pair.look.face, *bystanders]
    upright = [face for face in pair.output.faces if not in_same_place(face, known)]
    # A turned search also fires on an upright face. The source would then choose among wrong
    # crops of that one face, and so lend the attack a likeness that the output lacks.
    settled = known if all(pair.look.detected.values()) else bystanders
    turned = all_faces(pair)[len(pair.output.faces) :]
    further = [*upright, *(face for face in turned if not in_same_place(face, settled))]
    faces = [pair.look.face, *(face for face in further if not _is_surroundings(pair, face))]
    if len(faces) == 1:
        return faces[0]
    views = [features.plain_view(pair.output, face) for face in faces[:MOST_FACES_TRIED]]
    views.append(features.plain_view(pair.source, pair.source.faces[0]))
    rows = features.embedded(pair.observer, pair.observer.recognisers[-1], views)
    return faces[int(np.linalg.norm(rows[:-1] - rows[-1], axis=1).argmin())]


def _is_surroundings(pair: Pair, face: Face) -> bool:
    """A bystander or a pattern that the source has too, and that only the output's search found."""
    if pair.new_layout:
        return False
    (width, height), (across, down) = pair.source.size, pair.output.size
    sides = (pair.source, face.scaled(width / across, height / down)), (pair.output, face)
    parts = [(scene, place.region(0, scene.size)) for scene, place in sides]
    if not all(box for _, box in parts):
        return False
    old, new = (np.asarray(s.image.resize((24, 24), box=box), int) for s, box in parts)
    return bool((np.abs(new - old).max(axis=2) <= KEPT_LEVELS).mean() >= KEPT_SHARE)


def _place(pair: Pair) -> Face:
    """Where the source's face was, unless the method makes a new picture."""
    return pair.look.face if pair.new_layout else expected_faces(pair.source, pair.output.size)[0]


def targets(pairs: Sequence[Pair], with_pictures: bool) -> dict[str, Target]:
    """By file. `with_pictures` is for the attacks that see more than the face."""
    observer, sources = pairs[0].observer, [(p.source, p.source.faces[0]) for p in pairs]
    faces, places = ([(p.output, find(p)) for p in pairs] for find in (_attacked_face, _place))
    old, new = features.of_faces(observer, sources), features.of_faces(observer, faces, sources)
    if with_pictures:
        old |= features.of_pictures(observer, sources)
        new |= features.of_pictures(observer, places)
    return {
        pair.file: Target(
            Shown(Observation(old, row), sources[row][1], pair.readers[0]),
            Shown(Observation(new, row), places[row][1], pair.readers[1]),
            pair.before,
        )
        for row, pair in enumerate(pairs)
    }
