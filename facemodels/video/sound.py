"""A clip's first sound track, for its output."""

from collections.abc import Iterator
from fractions import Fraction

import av
from av.container import InputContainer, OutputContainer

from facemodels.errors import ImageError
from facemodels.video.decoding import Packet

PRIMING_S = 0.1  # of sound before the start, which a decoder needs
AAC_RATE = 48_000


def sound_packets(
    source: InputContainer, output: OutputContainer, origin_s: Fraction, is_copied: bool
) -> Iterator[Packet]:
    """Adds the track at once. Its times are counted from `origin_s`."""
    own = source.streams.audio[0]
    if own.codec_context is None:
        raise ImageError("its sound can't be kept: its codec is unknown")
    try:
        stream = (
            output.add_stream_from_template(own, opaque=True)
            if is_copied
            else output.add_stream("aac", AAC_RATE, layout="stereo")
        )
    except ValueError as error:
        raise ImageError(f"its sound can't be kept: {error}") from None

    def packets() -> Iterator[Packet]:
        for packet in source.demux(own):
            if packet.dts is not None and not _is_trimmed_away(packet):
                shift = round(origin_s / packet.time_base)
                packet.pts = (packet.dts if packet.pts is None else packet.pts) - shift
                packet.dts -= shift
                if packet.dts >= 0 or not shift:  # or the muxer would delay the picture
                    yield packet

    def copied() -> Iterator[Packet]:
        for packet in packets():
            packet.stream = stream
            yield packet

    return copied() if is_copied else _encoded(packets(), stream)


def _encoded(packets: Iterator[Packet], stream: av.AudioStream) -> Iterator[Packet]:
    is_first = True
    for packet in packets:
        for frame in packet.decode():
            assert isinstance(frame, av.AudioFrame)
            if is_first:
                samples, is_first = round((frame.time or 0) * frame.sample_rate), False
            frame.pts, frame.time_base = samples, Fraction(1, frame.sample_rate)
            samples += frame.samples
            yield from stream.encode(frame)
    yield from stream.encode(None)


def _is_trimmed_away(packet: Packet) -> bool:
    """An editor that trims without encoding only hides what was said before the cut."""
    end_s = ((packet.pts or 0) + (packet.duration or 0)) * packet.time_base
    return packet.is_discard and end_s < -PRIMING_S
