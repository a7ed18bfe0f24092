"""The files beside the outputs. Hidden ones and other folders too would be released with them."""

import mmap
import re
from pathlib import Path

from bench.audit import metadata
from bench.audit.report import Files
from bench.data.discovery import all_files
from facemodels.imaging.images import SUFFIXES, count_pixels

VIDEOS = {".3gp", ".avi", ".m4v", ".mkv", ".mov", ".mp4", ".webm"}
RAW_FILES = {".arw", ".cr2", ".cr3", ".dng", ".nef", ".orf", ".pef", ".raf", ".raw", ".rw2"}
OTHER_PICTURES = {".hif", ".jp2", ".jxl", ".mpo", ".pdf", ".psd", ".xcf"}
MAY_HOLD_PICTURES = VIDEOS | RAW_FILES | OTHER_PICTURES | {".7z", ".gz", ".rar", ".tar", ".zip"}
CONTAINER_START = re.compile(rb"PK\x03\x04|%PDF|\x1f\x8b|....ftyp", re.DOTALL)  # ZIP, gzip, MP4
PICTURES_INSIDE = (metadata.JPEG_START, re.compile(metadata.PNG_START), re.compile(b"data:image/"))


def check(folder: Path, known: set[Path], files: Files) -> None:
    for path in all_files(folder):
        if path not in known:
            name = path.relative_to(folder).as_posix()
            try:
                _check_file(name, path, files)
            except OSError as error:
                files.unchecked[name] = f"it can't be read: {error.strerror}"


def _check_file(name: str, path: Path, files: Files) -> None:
    # macOS keeps its notes on a.jpg in ._a.jpg.
    suffix = "" if path.name.startswith("._") else path.suffix.lower()
    if not path.is_file():
        files.unchecked[name] = "it is a broken link, or no ordinary file"
    elif suffix == ".xmp":
        if found := list(dict.fromkeys(metadata.xmp_leaks(path.read_bytes()))):
            files.metadata_leaks[name] = found
    elif suffix in SUFFIXES or count_pixels(path):  # such as exiftool's a.jpg_original
        files.unchecked[name] = "it has no original"
        metadata.check(name, path, lambda _thumbnail: False, files)
    elif suffix in MAY_HOLD_PICTURES or _may_hold_pictures(path):
        files.unchecked[name] = "it may hold pictures, in a form that the audit can't read"
    else:
        files.other_files.append(name)


def _may_hold_pictures(path: Path) -> bool:
    if not path.stat().st_size:
        return False
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return bool(CONTAINER_START.match(content[:8])) or any(
            each.search(content) for each in PICTURES_INSIDE
        )
