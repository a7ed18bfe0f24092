"""Find the image files of a folder, and name them so that they can be paired."""

import os
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import NoReturn

from bench.errors import UsageError
from bench.results.run_folder import is_run_folder
from facemodels.imaging.images import SUFFIXES, image_format
from facemodels.video import VIDEO_SUFFIXES

NAMED = 5
EXTENSION = re.compile(r"\.\d?[A-Za-z][\w~-]*")
TEXT_SUFFIXES = {".csv", ".json", ".md", ".toml", ".tsv", ".txt", ".xml", ".xmp", ".yaml"}
UNSUPPORTED = {
    "as they are a camera's raw files": {
        ".arw", ".cr2", ".cr3", ".crw", ".dng", ".nef", ".nrw", ".orf", ".pef", ".raf", ".raw",
        ".rw2", ".srw",
    },
    "as their format is not supported": {
        ".dcm", ".eps", ".exr", ".hdr", ".ico", ".jxl", ".jxr", ".npy", ".npz", ".pdf", ".pfm",
        ".psd", ".svg", ".xcf",
    },
    "as they are archives": {".7z", ".gz", ".rar", ".tar", ".tgz", ".zip"},
}  # fmt: skip


def pairing_key(file: str) -> str:
    """What a source, its output and its label share: the path without extension or letter case."""
    path = PurePosixPath(unicodedata.normalize("NFC", file.replace("\\", "/")).casefold())
    return str(path.with_suffix("") if path.suffix in SUFFIXES else path)


def natural_order(file: str) -> list[str | int]:
    parts = re.split(r"([0-9]+)", file)
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def all_files(folder: Path, skip: Callable[[Path], bool] = lambda _folder: False) -> Iterator[Path]:
    """Links are followed, and each folder is read once."""
    if not folder.is_dir():
        raise UsageError(f"{folder} is not a folder. Give a folder of images.")

    def refuse(error: OSError) -> NoReturn:
        raise UsageError(f"Can't list {error.filename}: {error.strerror}.")

    visited = set()
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        here = Path(parent)
        if here.resolve() in visited:
            folders.clear()
            continue
        visited.add(here.resolve())
        folders[:] = sorted(name for name in folders if not skip(here / name))
        yield from (here / name for name in sorted(names))


@dataclass(frozen=True)
class Listing:
    images: dict[str, str]
    """Each image's relative path by its pairing key, with 2.jpg before 10.jpg."""
    skipped: dict[str, list[str]]
    """The other files that may show faces, by the reason that they are not read."""

    def without(self, suffixes: frozenset[str]) -> "Listing":
        """Less the skipped files of kinds that are read in another way."""
        rest = {
            why: [file for file in files if PurePosixPath(file).suffix.lower() not in suffixes]
            for why, files in self.skipped.items()
        }
        return Listing(self.images, {why: files for why, files in rest.items() if files})

    def warnings(self) -> dict[str, int]:
        return {
            f"not read, {why}: {some_of(files)}": len(files) for why, files in self.skipped.items()
        }


def some_of(names: Sequence[str]) -> str:
    return ", ".join(names[:NAMED]) + (", ..." if len(names) > NAMED else "")


def _is_image(path: Path) -> bool:
    """By its extension, or by its content if the name has none, like `scan` or `2024.05.01`."""
    if EXTENSION.fullmatch(path.suffix):
        return path.suffix.lower() in SUFFIXES
    return image_format(path) is not None


def _why_skipped(path: Path) -> str | None:
    """None for what shows no face, such as a labels file."""
    suffix = path.suffix.lower()
    if suffix in TEXT_SUFFIXES:
        return None
    if suffix in VIDEO_SUFFIXES:
        return "as they are videos"
    for why, suffixes in UNSUPPORTED.items():
        if suffix in suffixes:
            return why
    if not path.exists():
        return "as links that lead nowhere"
    return "as their names have no image's extension" if image_format(path) else None


def list_folder(folder: Path, without: Path | None = None) -> Listing:
    """Hidden folders are passed over, and so are run folders and the subfolder `without`."""

    def skip(path: Path) -> bool:
        unwanted = without is not None and path.resolve() == without.resolve()
        return unwanted or path.name.startswith(".") or is_run_folder(path)

    files, skipped = [], dict[str, list[str]]()
    for path in all_files(folder, skip):
        file, why = path.relative_to(folder).as_posix(), None
        if path.name.startswith("."):
            why = "as they are hidden" if image_format(path) else None
        elif _is_image(path):
            files.append(file)
        else:
            why = _why_skipped(path)
        if why:
            skipped.setdefault(why, []).append(file.encode(errors="replace").decode())

    listing = Listing({}, skipped)
    if not files:
        others = "".join(f" Some files are {each}." for each in listing.warnings())
        raise UsageError(
            f"{folder} holds no images. Give a folder of JPEG, PNG or similar files.{others}"
        )
    for file in sorted(sorted(files), key=natural_order):
        if re.search("[\ud800-\udfff]", file):
            raise UsageError(f"The name {file!a} in {folder} is not valid Unicode. Rename it.")
        if (twin := listing.images.setdefault(pairing_key(file), file)) != file:
            raise UsageError(
                f"{twin} and {file} in {folder} differ only in extension or letter case, so their "
                "outputs can't be told apart. Rename or remove one."
            )
    return listing


def find_images(folder: Path, without: Path | None = None) -> dict[str, str]:
    return list_folder(folder, without).images
