"""A file's pictures, with all that the page's script needs to take answers about them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from bench.audit.html_report.findings import Entry, Spot
from bench.audit.html_report.pictures import Pictures, pictures
from bench.data.boxes import Correction
from bench.data.boxes_reading import about_this_output, seen_of_file, seen_of_place
from facemodels.imaging.images import load_image

# Every file is shown, so in a larger release each gets less.
LARGEST_PX, SMALLEST_PX, FINDING_PX, ALL_PIXELS = 1600, 400, 1200, 300e6
MOST_FRAMES, FEWEST_FRAMES, ALL_FRAMES = 600, 12, 2400


@dataclass(frozen=True)
class Allowance:
    side_px: int
    frames: int

    @classmethod
    def among(cls, photos: int, clips: int) -> "Allowance":
        side_px = round((ALL_PIXELS / max(photos, 1)) ** 0.5)
        frames = ALL_FRAMES // max(clips, 1)
        return cls(
            min(max(side_px, SMALLEST_PX), LARGEST_PX), min(max(frames, FEWEST_FRAMES), MOST_FRAMES)
        )


@dataclass(frozen=True)
class Viewer:
    pictures: Pictures
    data: dict[str, object]
    earlier: list[Correction]
    """The file's marks that still hold."""


def viewer(
    entry: Entry,
    file: str,
    paths: tuple[Path, Path],
    earlier: Sequence[Correction],
    allowance: Allowance,
    new_layout: bool,
) -> Viewer | None:
    """`file` is the original's name in a boxes file, and `paths` are its own and its output's."""
    original, output = paths
    side_px = max(allowance.side_px, FINDING_PX if entry.listed else 0)
    places = [spot.place for spot in entry.listed]
    if not (shown := pictures(original, output, places, side_px, allowance.frames, new_layout)):
        return None
    size, is_clip = shown.size, shown.frame_count is not None
    looked_at = output if is_clip else load_image(output)
    whole_output = cache(lambda: seen_of_file(output))

    def described(spot: Spot) -> dict[str, object]:
        place, whole = spot.place, spot.whole
        return {
            "kind": spot.kind,
            "text": spot.text,
            "answers": spot.answers,
            "box": place.box,
            "time": place.time_s or 0,
            "found": [place.start_s, place.end_s],
            "whole": [whole.start_s, whole.end_s],
            "path": [[round(t, 3), *(round(s, 1) for s in box)] for t, *box in whole.path],
            "seen": whole_output()
            if isinstance(looked_at, Path)
            else seen_of_place(looked_at, size, place.box),
        }

    data: dict[str, object] = {
        "file": file,
        "size": size,
        "seen": seen_of_file(original),
        "frames": shown.frames if is_clip else None,
        "spots": [described(spot) for spot in (*entry.listed, *entry.covers)],
    }
    return Viewer(shown, data, about_this_output(earlier, looked_at, size))
