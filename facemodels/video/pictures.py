"""A clip's frames at the sizes at which they are searched, and where its shots end."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from facemodels.imaging.faces import Face
from facemodels.video.changes import GREY_ZOOM
from facemodels.video.reading import Clip, Frame

GLANCE_PIXELS = 960 * 540
CLOSE_UP_FACE_PX = 40
THUMBNAIL = (32, 18)
CUT_LEVELS, CUT_RATIO = 15, 3


@dataclass
class Picture:
    frame: Frame
    starts_scene: bool = False
    """It differs much from the frame before, and suddenly."""
    ends_shot: bool = False
    """The next differs much from it, and little from the one after: a dissolve is no cut."""

    def at(self, zoom: float) -> Image.Image:
        width, height = (max(1, round(side * zoom)) for side in self.frame.clip.size)
        return self.frame.resized((width, height))

    @cached_property
    def zoom(self) -> float:
        """That of `small`."""
        return min(1, math.sqrt(GLANCE_PIXELS / math.prod(self.frame.clip.size)))

    @cached_property
    def small(self) -> Image.Image:
        return self.at(self.zoom)

    @cached_property
    def whole(self) -> Image.Image:
        return self.small if self.zoom == 1 else self.at(1)

    @cached_property
    def grey(self) -> Image.Image:
        return self.at(GREY_ZOOM).convert("L")

    @cached_property
    def thumbnail(self) -> NDArray[np.float32]:
        return np.asarray(
            self.small.resize(THUMBNAIL, Image.Resampling.BOX, reducing_gap=2), np.float32
        )

    def showing(self, face: Face) -> tuple[Image.Image, float]:
        """The smallest picture that is good for a close-up of the face, and its zoom."""
        factor = math.sqrt(face.area) * self.zoom / CLOSE_UP_FACE_PX
        if factor < 1:
            return self.whole, 1
        if factor < 2:
            return self.small, self.zoom
        return self.small.reduce(int(factor)), self.zoom / int(factor)

    def let_go(self) -> None:
        """Of the whole picture, which is large, and seldom needed again."""
        self.__dict__.pop("whole", None)


def pictures_of(clip: Clip) -> Iterator[Picture]:
    earlier, starts_scene = math.inf, False
    for (picture, change), (_, later) in pairwise(chain(_with_changes(clip), [(None, 0.0)])):
        assert picture is not None
        is_jump = change > max(CUT_LEVELS, CUT_RATIO * earlier)
        is_last, later = change == math.inf, 0 if later == math.inf else later
        picture.starts_scene = starts_scene
        picture.ends_shot = is_last or (is_jump and change > CUT_RATIO * later)
        earlier, starts_scene = change, is_jump
        yield picture


def _with_changes(clip: Clip) -> Iterator[tuple[Picture, float]]:
    """Each with its mean difference from the next."""
    for picture, following in pairwise(chain(map(Picture, clip.frames()), [None])):
        assert picture is not None
        if following is None:
            yield picture, math.inf
        else:
            yield picture, float(np.abs(following.thumbnail - picture.thumbnail).mean())
