"""The directories of tags that TIFF files and EXIF blocks share (TIFF 6.0, CIPA DC-008)."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass

from PIL import ExifTags

from bench.audit.containers import icc, values, xmp
from bench.audit.containers.ledger import (
    UNCHECKED_THUMBNAIL,
    ByteOrder,
    Coverage,
    Ledger,
    Span,
    UnreadableError,
)

Tag, Directory = ExifTags.Base, ExifTags.IFD
TYPE_SIZES = dict(enumerate((1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8, 4), 1)) | {16: 8, 17: 8, 18: 8}
ASCII = 2
ONE_NUMBER = """
    NewSubfileType SubfileType ImageWidth ImageLength Compression PhotometricInterpretation
    Thresholding FillOrder Orientation SamplesPerPixel RowsPerStrip XResolution YResolution
    PlanarConfiguration ResolutionUnit Predictor TileWidth TileLength InkSet
    YCbCrPositioning ExposureTime FNumber ExposureProgram SensitivityType RecommendedExposureIndex
    ShutterSpeedValue ApertureValue BrightnessValue ExposureBiasValue MaxApertureValue MeteringMode
    LightSource Flash FocalLength ColorSpace ExifImageWidth ExifImageHeight FocalPlaneXResolution
    FocalPlaneYResolution FocalPlaneResolutionUnit SensingMethod FileSource SceneType Gamma
    CustomRendered ExposureMode WhiteBalance DigitalZoomRatio FocalLengthIn35mmFilm GainControl
    SceneCaptureType Contrast Saturation Sharpness SubjectDistanceRange CompressedBitsPerPixel
    CompositeImage
"""
PAGE_POSITION = (286, 287)
MOST_NUMBERS: dict[int, int] = {
    **{Tag[name]: 1 for name in ONE_NUMBER.split()},
    **dict.fromkeys(PAGE_POSITION, 1),
    **dict.fromkeys((Tag.PageNumber, Tag.WhitePoint, Tag.YCbCrSubSampling), 2),
    **dict.fromkeys((Tag.YCbCrCoefficients, Tag.ISOSpeedRatings), 3),
    **dict.fromkeys((Tag.ComponentsConfiguration, Tag.LensSpecification, Tag.ExtraSamples), 4),
    **dict.fromkeys((Tag.BitsPerSample, Tag.SampleFormat, Tag.MinSampleValue), 6),
    **dict.fromkeys((Tag.MaxSampleValue, Tag.PrimaryChromaticities, Tag.ReferenceBlackWhite), 6),
}
DATES = (Tag.DateTime, Tag.DateTimeOriginal, Tag.DateTimeDigitized)
SPLIT_SECONDS = (Tag.SubsecTime, Tag.SubsecTimeOriginal, Tag.SubsecTimeDigitized)
TIME_ZONES = (Tag.OffsetTime, Tag.OffsetTimeOriginal, Tag.OffsetTimeDigitized)
INTEROPERABILITY_VERSION = 2
VERSIONS = (Tag.ExifVersion, Tag.FlashPixVersion, INTEROPERABILITY_VERSION)
PRODUCTS = (Tag.Make, Tag.Model, Tag.Software, Tag.LensMake, Tag.LensModel)
TEXTS: dict[int, Callable[[bytes], object]] = {
    **dict.fromkeys(DATES, values.is_date),
    **dict.fromkeys((*SPLIT_SECONDS, *TIME_ZONES, *VERSIONS), values.is_number),
    **dict.fromkeys(PRODUCTS, values.is_product),
    Tag.InteropIndex: re.compile(rb"(R98|R03|THM)\0").fullmatch,
    Tag.ImageDescription: re.compile(rb'\{"shape": \[\d{1,5}(, \d{1,5}){1,2}\]\}\0+').fullmatch,
}
BLANK = re.compile(rb"(ASCII|UNICODE|JIS)?[\0 ]*+")
NAMES = {37724: "layers, which were not checked", Tag.IPTCNAA: "IPTC text"}
GPS_VERSION = 0


@dataclass(frozen=True)
class Entry:
    kind: int
    count: int
    value: Span


class Directories:
    """Reads directories, and claims their bytes."""

    def __init__(self, span: Span, ledger: Ledger) -> None:
        self.coverage, self._ledger, self._visited = Coverage(span), ledger, set[int]()
        self._order: ByteOrder = "little" if span.peek(2) == b"II" else "big"
        is_big = span.peek(4) in (b"II+\0", b"MM\0+")
        self._word = 8 if is_big else 4
        header = self.coverage.claim(0, 2 * self._word)
        header.take(self._word)
        self.first = header.number(self._word, self._order)

    def read(self, offset: int) -> tuple[dict[int, Entry], int]:
        """The entries by tag, and the next directory's offset."""
        if offset in self._visited:
            raise UnreadableError("its directories of tags form a loop")
        self._visited.add(offset)
        word, order, entries = self._word, self._order, dict[int, Entry]()
        count_size = 8 if word == 8 else 2
        count = self.coverage.claim(offset, count_size).number(count_size, order)
        table = self.coverage.claim(offset + count_size, count * (4 + 2 * word) + word)
        for _ in range(count):
            tag, kind = table.number(2, order), table.number(2, order)
            length, field = table.number(word, order), table.take(word)
            if kind not in TYPE_SIZES:
                raise UnreadableError(f"its tag {tag} has an unknown type")
            if (size := length * TYPE_SIZES[kind]) <= word:
                value = field.take(size)
            else:
                value = self.coverage.claim(field.number(word, order), size)
            self._ledger.require(tag not in entries, f"a repeated {_name(tag)}", value)
            entries[tag] = Entry(kind, length, value)
        return entries, table.number(word, order)

    def number(self, entry: Entry) -> int:
        return int.from_bytes(entry.value.peek(8), self._order)

    def check(self, entries: dict[int, Entry], needed: Collection[int] = ()) -> None:
        """`needed` are the tags that the caller accounts for."""
        ledger, pending = self._ledger, [(t, e) for t, e in entries.items() if t not in needed]
        while pending:
            tag, entry = pending.pop(0)
            if tag in (Directory.Exif, Directory.Interop, Directory.GPSInfo) and entry.count == 1:
                inner, _ = self.read(self.number(entry))
                if tag != Directory.GPSInfo:
                    pending += inner.items()
                    continue
                for key, each in inner.items():
                    ledger.require(
                        key == GPS_VERSION and len(each.value) <= 4, "GPS position", each.value
                    )
            elif tag == Tag.InterColorProfile:
                icc.account(entry.value, ledger)
            elif tag == Tag.XMLPacket:
                xmp.account(entry.value, ledger)
            else:
                ledger.require(_is_harmless(tag, entry), _name(tag), entry.value)


