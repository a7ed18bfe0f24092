"""The photos and clips of a release, each with its output."""

from dataclasses import dataclass
from pathlib import Path

from bench.data.clip_files import find_clips, pair_clips
from bench.data.datasets import Item
from bench.data.output_pairing import pair
from bench.errors import UsageError
from bench.execution.session import Session
from facemodels.video.reading import is_clip

Pairs = list[tuple[Item, Path]]


@dataclass(frozen=True)
class Release:
    photos: Pairs
    clips: Pairs
    missing: list[Item]
    left_out: int
    """The originals beyond `--limit`."""
    known: set[Path]
    """The outputs that have an original."""

    @property
    def items(self) -> list[Item]:
        return [*(item for item, _ in (*self.photos, *self.clips)), *self.missing]


def pair_release(session: Session, originals: Path, outputs: Path) -> Release:
    clips, has_photos = find_clips(originals, without=outputs)
    items, photos, left_out, spare = [], {}, 0, []
    if has_photos or not clips:
        dataset = session.dataset(originals, without=outputs, takes_clips=True)
        pairing, items, left_out = pair(dataset, outputs), dataset.items, len(dataset.left_out)
        photos, spare = pairing.outputs, pairing.left_out
    items = [*items, *(Item(file, path) for file, path in clips.items())]
    # An animated GIF is a clip, if its output is one too.
    moving = pair_clips({i.file: i.path for i in items if is_clip(i.path)}, outputs, originals)
    if not (photos or moving):
        raise UsageError(
            f"No file in {outputs} pairs with an original. The output of {items[0].file} must "
            "have the same relative path, with any extension."
        )
    photos = {file: path for file, path in photos.items() if file not in moving}
    return Release(
        [(item, photos[item.file]) for item in items if item.file in photos],
        [(item, moving[item.file]) for item in items if item.file in moving],
        [item for item in items if item.file not in photos and item.file not in moving],
        left_out,
        known={*photos.values(), *moving.values(), *spare},
    )
