"""From stored pictures to shown ones: in order of time, deinterlaced, cropped, upright, opaque."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from fractions import Fraction
from itertools import chain, groupby

import av
import numpy as np
from av.filter import Graph
from PIL import Image

from facemodels.video.decoding import Stored, Survey
from facemodels.video.geometry import Geometry

RESTART_FRAMES = 4  # a time that lies further back starts another recording
RGB_MATRIX = 0


def shown(stored: Iterable[Stored], survey: Survey) -> Iterator[Stored]:
    """With fields, times are counted in halves of the survey's time base."""
    step = max(1, round(1 / (survey.rate * survey.time_base)))
    runs = groupby(_in_order(stored, step), lambda each: (each[1], each[0].format.name))
    filtered = (
        (frame, geometry)
        for (geometry, _), run in runs
        for frame in _filtered((frame for frame, _ in run), geometry, survey)
    )
    return _in_order(filtered, step)


def _in_order(pictures: Iterable[Stored], step: int) -> Iterator[Stored]:
    """No encoder takes a time twice, and some files give none."""
    previous, offset = None, 0
    for frame, geometry in pictures:
        if frame.pts is None:
            frame.pts = 0 if previous is None else previous + step
        elif previous is not None:
            if frame.pts + offset < previous - RESTART_FRAMES * step:
                offset = previous + step - frame.pts
            frame.pts = max(frame.pts + offset, previous + 1)
        previous = frame.pts
        yield frame, geometry


def _filtered(
    frames: Iterator[av.VideoFrame], geometry: Geometry, survey: Survey
) -> Iterator[av.VideoFrame]:
    filters = [("bwdif", survey.deinterlacing)] * bool(survey.deinterlacing) + geometry.filters()
    if not filters:
        yield from frames
        return
    first = next(frames)
    graph = _graph(first, survey.time_base, filters)
    for frame in chain([first], frames, [None]):
        graph.vpush(frame)
        with suppress(av.BlockingIOError, av.EOFError):  # it needs another frame, or has ended
            while True:
                yield graph.vpull()


def _graph(
    first: av.VideoFrame, time_base: Fraction, filters: Iterable[tuple[str, str | None]]
) -> Graph:
    graph = Graph()
    source = graph.add(
        "buffer",
        f"video_size={first.width}x{first.height}:pix_fmt={first.format.name}:time_base={time_base}"
        f":colorspace={first.colorspace}:range={first.color_range}:pixel_aspect=1",
    )
    steps = [graph.add(name, arguments) for name, arguments in filters]
    graph.link_nodes(source, *steps, graph.add("buffersink")).configure()
    return graph


def opaque(frame: av.VideoFrame, backdrop: str) -> tuple[av.VideoFrame, Image.Image | None]:
    """And its alpha, if it had any. Clear pixels keep their colours, which may be anything."""
    if not (frame.format.has_palette or any(each.is_alpha for each in frame.format.components)):
        return frame, None
    picture = Image.fromarray(frame.to_ndarray(format="rgba"))
    alpha = picture.getchannel("A")
    if alpha.getextrema() == (255, 255):
        return frame, None
    filled = Image.new("RGB", picture.size, backdrop)
    filled.paste(picture, mask=alpha)
    new = av.VideoFrame.from_ndarray(np.asarray(filled))
    new.pts, new.duration, new.colorspace = frame.pts, frame.duration, RGB_MATRIX
    new.color_primaries, new.color_trc = frame.color_primaries, frame.color_trc
    return new, alpha
