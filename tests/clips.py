"""Small clips, made from pictures as cameras and editors would store them."""

from fractions import Fraction

import av
import numpy as np
from av.filter import Graph
from PIL import Image


def picture(size=(96, 64)):
    """Red at the top left, green at the top right, and blue below."""
    image = Image.new("RGB", size, (40, 60, 200))
    image.paste((200, 40, 40), (0, 0, 48, 32))
    image.paste((40, 180, 60), (48, 0, size[0], 32))
    return image


def distance(first, second):
    return np.abs(np.asarray(first, float) - np.asarray(second)).mean()


def save_clip(
    path, images, *, codec="libx264", pixels="yuv420p", times_ms=None, rotation=0, mirrored=False,
    audio=False, tags=None, colour=None, options=None, rate=10, settings=None, title=None,
    shape=None, fields=None,
):  # fmt: skip
    """`settings` are the encoder's. `fields` interlaces the frames: top first, if it is true."""
    with av.open(str(path), "w", container_options=options or {}) as container:
        container.metadata.update(tags or {})
        video = container.add_stream(codec, rate)
        video.width, video.height, video.pix_fmt = *images[0].size, pixels
        video.thread_count = 2  # or the pixels depend on the machine: x264 cuts a slice for each
        counts_frames = codec == "mpeg2video" or container.format.name == "avi"
        tick = Fraction(1, rate if counts_frames else 1000)
        video.time_base = video.codec_context.time_base = tick
        video.codec_context.options = {
            "libx264": {"crf": "12", "preset": "ultrafast"},
            "libx265": {"crf": "12", "preset": "ultrafast", "x265-params": "log-level=none"},
            "libvpx-vp9": {"crf": "10", "b": "0", "deadline": "realtime"},
            "libvpx": {"crf": "4", "b": "2M", "auto-alt-ref": "0"},
        }.get(codec, {"qmax": "2"} if "mpeg" in codec or "wmv" in codec else {}) | (settings or {})
        if title:
            video.metadata["title"] = title
        if shape:
            video.codec_context.sample_aspect_ratio = shape
        for tag, value in (colour or {}).items():
            setattr(video.codec_context, tag, value)
        if rotation or mirrored:
            video.set_display_rotation(rotation, hflip=mirrored)
        audio = "aac" if audio is True else audio
        sound = container.add_stream(audio, 16000, layout="mono") if audio else None
        for index, image in enumerate(images):
            frame = _frame_of(image).reformat(
                format=pixels,
                dst_colorspace=(colour or {}).get("colorspace"),
                dst_color_range=(colour or {}).get("color_range", 1),
            )
            frame.pts = times_ms[index] if times_ms else 100 * index
            frame.time_base = Fraction(1, 1000)
            container.mux(video.encode(frame if fields is None else _interlaced(frame, fields)))
        container.mux(video.encode())
        if sound:
            tone = np.sin(np.arange(800 * len(images), dtype=np.float32) / 3)[None] / 2
            frame = av.AudioFrame.from_ndarray(tone, "fltp", "mono")
            frame.sample_rate, frame.pts = 8000, 0
            container.mux([*sound.encode(frame), *sound.encode()])
    return path


def _frame_of(image):
    if image.mode == "RGBA":
        return av.VideoFrame.from_ndarray(np.asarray(image), format="rgba")
    return av.VideoFrame.from_image(image)


def _interlaced(frame, top_first):
    graph = Graph()
    flag = graph.add("setfield", "tff" if top_first else "bff")
    graph.link_nodes(graph.add_buffer(template=frame), flag, graph.add("buffersink")).configure()
    graph.push(frame)
    return graph.pull()


def joined_clip(path, images, codec):
    """A frame of each size, as when a call's camera is turned or its bandwidth changes."""
    with av.open(str(path), "w") as container:
        width, height = images[0].size
        stream = container.add_mux_stream(codec, 10, width=width, height=height)
        stream.time_base = Fraction(1, 10)
        for index, image in enumerate(images):
            encoder = av.CodecContext.create(codec, "w")
            encoder.width, encoder.height = image.size
            encoder.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
            encoder.time_base = Fraction(1, 10)
            encoder.options = {"qmax": "10", "qmin": "2", "crf": "6"}
            for packet in [*encoder.encode(_frame_of(image)), *encoder.encode(None)]:
                packet.stream, packet.pts, packet.dts, packet.duration = stream, index, index, 1
                container.mux(packet)
    return path
