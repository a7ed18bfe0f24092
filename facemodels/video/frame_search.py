"""The upright faces of each frame, which a thread finds a few frames ahead of the tracking."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor, Future
from dataclasses import dataclass
from itertools import islice

from PIL import Image

from facemodels.protocols import Finder
from facemodels.search.found import Found
from facemodels.video.pictures import Picture

GLANCES = ((1, False), (2, False), (2, True))  # in turn: the reduction, and whether brightened
STARTING_SCORE = 0.6  # of a glance, which has no vote behind it


@dataclass(frozen=True)
class Searched:
    picture: Picture
    is_thorough: bool
    """Whether it got the whole search, and not a glance."""
    finds: Future[list[Found]]


def searched(
    pictures: Iterable[Picture], finder: Finder, every: int, thread: Executor, ahead: int
) -> Iterator[Searched]:
    """The whole search comes `every` so many frames of a shot, and on both sides of a cut."""

    def submitted() -> Iterator[Searched]:
        in_shot = 0
        for picture in pictures:
            if in_shot % every == 0 or picture.starts_scene or picture.ends_shot:
                yield Searched(picture, True, thread.submit(finder.find, picture.whole))
            else:
                own = picture.small, picture.zoom, picture.frame.index
                yield Searched(picture, False, thread.submit(_glance, finder, *own))
            in_shot = 0 if picture.ends_shot else in_shot + 1

    coming = submitted()
    waiting = deque(islice(coming, ahead))
    while waiting:
        yield waiting.popleft()
        waiting.extend(islice(coming, 1))


def _glance(finder: Finder, image: Image.Image, zoom: float, index: int) -> list[Found]:
    reduction, brighten = GLANCES[index % len(GLANCES)]
    finds = finder.glance(image.reduce(reduction), brighten)
    return [found.scaled(reduction / zoom) for found in finds if found.score >= STARTING_SCORE]
