"""The photos and clips of a release, each with its output."""

import unicodedata
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from bench.data.clip_files import pair_clips, visible_files
from bench.data.datasets import Item, labelled, photo_folder
from bench.data.discovery import natural_order, pairing_key, some_of
from bench.data.media_kinds import kind_of
from bench.data.output_pairing import constant_suffix
from bench.errors import UsageError
from bench.execution.options import Options, as_path
from facemodels.imaging.images import image_format
from facemodels.video.formats import count_video_tracks, is_clip, output_name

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
    notes: list[str]
    """What the originals hold that can have no output."""

    @property
    def items(self) -> list[Item]:
        return [*(item for item, _ in (*self.photos, *self.clips)), *self.missing]


def pair_release(options: Options, originals: Path, outputs: Path) -> Release:
    """First by the names that `bench apply` gives, and then by those that other tools do."""
    every, made = visible_files(originals, outputs), visible_files(outputs, originals)
    kinds = {path: kind_of(path) for path in every.values()}
    by_name = {_composed(file): path for file, path in made.items()}
    paired = {
        path: output
        for file, path in every.items()
        if kinds[path] in ("photo", "clip")
        and (output := by_name.get(_composed(output_name(file, path))))
    }
    # A dataset keeps masks and thumbnails beside its folder of photos.
    inner, sources = photo_folder(originals), dict[str, Path]()
    for file in sorted(every, key=natural_order):
        path = every[file]
        is_inner = path.is_relative_to(inner)
        if kinds[path] == "clip" or path in paired or (kinds[path] == "photo" and is_inner):
            own = path.relative_to(inner).as_posix() if is_inner else file
            sources[_printable(file if own in every else own)] = path
    if not sources:
        raise UsageError(f"{originals} holds no photo or clip. Give the folder of originals.")

    taken = set(paired.values())
    moving = {file: p for file, p in sources.items() if kinds[p] == "clip"}
    for file, output in pair_clips(moving, outputs, originals).items():
        if output not in taken:
            paired.setdefault(sources[file], output)
    stills = {file: p for file, p in sources.items() if file not in moving or image_format(p)}
    paired |= _renamed_photos(stills, paired, made, photo_folder(outputs))
    if not paired:
        raise UsageError(
            f"No file in {outputs} pairs with an original. The output of {next(iter(sources))} "
            "must have the same relative path, with any extension."
        )

    labels = as_path(options.labels)
    items = labelled(originals, sources, labels, options.limit, options.group_by).items
    photos, clips = Pairs(), Pairs()
    for item in (each for each in items if each.path in paired):
        # An animation is a clip, if its output is one too.
        output = paired[item.path]
        moves = item.file in moving and (item.file not in stills or is_clip(output))
        (clips if moves else photos).append((item, output))
    passed_over = {
        "can't be read, so no output is expected": [
            file for file, path in every.items() if kinds[path] == "unreadable"
        ],
        "hold further video tracks, and only the first is compared": [
            item.file for item, _ in clips if count_video_tracks(item.path) > 1
        ],
    }
    return Release(
        photos,
        clips,
        [item for item in items if item.path not in paired],
        len(sources) - len(items),
        known=set(paired.values()),
        notes=[
            f"These originals {why}: {_printable(some_of(files))}."
            for why, files in passed_over.items()
            if files
        ],
    )


def _composed(file: str) -> str:
    return unicodedata.normalize("NFC", file)


def _printable(file: str) -> str:
    return file.encode(errors="replace").decode()


def _renamed_photos(
    sources: Mapping[str, Path], paired: Mapping[Path, Path], made: Mapping[str, Path], folder: Path
) -> dict[Path, Path]:
    """Those with another extension, or with one ending added to every name.

    Where two files could be meant, neither is paired: a guess could check the wrong one.
    """
    taken = set(paired.values())
    wanted = {path: pairing_key(file) for file, path in sources.items() if path not in paired}
    offered = {
        path: pairing_key(path.relative_to(folder).as_posix())
        for path in (made.values() if wanted else ())
        if path not in taken and path.is_relative_to(folder) and kind_of(path) == "photo"
    }
    suffix = constant_suffix(frozenset(wanted.values()), list(offered.values()))
    asked, given = Counter(wanted.values()), Counter(offered.values())
    by_key = {key: path for path, key in offered.items() if given[key] == 1}
    return {
        path: by_key[key + suffix]
        for path, key in wanted.items()
        if asked[key] == 1 and key + suffix in by_key
    }
