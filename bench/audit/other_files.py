"""The files beside the outputs. Hidden ones and other folders too would be released with them."""

import re
from pathlib import Path

from bench.audit import metadata
from bench.audit.containers.accounting import account
from bench.audit.report import Files
from bench.data.discovery import all_files
from facemodels.imaging.images import SUFFIXES, count_pixels
from facemodels.video.formats import is_clip

LARGEST_TEXT = 1 << 26
# Control characters, and the forms in which a text can hold a picture.
NOT_PLAIN_TEXT = re.compile(
    rb"[\0-\x08\x0e-\x1f]|\A%PDF|\A%!PS|data:image/|[\w+/]{256}|(?:^[\w+/]{60,76}\r?\n){4}",
    re.MULTILINE,
)


def check(folder: Path, known: set[Path], files: Files) -> None:
    for path in all_files(folder):
        if path not in known:
            name = path.relative_to(folder).as_posix()
            try:
                _check_file(name, path, files)
            except OSError as error:
                files.unchecked[name] = f"it can't be read: {error.strerror}"


def _check_file(name: str, path: Path, files: Files) -> None:
    is_note = path.name.startswith("._")  # macOS keeps its notes on a.jpg in ._a.jpg
    suffix = "" if is_note else path.suffix.lower()
    if not path.is_file():
        files.unchecked[name] = "it is a broken link, or no ordinary file"
    elif suffix == ".xmp":
        metadata.record(name, account(path), files)
    elif (moves := not is_note and is_clip(path)) or suffix in SUFFIXES or count_pixels(path):
        files.unchecked[name] = "it has no original"  # such as exiftool's a.jpg_original
        files.no_source.append(name)
        metadata.record(name, account(path, is_clip=moves), files)
    elif path.stat().st_size > LARGEST_TEXT or NOT_PLAIN_TEXT.search(path.read_bytes()):
        files.unchecked[name] = "it may hold pictures, in a form that the audit can't read"
    else:
        files.other_files.append(name)
