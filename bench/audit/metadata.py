"""What a file says besides its picture. A finding names the field, and never quotes it."""

import io
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from xml.etree import ElementTree

from PIL import ExifTags, Image, ImageFile, IptcImagePlugin

from bench.audit.report import Files
from facemodels.errors import ImageError

Tag, Directory = ExifTags.Base, ExifTags.IFD
PERSONAL_TAGS = (
    Tag.Artist, Tag.Copyright, Tag.ImageDescription, Tag.DocumentName, Tag.UserComment,
    Tag.XPAuthor, Tag.XPComment, Tag.XPKeywords, Tag.XPSubject, Tag.XPTitle, Tag.CameraOwnerName,
    Tag.BodySerialNumber, Tag.LensSerialNumber, Tag.ImageUniqueID, Tag.MakerNote, Tag.PageName,
    Tag.HostComputer,
)  # fmt: skip
PERSONAL_XMP = re.compile(
    "person|(?<!profile)(?<!look)name$|creator(?!tool)|author|artist|owner|rights|credit|title|"
    "headline|description|comment|subject|keyword|tagslist|caption|gps|location|city|serial|"
    "thumbnail|^image$|^data$|path$|url$",
    re.IGNORECASE,
)
# Any other field that holds words is taken for a leak.
TECHNICAL_SPACES = re.compile(r"adobe:ns:meta|/(tiff|exif|camera-raw-settings|mm|sType|XML/1998)\b")
TECHNICAL_FIELDS = re.compile(r"^(CreatorTool|format|ICCProfile|LegacyIPTCDigest)$|Date")
XMP_SEGMENT = b"http://ns.adobe.com/xap/1.0/\0"
EXTENDED_XMP_SEGMENT = b"http://ns.adobe.com/xmp/extension/"
XMP_PACKET = re.compile(rb"<x:xmpmeta\b.*?</x:xmpmeta>", re.DOTALL)
EXIF_SEGMENT = b"Exif\0\0"
PHOTOSHOP_LAYERS = 37724
PNG_END, JPEG_SCAN, JPEG_END = b"\0\0\0\0IEND\xaeB`\x82", b"\xff\xda", b"\xff\xd9"
PNG_START = b"\x89PNG\r\n\x1a\n"
RDF = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}"
HARMLESS_KEYS = re.compile(r"software|creation time|date:\w+|XML:com.adobe.xmp", re.IGNORECASE)
ENCODER_STAMPS = re.compile(rb"(Lavc[\d.]+|CREATOR: gd-jpeg [^\n]*|Created with (The )?GIMP)\s*\0?")
GPS_VERSION = 0
JPEG_START = re.compile(rb"\xff\xd8\xff[\xc0-\xfe]")
VIDEO_START = re.compile(rb"ftyp(mp4|isom|qt  )")


def check(file: str, path: Path, is_harmless: Callable[[Image.Image], bool], files: Files) -> None:
    try:
        if found := leaks(path, is_harmless):
            files.metadata_leaks[file] = found
    except ImageError as error:
        files.unchecked[file] = str(error)


def leaks(path: Path, is_harmless: Callable[[Image.Image], bool]) -> list[str]:
    """`is_harmless` says whether a picture inside the file shows only the de-identified faces."""
    try:
        with Image.open(path) as image:
            image.load()  # PNG text may follow the pixels
            content = path.read_bytes()
            found = [leak for exif in _exif_blocks(image) for leak in _exif(exif)]
            found += [*_texts(image, content), *_pictures(image, content, is_harmless)]
    except Exception as error:  # each parser has errors of its own
        raise ImageError(f"its metadata can't be read ({type(error).__name__})") from None
    return list(dict.fromkeys(found))


def _says_something(value: object) -> bool:
    if isinstance(value, bytes):
        value = re.sub(rb"^(ASCII|UNICODE|JIS)", b"", value).decode("latin-1")
    return value is not None and bool(str(value).strip("\0 \t\r\n"))


def _exif_blocks(image: Image.Image) -> Iterator[Image.Exif]:
    """Some tools put their own segment in front of the camera's, and Pillow reads the first."""
    yield image.getexif()
    bodies = [body for _, body in getattr(image, "applist", []) if body.startswith(EXIF_SEGMENT)]
    for body in bodies[1:]:
        exif = Image.Exif()
        exif.load(body)
        yield exif


