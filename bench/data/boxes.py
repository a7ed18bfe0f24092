"""A person's answers about faces, as a boxes file holds them. `apply` and `audit` share this.

| Action | The person says | `apply` | `audit` |
|---|---|---|---|
| `add` | Cover this | Covers the box | Checks it as a face |
| `accept` | This output is fine | Nothing | Lets that changed face pass |
| `show` | Show this person | Leaves that one face | Lists it, and doesn't check it |
| `spare` | An older word for both of those | As `show`, but keeps a new face | As `show` |
| `no_face` | I looked: no face | Nothing | Asks no more about that place, or that file |
"""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from bench.errors import UsageError, as_usage_errors
from facemodels.errors import ImageError
from facemodels.imaging.faces import SAME_PLACE_OVERLAP, Box, Face, Size
from facemodels.util.config_files import load_settings

SPARED_SHARE = 0.7  # of a face's box, so that a neighbour who reaches into the box stays covered
CLOSE_FIT = 0.5  # intersection over union
CLEARLY_LARGER = 2  # times the area of the next face in the box
TIME_SLACK_S = 0.001  # times are often rounded to milliseconds
SHOWING = ("show", "spare")

Answer = Literal["accept", "show", "no_face"]
Waypoint = tuple[float, float, float, float, float]
"""A time in seconds, and a box."""


class Correction(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    file: str = Field(min_length=1)
    """The original's path within the input folder."""
    action: Literal["add", "accept", "show", "spare", "no_face"]
    box: Box | None = None
    """Left, top, right and bottom, in pixels of the picture as it is shown: upright."""
    start_s: float | None = Field(None, ge=0)
    end_s: float | None = Field(None, ge=0)
    """In a clip, from its first frame, both included. By default, the whole clip."""
    path: tuple[Waypoint, ...] | None = Field(None, min_length=1)
    """Where a box that moves is at these times. It goes straight from each to the next."""
    seen: str | None = None
    """The hash of what was looked at: the output for `accept`, and otherwise the original."""

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.box is None and (self.action != "no_face" or self.path):
            raise ValueError(f"{self.action} needs a box.")
        if not all(left < right and top < bottom for left, top, right, bottom in self.boxes):
            raise ValueError("box is left, top, right, bottom, and not a width and a height.")
        if self.end_s is not None and self.end_s < (self.start_s or 0):
            raise ValueError("end_s is before start_s.")
        if any(one[0] >= next_one[0] for one, next_one in pairwise(self.path or ())):
            raise ValueError("the times of a path must rise.")
        return self

    @property
    def is_area(self) -> bool:
        """Whether it may be a wide box around a person. The audit's page saves a face's own."""
        return self.action in SHOWING and not self.seen

    @property
    def boxes(self) -> list[Box]:
        return [*filter(None, [self.box]), *(each[1:] for each in self.path or ())]

    def place_at(self, time_s: float) -> Face | None:
        is_over = self.end_s is not None and time_s > self.end_s + TIME_SLACK_S
        if self.box is None or is_over or time_s < (self.start_s or 0) - TIME_SLACK_S:
            return None
        if not self.path:
            return Face(self.box)
        times, *sides = zip(*self.path, strict=True)
        return Face.of_values([float(np.interp(time_s, times, side)) for side in sides], None)


class BoxesFile(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    format_version: Literal[1, 2] = 1
    boxes: list[Correction] = Field(default_factory=list)


def load_boxes(path: Path) -> BoxesFile:
    """From a .json or a .toml file, with the names as they were typed."""
    with as_usage_errors():
        boxes = load_settings(path, BoxesFile)
    if not path.stat().st_size:  # which is valid TOML
        raise UsageError(f"{path} is empty. Save it again.")
    return boxes


def check_fit(
    corrections: Iterable[Correction], size: Size | None = None, last_s: float | None = None
) -> None:
    """Of one file's. `last_s` is the time of a clip's last frame, and 0 for a photo."""
    for each in corrections:
        if size and each.box and Face(each.box).region(0, size) is None:
            raise ImageError(
                f"the box {list(each.box)} covers none of its {size[0]} × {size[1]} pixels; "
                "correct the boxes file"
            )
        if last_s is not None and (each.start_s or 0) > last_s + TIME_SLACK_S:
            raise ImageError(f"a box starts at {each.start_s} s, after its last frame")


def added_faces(corrections: Iterable[Correction], time_s: float = 0) -> list[Face]:
    places = (each.place_at(time_s) for each in corrections if each.action == "add")
    return [*filter(None, places)]


def has_no_face(corrections: Iterable[Correction]) -> bool:
    """Whether someone looked at the whole file, and saw none."""
    return any(each.action == "no_face" and each.box is None for each in corrections)


def answers(
    faces: Sequence[Face], corrections: Sequence[Correction], time_s: float = 0
) -> dict[int, Answer]:
    """By a face's number among all of its picture. A box is about one face at most.

    Of two answers about one face, the one that covers or checks more holds.
    """
    found: dict[int, Answer] = {}
    for action in ("spare", "show", "no_face", "accept", "add"):
        for each in corrections:
            if each.action != action or not (place := each.place_at(time_s)):
                continue
            number = _meant(place, faces, each.is_area)
            if number is not None and each.action == "add":
                found.pop(number, None)
            elif number is not None and each.action != "add":
                found[number] = "show" if each.action == "spare" else each.action
    return found


def shown_faces(
    faces: Sequence[Face], corrections: Sequence[Correction], time_s: float = 0
) -> set[int]:
    """The numbers of those that `apply` leaves uncovered."""
    return {n for n, answer in answers(faces, corrections, time_s).items() if answer == "show"}


def _meant(place: Face, faces: Sequence[Face], is_area: bool) -> int | None:
    ranked = sorted(range(len(faces)), key=lambda n: -place.overlap(faces[n]))
    if is_area:
        ranked = [
            n
            for n in ranked
            if faces[n].share_inside(place) >= SPARED_SHARE or place.overlap(faces[n]) >= CLOSE_FIT
        ]
    best, second, *_ = *(place.overlap(faces[n]) for n in ranked[:2]), 0.0, 0.0
    stands_out = is_area and best > CLEARLY_LARGER * second
    return ranked[0] if best >= SAME_PLACE_OVERLAP or stands_out else None