def account(block: Span, ledger: Ledger, thumbnail: Callable[[Span], None] | None = None) -> None:
    """`thumbnail` accounts for a JPEG thumbnail. Without it, one is a finding."""
    block.skip(b"Exif\0\0")
    if block.peek(4) not in (b"II*\0", b"MM\0*"):
        ledger.leftover(block, "EXIF that can't be read")
        return
    directories = Directories(block.rest(), ledger)
    entries, following = directories.read(directories.first)
    directories.check(entries)
    if following:
        entries, _ = directories.read(following)
        pointers = (Tag.JpegIFOffset, Tag.JpegIFByteCount)
        if entries.keys() >= set(pointers):
            jpeg = directories.coverage.claim(*(directories.number(entries[t]) for t in pointers))
            if thumbnail:
                thumbnail(jpeg)
            else:
                ledger.report(UNCHECKED_THUMBNAIL, jpeg)
        elif Tag.StripOffsets in entries:
            ledger.report(UNCHECKED_THUMBNAIL, block)
            return
        directories.check(entries, needed=pointers)
    ledger.gaps(directories.coverage)


def _is_harmless(tag: int, entry: Entry) -> bool:
    value = bytes(entry.value)
    if BLANK.fullmatch(value):
        return True
    if tag in MOST_NUMBERS:
        is_numbers = entry.kind != ASCII and entry.count <= MOST_NUMBERS[tag]
        return is_numbers and not values.holds_words(value)
    return tag in TEXTS and bool(TEXTS[tag](value))


def _name(tag: int) -> str:
    return NAMES.get(tag) or f"EXIF {ExifTags.TAGS.get(tag, f'tag {tag}')}"
