"""TIFF: its tags, and whether its strips and tiles hold more than the picture."""

import io
import math

import numpy as np
import tifffile

from bench.audit.containers import exif, jpeg, margins
from bench.audit.containers.exif import Tag
from bench.audit.containers.ledger import (
    AFTER_THE_END,
    FURTHER_FRAMES,
    OUTSIDE_THE_FRAME,
    SPARE_PICTURE_DATA,
    Ledger,
    Span,
    UnreadableError,
)
from facemodels.imaging.images import MOST_PIXELS, TOO_LARGE

Compression = tifffile.COMPRESSION
LOSSLESS = (
    Compression.LZW, Compression.ADOBE_DEFLATE, Compression.DEFLATE, Compression.PACKBITS,
    Compression.LZMA, Compression.ZSTD,
)  # fmt: skip
STRIPS = (Tag.StripOffsets, Tag.StripByteCounts)
TILES = (Tag.TileOffsets, Tag.TileByteCounts)
MOST_CHANNELS = 8
END_CODE_BYTES = 16  # or a checksum


def account(file: Span, ledger: Ledger) -> None:
    directories = exif.Directories(file, ledger)
    entries, following = directories.read(directories.first)
    with tifffile.TiffFile(io.BytesIO(bytes(file))) as tiff:
        page = tiff.pages.first
        pixels = max(page.imagewidth * page.imagelength, page.tilewidth * page.tilelength)
        if pixels > MOST_PIXELS or page.samplesperpixel > MOST_CHANNELS or page.imagedepth > 1:
            raise UnreadableError(TOO_LARGE)
        count = math.prod(page.chunked)
        most = dict.fromkeys(TILES if page.is_tiled else STRIPS, count)
        if page.photometric == tifffile.PHOTOMETRIC.PALETTE:
            most[Tag.ColorMap] = 3 << page.bitspersample
        if page.compression == Compression.JPEG:
            most[Tag.JPEGTables] = 1 << 12
        needed = [tag for tag in most if tag in entries and entries[tag].count <= most[tag]]
        directories.check(entries, needed)
        places = list(zip(page.dataoffsets, page.databytecounts, strict=True))[:count]
        for index, place in enumerate(places):
            _segment(directories.coverage.claim(*place), index, page, ledger)
        if page.is_tiled:
            _tile_margins(page, ledger, file)
        if page.bitspersample > 8 or page.extrasamples or page.samplesperpixel > 3:
            planes = page.asarray(squeeze=False, maxworkers=1)[:, 0]
            ledger.samples = np.concatenate(list(planes), axis=-1)
    if following:
        ledger.report(FURTHER_FRAMES, max(directories.coverage.gaps(), key=len, default=file))
    else:
        ledger.gaps(directories.coverage, last=AFTER_THE_END)


def _segment(data: Span, index: int, page: tifffile.TiffPage, ledger: Ledger) -> None:
    width, rows = page.tilewidth, page.tilelength
    if not page.is_tiled:
        first_row = index % math.ceil(page.imagelength / page.rowsperstrip) * page.rowsperstrip
        width, rows = page.imagewidth, min(page.rowsperstrip, page.imagelength - first_row)
    channels = page.samplesperpixel if page.planarconfig == tifffile.PLANARCONFIG.CONTIG else 1
    size = rows * math.ceil(width * channels * page.bitspersample / 8)
    if page.compression == Compression.JPEG:
        whole = page.jpegtables[:-2] + bytes(data)[2:] if page.jpegtables else bytes(data)
        stored = jpeg.account(data.unpacked(whole), ledger)
        fits = max(stored[0] - width, stored[1] - rows) < margins.BLOCK_PX
        ledger.require(fits, OUTSIDE_THE_FRAME, data)
    elif page.compression == Compression.NONE:
        data.take(min(size, len(data)))
        ledger.leftover(data, SPARE_PICTURE_DATA)
    elif page.compression in LOSSLESS:
        decompress, packed = tifffile.TIFF.DECOMPRESSORS[page.compression], bytes(data)

        def suffices(length: int) -> bool:
            try:
                return len(decompress(packed[:length], out=2 * size)) >= size
            except RuntimeError:  # imagecodecs' errors
                return False

        spare = data.unpacked(bytes(decompress(packed, out=2 * size + page.imagewidth))[size:])
        if not spare:
            ledger.spare_tail(data, suffices, END_CODE_BYTES)
        ledger.leftover(spare, SPARE_PICTURE_DATA)
    else:
        raise UnreadableError(f"its TIFF compression ({int(page.compression)}) is not read")


def _tile_margins(page: tifffile.TiffPage, ledger: Ledger, file: Span) -> None:
    for tile, (_, _, top, left, _), _ in page.segments(maxworkers=1):
        if tile is not None:
            height, width = tile.shape[1:3]
            box = (0, 0, min(width, page.imagewidth - left), min(height, page.imagelength - top))
            margins.cropped(tile[0], box, ledger, file)
