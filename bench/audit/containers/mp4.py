"""MP4 and MOV (ISO/IEC 14496-12, QuickTime): the boxes that playing needs, and nothing else."""

from pathlib import Path

from bench.audit.containers import boxes, streams, values
from bench.audit.containers.ledger import OUTSIDE_THE_FRAME, Coverage, Ledger, Span, label

CHILDREN = {
    b"": b"ftyp moov moof mfra sidx mdat",
    b"moov": b"mvhd iods trak mvex udta meta",
    b"trak": b"tkhd tapt edts mdia udta",
    b"tapt": b"clef prof enof",
    b"edts": b"elst",
    b"mdia": b"mdhd hdlr minf",
    b"minf": b"vmhd smhd hdlr dinf stbl",
    b"stbl": b"stsd stts ctts cslg stss stps sdtp stsc stsz stco co64 sgpd sbgp",
    b"mvex": b"mehd trex",
    b"moof": b"mfhd traf",
    b"traf": b"tfhd tfdt trun sgpd sbgp",
    b"mfra": b"tfra mfro",
    b"udta": b"meta \xa9swr \xa9too",
    b"meta": b"hdlr ilst",
    b"ilst": b"\xa9too",
}
REPEATABLE = b"trak moof mdat sidx trex traf trun tfra sgpd sbgp".split()
LARGEST = {
    b"mvhd": 112, b"tkhd": 96, b"mdhd": 36, b"vmhd": 12, b"smhd": 8, b"iods": 24, b"cslg": 44,
    b"mehd": 12, b"trex": 24, b"mfhd": 8, b"tfhd": 32, b"tfdt": 12, b"mfro": 8, b"sgpd": 24,
    b"clef": 12, b"prof": 12, b"enof": 12,
}  # fmt: skip
ROW_SIZES = {b"stts": 8, b"ctts": 8, b"stss": 4, b"stps": 4, b"stsc": 12, b"stco": 4, b"co64": 8}
# What a track's description may hold. FFmpeg hands the codecs' records to `streams`.
CODEC_RECORDS = (b"avcC", b"hvcC", b"av1C", b"glbl", b"esds")
DESCRIPTIONS = boxes.PICTURE_PROPERTIES | {
    b"btrt": 12, b"vpcC": 12, b"chan": 16, b"chnl": 16, b"dOps": 32, b"dac3": 3, b"dec3": 16,
    b"dfLa": 42, b"alac": 28, b"frma": 4, b"mp4a": 4, b"enda": 2, b"pcmC": 6, b"srat": 8,
    b"damr": 9, b"d263": 7, b"\0\0\0\0": 0,
}  # fmt: skip
NAMES = {
    b"\xa9xyz": "GPS position",
    b"loci": "GPS position",
    b"covr": "a cover picture, which was not checked",
    b"keys": "QuickTime metadata, where phones keep the place and the model",
}
IPOD_MARK = bytes.fromhex("6b6840f25f244fc5ba39a51bcf0323f3") + bytes(4)  # in an M4V file
SOUND_HEADER_SIZES = (28, 44, 64)  # by version


def account(file: Span, path: Path, ledger: Ledger) -> None:
    walk = _Walk(ledger)
    walk.children(b"", file)
    coverage = Coverage(file)
    streams.account(path, "mov", file, ledger, coverage)
    boxes.check_stores(walk.stores, coverage, ledger)


