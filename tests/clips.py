"""Small clips, made from pictures as cameras and editors would store them."""

from fractions import Fraction

import av
import numpy as np


def save_clip(
    path, images, *, codec="libx264", pixels="yuv420p", times_ms=None, rotation=0, mirrored=False,
    audio=False, tags=None, colour=None, options=None,
):  # fmt: skip
    with av.open(str(path), "w", container_options=options or {}) as container:
        container.metadata.update(tags or {})
        video = container.add_stream(codec, 10)
        video.width, video.height, video.pix_fmt = *images[0].size, pixels
        video.time_base = video.codec_context.time_base = Fraction(1, 1000)
        video.codec_context.options = {
            "libx264": {"crf": "12", "preset": "ultrafast"},
            "libx265": {"crf": "12", "preset": "ultrafast", "x265-params": "log-level=none"},
            "libvpx-vp9": {"crf": "10", "b": "0", "deadline": "realtime"},
        }.get(codec, {})
        for tag, value in (colour or {}).items():
            setattr(video.codec_context, tag, value)
        if rotation or mirrored:
            video.set_display_rotation(rotation, hflip=mirrored)
        sound = container.add_stream("aac", 8000, layout="mono") if audio else None
        for index, image in enumerate(images):
            frame = av.VideoFrame.from_image(image).reformat(
                format=pixels,
                dst_colorspace=(colour or {}).get("colorspace"),
                dst_color_range=(colour or {}).get("color_range", 1),
            )
            frame.pts = times_ms[index] if times_ms else 100 * index
            frame.time_base = Fraction(1, 1000)
            container.mux(video.encode(frame))
        container.mux(video.encode())
        if sound:
            tone = np.sin(np.arange(800 * len(images), dtype=np.float32) / 3)[None] / 2
            frame = av.AudioFrame.from_ndarray(tone, "fltp", "mono")
            frame.sample_rate, frame.pts = 8000, 0
            container.mux([*sound.encode(frame), *sound.encode()])
    return path