def _exif(exif: Image.Exif) -> Iterator[str]:
    if PHOTOSHOP_LAYERS in exif:
        yield "layers, which were not checked"
    if exif.get_ifd(Directory.GPSInfo).keys() - {GPS_VERSION}:
        yield "GPS position"
    tags = {**exif, **exif.get_ifd(Directory.Exif)}
    yield from (f"EXIF {tag.name}" for tag in PERSONAL_TAGS if _says_something(tags.get(tag)))


def _texts(image: ImageFile.ImageFile, content: bytes) -> Iterator[str]:
    # Of a JPEG's several comments or XMP packets, `info` has only the last.
    segments: list[tuple[str, bytes]] = getattr(image, "applist", [])
    packets = [
        body.removeprefix(XMP_SEGMENT) for _, body in segments if body.startswith(XMP_SEGMENT)
    ]
    if image.format == "GIF":  # Pillow passes over its packet
        packets += XMP_PACKET.findall(content)
    for xmp in filter(
        None, [*packets, image.info.get("xmp") or image.info.get("XML:com.adobe.xmp")]
    ):
        yield from xmp_leaks(xmp.encode() if isinstance(xmp, str) else xmp)
    if any(body.startswith(EXTENDED_XMP_SEGMENT) for _, body in segments):
        yield "extended XMP, where cameras keep the original"
    for key, value in getattr(image, "text", {}).items():
        if _says_something(value) and not HARMLESS_KEYS.fullmatch(key):
            yield f"PNG text {key}"
    for comment in (image.info.get("comment"), *(body for kind, body in segments if kind == "COM")):
        if isinstance(comment, bytes) and _says_something(comment):
            yield from ["a comment"] * (not ENCODER_STAMPS.fullmatch(comment))
    # The first dataset of each IPTC record is its version, and 1:90 is the character set.
    if any(record == 2 and number for record, number in IptcImagePlugin.getiptcinfo(image) or ()):
        yield "IPTC text"


def xmp_leaks(packet: bytes) -> Iterator[str]:
    try:
        root = ElementTree.fromstring(packet.strip(b"\0 \t\r\n"))
    except ElementTree.ParseError:
        yield "XMP that can't be read"
        return
    for element in root.iter():
        items = [element, *element.iterfind(f"{RDF}*/{RDF}li")]
        texts = [text for item in items for text in (item.text, item.get(f"{RDF}resource")) if text]
        for name, value in ((element.tag, "".join(texts)), *element.attrib.items()):
            space, _, local = name.rpartition("}")
            free_text = re.search(r"[^\W\d]{2}", value) and not (
                TECHNICAL_SPACES.search(space) or TECHNICAL_FIELDS.search(local)
            )
            if (
                not name.startswith(RDF)
                and value.strip()
                and (free_text or PERSONAL_XMP.search(local))
            ):
                yield f"XMP {local}"


def _pictures(
    image: Image.Image, content: bytes, is_harmless: Callable[[Image.Image], bool]
) -> Iterator[str]:
    if getattr(image, "n_frames", 1) > 1:
        yield "further frames, which were not checked"
    # A TIFF file's second directory is its second frame.
    second_directory = {} if image.format == "TIFF" else image.getexif().get_ifd(Directory.IFD1)
    # HEIF's, an uncompressed one of EXIF, or one that is appended.
    if (
        image.info.get("thumbnails")
        or Tag.StripOffsets in second_directory
        or PNG_START in content[1:]
    ):
        yield "a thumbnail, which was not checked"
    if image.format in ("JPEG", "MPO") and VIDEO_START.search(content):
        yield "a video, which was not checked"
    if _after_the_end(image.format, content).strip(b"\0\xff \r\n"):
        yield "data after the picture's end, where an editor may have left the original"
    # EXIF, Photoshop and cameras' own blocks all hold their thumbnails as whole JPEG files.
    for start in JPEG_START.finditer(content, 1):
        try:
            with Image.open(io.BytesIO(content[start.start() :]), formats=["JPEG"]) as inner:
                thumbnail = inner.convert("RGB")
        except (OSError, SyntaxError, ValueError):  # chance bytes
            continue
        if not is_harmless(thumbnail):
            yield "a thumbnail that may show the original"


def _after_the_end(kind: str | None, content: bytes) -> bytes:
    if kind == "PNG":
        return content.partition(PNG_END)[2]
    if kind != "JPEG":
        return b""
    at = 2  # a segment before the scan may hold a thumbnail, with an end of its own
    while at < len(content) and not content.startswith(JPEG_SCAN, at):
        is_segment = content[at] == 0xFF and content[at + 1] not in (0, 0xFF)
        at += 2 + int.from_bytes(content[at + 2 : at + 4]) if is_segment else 1
    return content[at:].partition(JPEG_END)[2]