class _Walk:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._track = ledger, b""
        self.stores: list[Span] = []

    def children(self, parent: bytes, span: Span) -> None:
        ledger = self._ledger
        for kind, body in boxes.boxes(span, ledger, is_file=not parent):
            if kind not in CHILDREN[parent].split():
                if kind in NAMES:
                    ledger.report(NAMES[kind], body)
                else:
                    boxes.unknown(kind, body, ledger)
                continue
            if kind not in REPEATABLE:
                ledger.once(f"box {label(kind)}", body, within=span.start)
            if kind in CHILDREN:
                body.skip(bytes(4) if kind == b"meta" else b"")  # a version, except in QuickTime
                self.children(kind, body)
            else:
                self._leaf(parent, kind, body)

    def _leaf(self, parent: bytes, kind: bytes, body: Span) -> None:
        ledger = self._ledger
        if kind == b"mdat":
            self.stores.append(body)
        elif kind == b"ftyp":
            boxes.brands(body, ledger)
        elif kind == b"dinf":
            boxes.data_references(body, ledger)
        elif kind == b"hdlr":
            track = boxes.handler(body, ledger)
            self._track = track if parent == b"mdia" else self._track
        elif kind in (b"\xa9too", b"\xa9swr"):
            text = bytes(body)[16 if parent == b"ilst" else 4 :]
            ledger.require(values.is_product(text), "text in the encoder's name", body)
        elif kind == b"stsd":
            body.take(8)
            for _, description in boxes.boxes(body, ledger):
                ledger.once("description of a track", description, within=body.start)
                self._description(description)
        elif kind == b"sdtp":  # a byte of flags for each frame, in few combinations
            ledger.require(len(set(bytes(body))) <= 8, "box sdtp", body)
        elif kind in LARGEST:
            boxes.fixed(kind, body, LARGEST[kind], ledger)
        else:
            _skip_table(kind, body)
            ledger.leftover(body)

    def _description(self, body: Span) -> None:
        ledger, size = self._ledger, (0, 0)
        if self._track == b"vide":
            header = body.take(78)
            size = (header.part(24, 2).number(2), header.part(26, 2).number(2))
            is_plain = values.is_product(bytes(header.part(43, 31)))
            ledger.require(is_plain, "text in the encoder's name", header)
        elif self._track == b"soun":
            body.take(SOUND_HEADER_SIZES[min(body.part(8, 2).number(2), 2)])
        else:
            ledger.report(f"a further track ({label(self._track)})", body)
            return
        pending = list(boxes.boxes(body, ledger))
        for kind, part in pending:
            if kind == b"wave":
                pending += boxes.boxes(part, ledger)
            elif kind == b"colr":
                boxes.colour(part, ledger)
            elif kind == b"uuid":
                ledger.require(bytes(part) == IPOD_MARK, "box uuid", part)
            elif kind == b"clap":
                is_whole = boxes.clean_aperture(part, *size) == (0, 0, *size) and not part
                ledger.require(is_whole, OUTSIDE_THE_FRAME, part)
            elif kind in CODEC_RECORDS:
                ledger.once("codec record", part, within=body.start)
                if kind == b"esds":
                    _check_descriptors(part, ledger)
                continue
            else:
                boxes.fixed(kind, part, DESCRIPTIONS.get(kind, -1), ledger)
            if kind != b"colr":
                ledger.once(f"box {label(kind)}", part, within=body.start)


def _check_descriptors(body: Span, ledger: Ledger) -> None:
    """ISO/IEC 14496-1: the stream's, the decoder's, the codec's own record, and a last byte."""
    body.take(4)
    for tag, size in ((3, 3), (4, 13), (5, None), (6, 1)):
        if body.skip(bytes([tag])):
            stated = 0
            for _ in range(4):
                stated = stated << 7 | (byte := body.number(1)) & 0x7F
                if byte < 0x80:
                    break
            body.take(stated if size is None else size)
    ledger.leftover(body)


def _skip_table(kind: bytes, body: Span) -> None:
    """Reads as many rows as the table says that it has."""
    version, flags = body.number(1), body.number(3)
    if kind == b"stsz":
        row = 0 if body.number(4) else 4
    elif kind == b"elst":
        row = 20 if version else 12
    elif kind == b"sbgp":
        row = 8
        body.take(8 if version else 4)
    elif kind == b"sidx":
        row = 12
        body.take(24 if version else 16)
    elif kind == b"tfra":
        widths = body.read(8)[-1]
        row = (16 if version else 8) + sum((widths >> shift & 3) + 1 for shift in (0, 2, 4))
    elif kind == b"trun":
        row = 4 * (flags & 0xF00).bit_count()
    else:
        row = ROW_SIZES[kind]
    extras = 4 * (flags & 5).bit_count() if kind == b"trun" else 0
    body.take(body.number(4) * row + extras)
