"""Find the image files of a folder, and name them so that they can be paired."""

import os
import re
import unicodedata
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath
from typing import NoReturn

from bench.errors import UsageError
from bench.results.run_folder import is_run_folder
from facemodels.imaging.images import SUFFIXES


def pairing_key(file: str) -> str:
    """What a source, its output and its label share: the path without extension or letter case."""
    path = PurePosixPath(unicodedata.normalize("NFC", file.replace("\\", "/")).casefold())
    return str(path.with_suffix("") if path.suffix in SUFFIXES else path)


def _natural_order(file: str) -> list[str | int]:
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


def find_images(folder: Path, without: Path | None = None) -> dict[str, str]:
    """Each image's relative path by its pairing key, with 2.jpg before 10.jpg.

    Hidden files and folders are passed over, and so are run folders and the subfolder `without`.
    """

    def skip(path: Path) -> bool:
        unwanted = without is not None and path.resolve() == without.resolve()
        return unwanted or path.name.startswith(".") or is_run_folder(path)

    files = [
        path.relative_to(folder).as_posix()
        for path in all_files(folder, skip)
        if not path.name.startswith(".") and path.suffix.lower() in SUFFIXES
    ]
    if not files:
        raise UsageError(f"{folder} holds no images. Give a folder of JPEG, PNG or similar files.")

    found: dict[str, str] = {}
    for file in sorted(sorted(files), key=_natural_order):
        if re.search("[\ud800-\udfff]", file):
            raise UsageError(f"The name {file!a} in {folder} is not valid Unicode. Rename it.")
        if (twin := found.setdefault(pairing_key(file), file)) != file:
            raise UsageError(
                f"{twin} and {file} in {folder} differ only in extension or letter case, so their "
                "outputs can't be told apart. Rename or remove one."
            )
    return found
