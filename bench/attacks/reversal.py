"""Learn from other people how to get a source's pixels back, and recognise the result.

After Todt et al., "Fantômas: Understanding Face Anonymization Reversibility" (arXiv 2210.10651).
"""

from collections.abc import Sequence
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from bench.attacks import face_crops
from bench.attacks.attack import MOST_EXAMPLES, Attack, Case, Search
from bench.attacks.embeddings import Example
from bench.attacks.rearrangement import Rearrangement, Rearrangements
from bench.observation.observer import View
from facemodels.imaging.faces import Face
from facemodels.imaging.images import hash_pixels, load_image
from metrics.arrays import Floats
from metrics.search import centred

WIDTH, HEIGHT = 80, 96
AT_ONCE = 32


def _face_box(image: Image.Image, face: Face) -> NDArray[np.float32]:
    """In floats: averaging a blurred face's pixels gives the precision that undoing it needs."""
    left, top, right, bottom = face.box
    whole = (int(np.floor(left)), int(np.floor(top)), int(np.ceil(right)), int(np.ceil(bottom)))
    inside = np.clip(whole, 0, np.array(image.size * 2))
    padding = [
        (inside[1] - whole[1], whole[3] - inside[3]),
        (inside[0] - whole[0], whole[2] - inside[2]),
    ]
    within = (left - whole[0], top - whole[1], right - whole[0], bottom - whole[1])
    bands = (
        Image.fromarray(np.pad(np.asarray(band, np.float32), padding, "edge"))
        for band in image.crop(tuple(inside.tolist())).split()
    )
    small = [band.resize((WIDTH, HEIGHT), Image.Resampling.BICUBIC, within) for band in bands]
    return np.stack([np.asarray(band, np.float32) / 255 for band in small], axis=-1)


def _read(path: Path, face: Face) -> NDArray[np.float32]:
    return _face_box(load_image(path), face)


def _view(picture: Image.Image, example: Example) -> View:
    left, top, right, _ = example.output_face.box
    face = example.output_face.shifted(-left, -top)
    face = face.scaled(WIDTH / (right - left), WIDTH / (right - left))
    shaped = picture.resize((WIDTH, max(1, round(face.box[3]))), Image.Resampling.BICUBIC)
    key = ("reversed", face_crops.VERSION, hash_pixels(shaped), face.points.tolist())
    return View(key, partial(face_crops.face_only, shaped, face))


def _reversal(case: Case) -> dict[str, Search]:
    from bench.attacks.restoration import Restorer  # it imports PyTorch

    read, observer = lru_cache(3 * MOST_EXAMPLES)(_read), case.observer
    rearrangements, searches = Rearrangements(case.examples[0]), dict[str, Search]()

    def outputs(examples: Sequence[Example], moved: Rearrangement | None) -> NDArray[np.float32]:
        if moved is None:
            return np.stack([read(each.output, each.output_face) for each in examples])
        undone = (moved.undone(load_image(each.output), each.output_face) for each in examples)
        return np.stack([_face_box(*each) for each in undone])

    for training, rows in case.splits():
        moved = rearrangements.learn(training)
        sources = np.stack([read(each.source, each.source_face) for each in training])
        restore = Restorer(outputs(training, moved), sources)
        found = {name: list[NDArray[np.float32]]() for name in observer.recognisers}
        for start in range(0, len(rows), AT_ONCE):
            part = rows[start : start + AT_ONCE].tolist()
            examples = [case.examples[row] for row in part]
            levels = (restore(outputs(examples, moved)) * 255).round().clip(0, 255)
            pictures = [Image.fromarray(each) for each in levels.astype(np.uint8)]
            case.recovered.update(zip(part, pictures, strict=True))
            views = list(map(_view, pictures, examples))
            for name in found:
                found[name] += observer.see(name, views)
        for name, embeddings in found.items():
            if name not in searches:
                gallery = _sources(case, name)
                searches[name] = Search(np.zeros_like(gallery), gallery)
            searches[name].probes[rows] = centred(embeddings, observer.distance(name))
    return searches


def _sources(case: Case, recogniser: str) -> Floats:
    return case.centred("source.plain", recogniser)


ATTACKS = [
    Attack(
        name="reversal",
        meaning="learns from other people's photos how to undo the method, and then recognises",
        run=_reversal,
        unprotected=_sources,
        learns=True,
    )
]
