"""Choose a file's reader by its first bytes, whatever its name."""

import logging
import mmap
import re
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from bench.audit.containers import (
    avi,
    bmp,
    flv,
    gif,
    heif,
    jpeg,
    jpeg2000,
    matroska,
    mp4,
    mpeg,
    netpbm,
    palette,
    pcx,
    png,
    qoi,
    tga,
    tiff,
    webp,
    xmp,
)
from bench.audit.containers.ledger import FURTHER_FRAMES, Ledger, Span, UnreadableError
from facemodels.errors import ImageError
from facemodels.imaging.images import load_image

Reader = TypeVar("Reader")

PICTURES: dict[bytes, Callable[[Span, Ledger], object]] = {
    rb"\xff\xd8\xff": jpeg.account,
    re.escape(png.START): png.account,
    rb"II[*+]\0|MM\0[*+]": tiff.account,
    rb"RIFF....WEBP": webp.account,
    rb"GIF8[79]a": gif.account,
    rb"BM": bmp.account,
    rb"P[1-6]\s": netpbm.account,
    rb"....ftyp(hei[cxms]|hev[cx]|m[is]f1|avi[fs])": heif.account,
    rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51": jpeg2000.account,
    rb"qoif": qoi.account,
    rb"\x0a[\0\2\3\5]\x01[\1\2\4\x08]": pcx.account,
    rb".(\x01[\1\x09]|[\0\1][\2\3\x0a\x0b]).....\0\0\0\0": tga.account,  # it has no signature
}
XMP_FILE = rb"(\xef\xbb\xbf)?\s*<(\?xpacket|\?xml|x:xmpmeta|rdf:RDF)"
VIDEOS: dict[bytes, Callable[[Span, Path, Ledger], None]] = {
    rb"....(ftyp|moov|mdat|wide|free)": mp4.account,
    re.escape(matroska.START): matroska.account,
    rb"RIFF....AVI ": avi.account,
    rb"FLV\x01": flv.account,
    rb"\0\0\x01\xba": mpeg.account_program,
    rb"G.{187}G.{187}G|....G.{191}G.{191}G": mpeg.account_transport,
}

# It warns of what the ledger reports.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


def account(path: Path, is_clip: bool = False) -> Ledger:
    """Never raises: what kept it from finishing is in the ledger, beside what was found before."""
    ledger = Ledger(is_clip)
    try:
        if not path.stat().st_size:
            raise UnreadableError("it is empty")
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            _read(Span(data), path, ledger)
    except (UnreadableError, ImageError) as error:
        ledger.unreadable = str(error)
    except OSError as error:
        ledger.unreadable = error.strerror or "it is damaged"
    except Exception as error:  # each decoder has errors of its own
        ledger.unreadable = f"it is damaged ({type(error).__name__})"
    return ledger


def _read(file: Span, path: Path, ledger: Ledger) -> None:
    start = file.peek(400)
    read_picture, read_video = _matching(PICTURES, start), _matching(VIDEOS, start)
    if read_video and read_picture is not heif.account:  # whose files are MP4's kin
        ledger.require(ledger.is_clip, FURTHER_FRAMES, file)
        read_video(file, path, ledger)
    elif read_picture:
        read_picture(file, ledger)
        ledger.picture = load_image(path)
        palette.check(path, file, ledger)
    elif re.match(XMP_FILE, start):
        xmp.account(file, ledger)
    else:
        raise UnreadableError("its format is not one that the audit reads")


def _matching(readers: dict[bytes, Reader], start: bytes) -> Reader | None:
    found = (read for pattern, read in readers.items() if re.match(pattern, start, re.DOTALL))
    return next(found, None)
