"""Whether the face search finds everyone equally, in good light and in bad."""

from collections.abc import Iterator

import numpy as np
from PIL import Image

from bench.data.labels import read_rows
from bench.util.progress import progress_display
from bench.validation.examiner import Examiner, load_or_refuse
from bench.validation.report import Measurement, share
from facemodels.imaging.faces import Face
from facemodels.protocols import Finder

LIGHTS = {"full brightness": 1.0, "a fifth of the brightness": 0.2}
GROUPS = ("race", "gender")  # as FairFace's annotators perceived them


def finder(exam: Examiner) -> Iterator[Measurement]:
    fairface, name = exam.dataset("fairface"), exam.suite.roles["finder"]
    search = exam.loader.get(name, Finder)
    rows = exam.thinned(read_rows(fairface / "labels.csv", dict.fromkeys(GROUPS, str)), fairface)
    files, *columns = zip(*rows, strict=True)
    paths = exam.paths(fairface, files)
    for light, gain in LIGHTS.items():
        found = np.zeros(len(rows), bool)
        with progress_display("validate", len(paths), True) as show:
            for number, path in enumerate(paths):
                found[number] = _finds_subject(search, _dimmed(load_or_refuse(path), gain))
                show(number + 1)
        yield share(name, f"recall at {light}", found)
        for labels in map(np.array, columns):
            for group in np.unique(labels):
                yield share(name, f"recall at {light}, {group}", found[labels == group])


def _dimmed(image: Image.Image, gain: float) -> Image.Image:
    return image.point(lambda level: round(level * gain))


def _finds_subject(search: Finder, image: Image.Image) -> bool:
    """Its photos are cut to the face, so a box must hold most of the middle third."""
    width, height = image.size
    middle = Face((width / 3, height / 3, 2 * width / 3, 2 * height / 3))
    return any(middle.share_inside(face) >= 0.5 for face in search.detect(image))
