"""XMP: a short list of fields, each with the values that it may have."""

import re
from collections.abc import Callable, Iterator
from xml.etree import ElementTree

from bench.audit.containers import values
from bench.audit.containers.ledger import Ledger, Span, label

RDF = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}"
STRUCTURE = {"xmpmeta", "RDF", "Description", "Seq", "Bag", "Alt", "li"}
NUMBERS = """
    Orientation XResolution YResolution ResolutionUnit ImageWidth ImageLength PixelXDimension
    PixelYDimension ColorSpace ColorMode BitsPerSample Compression PhotometricInterpretation
    SamplesPerPixel YCbCrPositioning ExifVersion ExposureTime FNumber FocalLength ISOSpeedRatings
"""
DATES = "CreateDate ModifyDate MetadataDate DateCreated DateTimeOriginal DateTimeDigitized DateTime"
FIELDS: dict[str, Callable[[str], object]] = {
    **dict.fromkeys(NUMBERS.split(), values.is_number),
    **dict.fromkeys(DATES.split(), values.is_date),
    **dict.fromkeys(("CreatorTool", "xmptk", "Software", "Make", "Model"), values.is_product),
    "ICCProfile": values.is_colour_space,
    "format": re.compile(r"image/(jpeg|png|tiff|webp|gif|bmp|hei[cf]|avif)").fullmatch,
    "lang": re.compile(r"x-default|[a-z]{2}(-[A-Z]{2})?").fullmatch,
}
NAMESPACE = re.compile(
    r"adobe:ns:meta/|urn:\w{1,4}|http://(ns\.adobe\.com|www\.w3\.org|purl\.org|cipa\.jp|iptc\.org)"
    r"/[-\w./#]{1,48}"
)
WRAPPER = re.compile(
    rb"""<\?xpacket (begin=["'][^"']{0,3}["'] id=["']W5M0MpCehiHzreSzNTczkc9d["']"""
    rb"""|end=["'][rw]["'])\s?\?>|<\?xml version=["']1\.0["']( encoding=["'](UTF|utf)-8["'])?\?>"""
)
LARGEST_PACKET = 1 << 22


def account(packet: Span, ledger: Ledger) -> None:
    for what in _findings(WRAPPER.sub(b"", bytes(packet)).strip(b"\0 \t\r\n")):
        ledger.report(what, packet)


def _findings(xml: bytes) -> Iterator[str]:
    if not xml:
        return
    if re.search(rb"<[!?]", xml):  # a parser passes over these, or expands them
        yield "a comment or declaration in XMP"
    try:
        if len(xml) > LARGEST_PACKET or b"<!DOCTYPE" in xml or b"\0" in xml:
            raise ElementTree.ParseError
        root = ElementTree.fromstring(xml)
    except ElementTree.ParseError:
        yield "XMP that can't be read"
        return
    found, seen = [], set[str]()
    for name, value in _fields(root):
        is_allowed = FIELDS.get(name)
        if not (is_allowed and is_allowed(value)) or (name in seen and name != "lang"):
            found.append(f"XMP {label(name)}")
        seen.add(name)
    yield from found
    spaces = re.findall(rb"""xmlns:?([^\s=]*)\s*=\s*["']([^"']*)""", xml)
    odd = any(len(name) > 16 or not NAMESPACE.fullmatch(values.as_text(to)) for name, to in spaces)
    if odd and not found:
        yield "an unknown XMP namespace"


def _fields(root: ElementTree.Element) -> Iterator[tuple[str, str]]:
    """Each value with its field's name. A list's items go by the list's."""
    pending = [(root, "text")]
    while pending:
        element, field = pending.pop()
        if (name := element.tag.rpartition("}")[2]) not in STRUCTURE:
            field = name
        texts = [element.text, *(child.tail for child in element)]
        text = "".join(filter(None, texts)).strip()
        if text or (name not in STRUCTURE and not len(element) and not element.attrib):
            yield field, text
        for key, value in element.attrib.items():
            if value.strip() and (key, value) != (f"{RDF}parseType", "Resource"):
                yield field if key == f"{RDF}resource" else key.rpartition("}")[2], value.strip()
        pending += [(child, field) for child in reversed(element)]
