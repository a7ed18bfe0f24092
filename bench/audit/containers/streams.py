"""The tracks and packets of a video file, as FFmpeg finds them."""

import re
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

import av

from bench.audit.containers import values
from bench.audit.containers.bitstreams import Stream
from bench.audit.containers.ledger import (
    HIDDEN_FRAMES,
    OUTSIDE_THE_FRAME,
    TRANSPARENT,
    Coverage,
    Ledger,
    Span,
    UnreadableError,
)
from bench.audit.containers.margins import BLOCK_PX

STRAY_DATA = "some of its data belongs to no track, or can't be read"
SOUND_TEXT = "text in the sound track"
WITH_START_CODES = ("avi", "mpeg", "mpegts")  # and no lengths before the units of H.264 and HEVC
LARGEST_SOUND_SETUP = 64
VORBIS_VENDOR = re.compile(rb"Xiph\.Org libVorbis I \d{8}( \(.{1,32}\))?")
CODED_ROWS = 2 * BLOCK_PX  # interlaced video is coded in pairs of blocks


@dataclass
class Packets:
    count: int = 0
    size: int = 0


def account(
    path: Path, demuxer: str, file: Span, ledger: Ledger, coverage: Coverage | None = None
) -> Packets:
    """`coverage` is for a container that stores each packet in one piece."""
    with _opened(path, demuxer, ignore_editlist="1") as container:
        if not container.streams.video:
            raise UnreadableError("it holds no video")
        video, packets, frames = container.streams.video[0], Packets(), 0
        context = video.codec_context
        if context is None:
            raise UnreadableError("its video codec is unknown")
        setup = _setup(context.extradata, file)
        is_bare = demuxer in WITH_START_CODES and setup.peek(1) != b"\1"
        stream = Stream(context.codec.canonical_name, setup, ledger, is_bare)
        for sound in container.streams.audio:
            if sound.codec_context is None:
                raise UnreadableError("its sound's codec is unknown")
            ledger.has_sound = True
            _check_sound(_setup(sound.codec_context.extradata, file), ledger)
        coded = list[tuple[int, int]]()
        context.options = {"flags2": "+ignorecrop"}
        context.skip_frame = "NONKEY"  # a size can change only there
        for packet in container.demux():
            if packet.size:
                if packet.is_corrupt or (coverage and packet.pos is None):
                    raise UnreadableError("it is cut off or damaged")
                at = packet.pos or 0
                size = min(packet.size, file.end - at)  # its pieces lie from there on
                place = coverage.claim(at, packet.size) if coverage else file.part(at, size)
                packets.count, packets.size = packets.count + 1, packets.size + packet.size
                if packet.stream.index == video.index:
                    frames += 1
                    stream.check(place.unpacked(bytes(packet)))
                elif packet.stream.type != "audio":
                    ledger.report(f"a further track ({packet.stream.type})", place)
            if packet.stream.index == video.index and (packet.is_keyframe or not packet.size):
                for frame in context.decode(packet):
                    coded.append((frame.width, frame.height))
                    if any(each.is_alpha for each in frame.format.components):
                        raise UnreadableError(TRANSPARENT)
    with _opened(path, demuxer) as container:
        video = container.streams.video[0]
        video.codec_context.skip_frame, shown, played = "NONKEY", list[tuple[int, int]](), 0
        for each in container.demux(video):
            played += bool(each.size and not each.is_discard)
            if each.is_keyframe or not each.size:
                shown += [(frame.width, frame.height) for frame in video.decode(each)]
        shown = shown or [(video.codec_context.width, video.codec_context.height)]
    if not (played and coded):
        raise UnreadableError("it holds no frame that can be decoded")
    ledger.require(played >= frames, HIDDEN_FRAMES, file)
    pairs = zip(coded, shown if len(shown) == len(coded) else cycle(shown), strict=False)
    fits = all(all_[0] - own[0] < BLOCK_PX and all_[1] - own[1] < CODED_ROWS for all_, own in pairs)
    ledger.require(fits, OUTSIDE_THE_FRAME, file)
    return packets


def _opened(path: Path, demuxer: str, **options: str) -> av.container.InputContainer:
    """The demuxer is named, so that no file is taken for a playlist of others."""
    return av.open(
        f"file:{path}", format=demuxer, container_options=options, metadata_errors="replace"
    )


def _setup(extradata: bytes | None, file: Span) -> Span:
    at = file.data.find(extradata or b"")
    return (file if at < 0 else file.part(at, len(extradata or b""))).unpacked(extradata or b"")


def _check_sound(setup: Span, ledger: Ledger) -> None:
    comments = bytes(setup).find(b"\x03vorbis")
    if comments < 0:
        is_plain = len(setup) <= LARGEST_SOUND_SETUP and not values.holds_words(bytes(setup))
        ledger.require(is_plain, SOUND_TEXT, setup)
        return
    setup.take(comments + 7)
    texts = [setup.read(setup.number(4, "little"))]
    texts += [setup.read(setup.number(4, "little")) for _ in range(setup.number(4, "little"))]
    is_plain = len(texts) <= 2 and all(
        VORBIS_VENDOR.fullmatch(text) or values.is_product(text) for text in texts
    )
    ledger.require(is_plain and setup.skip(b"\x01\x05vorbis"), SOUND_TEXT, setup)
