"""Read a text file as editors and spreadsheets save it."""

import codecs
from pathlib import Path

from facemodels.errors import FileError

MOST_MEGABYTES = 200  # CelebA's 40 attributes take 27


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MOST_MEGABYTES * 10**6:
            raise FileError(
                f"{path} is over {MOST_MEGABYTES} MB. Keep the rows and columns you need."
            )
        raw = path.read_bytes()
    except OSError as error:
        raise FileError(f"Can't read {path}: {error.strerror}. Check the path.") from None
    wide = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = raw.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError:
        text = None
    if text is None or "\0" in text:
        raise FileError(f"{path} is not UTF-8 text. Save it as UTF-8.")
    return text.replace("\r\n", "\n").replace("\r", "\n")
