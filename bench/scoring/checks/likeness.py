"""What a run keeps of each pair, to tell afterwards which pictures are the same picture."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from bench.observation.observer import Observation, Row
from bench.scoring.checks.mixups import SKETCH_SIDE, unit_levels

Thumbnail = NDArray[np.uint8]


def thumbnail(image: Image.Image) -> Thumbnail:
    return np.asarray(image.resize((SKETCH_SIDE, SKETCH_SIDE), Image.Resampling.BOX).convert("L"))


def sketches(thumbnails: Sequence[Thumbnail]) -> Row:
    return unit_levels(thumbnails) if thumbnails else np.empty((0, SKETCH_SIDE**2), np.float32)


@dataclass(frozen=True, slots=True)
class Likeness:
    """It is a `mixups.Pair`, with the subject's face alone."""

    source: Thumbnail
    output: Thumbnail
    before: Observation
    after: Observation
    found: int
    """1 if the output's face was detected."""

    @property
    def sources(self) -> Mapping[str, Row]:
        return _as_tables(self.before)

    @property
    def candidates(self) -> Mapping[str, Row]:
        return _as_tables(self.after)

    @property
    def source_sketch(self) -> Row:
        return sketches([self.source]).ravel()

    @property
    def output_sketch(self) -> Row:
        return sketches([self.output]).ravel()


def _as_tables(observation: Observation) -> dict[str, Row]:
    return {key: observation[key][None] for key in observation.tables}
