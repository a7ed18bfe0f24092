"""Read a boxes file against the files that it names, as they are now."""

import posixpath
import unicodedata
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

from PIL import Image

from bench.data.boxes import Correction, load_boxes
from bench.data.datasets import hash_if_readable, photo_folder
from bench.errors import UsageError
from facemodels.errors import ImageError
from facemodels.imaging.faces import Box, Face, Size
from facemodels.imaging.images import hash_pixels
from facemodels.util.suggestions import unknown_name
from facemodels.video.reading import Clip, is_clip

SEEN_DIGITS = 16


def read_corrections(
    path: Path | None, source: Path, originals: Mapping[str, Path]
) -> tuple[dict[str, list[Correction]], list[str]]:
    """The corrections of each key of `originals`; and warnings of those that no longer hold.

    `source` is the input as the user gave it. A name that fits no file there is an error, since a
    typo would leave a face uncovered.
    """
    by_file: dict[str, list[Correction]] = {file: [] for file in originals}
    if path is None:
        return by_file, []
    stored, warnings = load_boxes(path), []
    boxes = stored.boxes
    file_of = cache(_Names(source, originals).find)
    seen_now = cache(lambda file: seen_of_file(originals[file]))
    for each in boxes:
        if (file := file_of(each.file)) is None:
            continue
        if each.seen and each.action not in ("add", "accept") and each.seen != seen_now(file):
            warnings.append(f"{file} has changed, so its `{each.action}` no longer holds.")
        else:
            by_file[file].append(each.model_copy(update={"file": file}))
    if boxes and not (any(by_file.values()) or warnings or source.is_dir()):
        raise UsageError(f"The boxes file has no box whose `file` is {source.name}.")
    for file, own in by_file.items():
        if own and stored.format_version == 1 and is_clip(originals[file]):
            by_file[file] = _as_shown(own, originals[file])
    return by_file, list(dict.fromkeys(warnings))


def _as_shown(corrections: list[Correction], path: Path) -> list[Correction]:
    """Version 1 measured a clip in its stored pixels, before a player crops or stretches them."""
    try:
        clip = Clip(path)
    except ImageError:
        return corrections  # the command says what is wrong with it
    return [
        each.model_copy(update={"box": clip.from_stored_pixels(Face(each.box)).box})
        if each.box and each.action in ("add", "spare") and not each.path
        else each
        for each in corrections
    ]


class _Names:
    def __init__(self, source: Path, originals: Mapping[str, Path]) -> None:
        self._originals = originals
        self._roots = [source, photo_folder(source)] if source.is_dir() else [source.parent]
        self._by_key: dict[str, list[str]] = {}
        for file, path in originals.items():
            within = (path.relative_to(r).as_posix() for r in self._roots if path.is_relative_to(r))
            for key in {name_key(name) for name in (file, *within)}:
                self._by_key.setdefault(key, []).append(file)

    def find(self, name: str) -> str | None:
        """None for a file that exists, and that this command leaves out."""
        typed = _plain(name)
        fitting = self._by_key.get(name_key(name), [])
        exact = [name] if name in fitting else [file for file in fitting if _plain(file) == typed]
        if len(fitting := exact or fitting) == 1:
            [file] = fitting
            twin = self._roots[0] / typed  # a file whose name differs from this one's only in case
            return None if twin.is_file() and not twin.samefile(self._originals[file]) else file
        if fitting:
            raise UsageError(f"In the boxes file: {name!r} may be {' or '.join(fitting)}.")
        for path in filter(Path.is_file, (root / typed for root in self._roots)):
            same = [file for file, own in self._originals.items() if _is_same(path, own)]
            if same or not (Path(typed).is_absolute() or typed.startswith("..")):
                return next(iter(same), None)
        raise UsageError(f"In the boxes file: {unknown_name('file', name, self._originals)}")


def _is_same(one: Path, other: Path) -> bool:
    return other.exists() and one.samefile(other)


def _plain(name: str) -> str:
    return posixpath.normpath(unicodedata.normalize("NFC", name.strip().replace("\\", "/")))


def name_key(name: str) -> str:
    """The same for names that some system takes for one file."""
    return _plain(name).casefold()


def seen_of_file(path: Path) -> str:
    return (hash_if_readable(path) or "unreadable")[:SEEN_DIGITS]


def seen_of_place(output: Image.Image, source_size: Size, box: Box) -> str:
    """Of one face, so that a cover elsewhere in the photo doesn't end its acceptance."""
    place = Face(box).scaled(output.width / source_size[0], output.height / source_size[1])
    return hash_pixels(output.crop(place.region(0, output.size)))[:SEEN_DIGITS]


def about_this_output(
    corrections: Iterable[Correction], output: Path | Image.Image, source_size: Size
) -> list[Correction]:
    """Without each `accept` that was said of another output. A clip is given by its path."""

    def seen_now(box: Box) -> str:
        if isinstance(output, Path):
            return seen_of_file(output)
        return seen_of_place(output, source_size, box)

    return [
        each
        for each in corrections
        if not (each.action == "accept" and each.seen and each.box)
        or each.seen == seen_now(each.box)
    ]
