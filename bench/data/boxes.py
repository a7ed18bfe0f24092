"""A person's corrections to the face search: boxes to add, and boxes to spare."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from bench.results.run_folder import write_atomically
from facemodels.imaging.faces import Face
from facemodels.util.config_files import load_settings

SPARED_SHARE = 0.7  # of a face's box, so that a neighbour who reaches into the box stays covered
TIME_SLACK_S = 0.001  # times are often rounded to milliseconds


class Correction(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    file: str = Field(min_length=1)
    """The original's path within the input folder, with forward slashes."""
    action: Literal["add", "spare"]
    box: tuple[float, float, float, float]
    """Left, top, right and bottom, in pixels of the picture as it is shown: upright."""
    start_s: float | None = Field(None, ge=0)
    end_s: float | None = Field(None, ge=0)
    """In a clip, from its first frame, both included. By default, the whole clip."""

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        left, top, right, bottom = self.box
        if not (left < right and top < bottom):
            raise ValueError("box is left, top, right, bottom, and not a width and a height.")
        if self.end_s is not None and self.end_s < (self.start_s or 0):
            raise ValueError("end_s is before start_s.")
        return self

    def holds_at(self, time_s: float) -> bool:
        begun = time_s >= (self.start_s or 0) - TIME_SLACK_S
        return begun and (self.end_s is None or time_s <= self.end_s + TIME_SLACK_S)


class BoxesFile(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    format_version: Literal[1] = 1
    boxes: list[Correction] = Field(default_factory=list)


def load_boxes(path: Path) -> BoxesFile:
    """From a .json or a .toml file."""
    return load_settings(path, BoxesFile)


def save_boxes(path: Path, boxes: BoxesFile) -> None:
    write_atomically(path, f"{boxes.model_dump_json(indent=2, exclude_none=True)}\n".encode())


def is_spared(face: Face, corrections: Iterable[Correction], time_s: float = 0) -> bool:
    return any(
        each.action == "spare"
        and each.holds_at(time_s)
        and face.share_inside(Face(each.box)) >= SPARED_SHARE
        for each in corrections
    )


def added_faces(corrections: Sequence[Correction], time_s: float = 0) -> list[Face]:
    return [
        Face(each.box) for each in corrections if each.action == "add" and each.holds_at(time_s)
    ]
