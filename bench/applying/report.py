"""What `bench apply` did to each file."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal

from pydantic import BaseModel

from bench.util.wording import count
from facemodels.imaging.faces import Box

LISTED = 20
HEADINGS = {
    "not_copied": "Not copied",
    "failed": "Not written",
    "left_over": "Still in the release, so delete or move",
}


class FaceReport(BaseModel):
    box: Box
    """In pixels of the upright picture, before the margin. In a clip, where it is clearest."""
    score: float | None = None
    """The search's, from 0 to 1; None for a box that a person added."""
    outcome: Literal["covered", "masked", "spared"] = "covered"
    start_s: float | None = None
    end_s: float | None = None


class FileReport(BaseModel):
    file: str
    kind: Literal["photo", "clip", "other"]
    status: Literal["written", "kept", "failed", "not_copied", "left_over"]
    """`kept` is an earlier output that is still right, and `left_over` one with no original."""
    reason: str | None = None
    faces: list[FaceReport] = []
    """A photo's faces, or a clip's tracks."""
    masked: dict[str, int] = {}
    """Faces, or a clip's face-frames, that were masked since the method failed: by the reason."""
    frames: int | None = None
    face_frames: int | None = None
    sound: Literal["dropped", "kept"] | None = None

    @property
    def is_released(self) -> bool:
        return self.status in ("written", "kept")


class Release(BaseModel):
    format_version: Literal[1] = 1
    method: str
    finder: str
    warnings: list[str]
    files: list[FileReport]
    complete: bool
    """Whether every photo and clip has its output, and every output its original."""

    def as_text(self) -> str:
        return "\n".join(self._lines())

    def _lines(self) -> Iterator[str]:
        done = [each for each in self.files if each.is_released]
        kinds = Counter(each.kind for each in done)
        outcomes = Counter(face.outcome for each in done for face in each.faces)
        yield (
            f"{self.method}: {count(kinds['photo'], 'photo')} and {count(kinds['clip'], 'clip')},"
            f" with {count(outcomes['covered'] + outcomes['masked'], 'face')} covered"
            f" (found by {self.finder})."
        )
        if kept := sum(each.status == "kept" for each in done):
            yield f"Kept from an earlier run: {count(kept, 'file')}."
        if outcomes["spared"]:
            yield f"Left uncovered, as the boxes file asks: {count(outcomes['spared'], 'face')}."
        yield from _section(
            "Masked where the method failed",
            [
                f"{each.file}: {count(n, 'face' if each.kind == 'photo' else 'face-frame')}: {why}"
                for each in done
                for why, n in each.masked.items()
            ],
        )
        yield from _section("No face found, so look at", [f.file for f in done if not f.faces])
        for title, sound in ("Sound dropped", "dropped"), ("Sound kept: voices identify", "kept"):
            yield from _section(title, [each.file for each in done if each.sound == sound])
        for status, title in HEADINGS.items():
            lost = [f"{each.file}: {each.reason}" for each in self.files if each.status == status]
            yield from _section(title, lost)
        yield from (f"Warning: {warning}" for warning in self.warnings)


def _section(title: str, lines: Sequence[str]) -> Iterator[str]:
    if lines:
        yield f"{title} ({len(lines):,}):"
    yield from (f"  {line}" for line in lines[:LISTED])
    if len(lines) > LISTED:
        yield "  ... --json lists them all"
