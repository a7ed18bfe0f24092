"""Small clean files in every format that the audit reads, and ways to put things into them."""

import io
import zlib
from fractions import Fraction

import av
import numpy as np
import tifffile
from PIL import Image, ImageCms
from skimage import data

import facemodels.imaging.images  # registers HEIF

PICTURE = Image.fromarray(data.astronaut()).resize((150, 101))
SECRET = b"Secret Person, Elm Street"
SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
STILLS = ("jpg", "png", "webp", "tif", "bmp", "heic", "avif", "gif", "ppm")
assert {f".{suffix}" for suffix in STILLS} <= facemodels.imaging.images.SUFFIXES


def saved(suffix, image=PICTURE, **options):
    image.copy().save(file := io.BytesIO(), Image.registered_extensions()[f".{suffix}"], **options)
    return file.getvalue()


def tiff(array=None, **options):
    tifffile.imwrite(
        file := io.BytesIO(), np.asarray(PICTURE) if array is None else array, **options
    )
    return file.getvalue()


def clip(kind, codec, sound=None, options=None, edit=lambda container, video: None, first_pts=0):
    """`kind` is the name of FFmpeg's muxer."""
    with av.open(file := io.BytesIO(), "w", kind, options=options or {}) as container:
        quiet = {"x265-params": "log-level=none"} if codec == "libx265" else {}
        video = container.add_stream(codec, rate=10, options=quiet)
        video.width, video.height = 150, 100
        video.pix_fmt = {"mjpeg": "yuvj420p", "gif": "rgb8"}.get(codec, "yuv420p")
        audio = sound and container.add_stream(sound, rate=48000, layout="mono")
        edit(container, video)
        for number in range(4):
            frame = av.VideoFrame.from_image(PICTURE.rotate(3 * number).crop((0, 0, 150, 100)))
            frame.pts, frame.time_base = first_pts + number, Fraction(1, 10)
            container.mux(video.encode(frame))
        container.mux(video.encode())
        if audio:
            tone = np.sin(np.arange(9600, dtype="f4") / 9)[None] / 2
            frame = av.AudioFrame.from_ndarray(tone, "fltp", "mono")
            frame.sample_rate, frame.pts = 48000, 0
            container.mux([*audio.encode(frame), *audio.encode()])
    return file.getvalue()


def ffmpeg_still(codec, pixel_format):
    context = av.CodecContext.create(codec, "w")
    context.width, context.height, context.pix_fmt = *PICTURE.size, pixel_format
    context.time_base = Fraction(1, 25)
    frame = av.VideoFrame.from_image(PICTURE).reformat(format=pixel_format)
    return b"".join(map(bytes, [*context.encode(frame), *context.encode(None)]))


def stretch(_container, video):
    video.codec_context.sample_aspect_ratio = Fraction(4, 3)


def jpeg_sampled_4x2(spare=b""):
    """No encoder at hand writes one. Each block is a level brighter than the one before."""
    one_code = bytes([1, *[0] * 15])
    segments = [
        (0xDB, b"\0" + b"\x08" * 64),
        (0xC0, bytes([8, 0, 32, 0, 64, 3, 1, 0x42, 0, 2, 0x11, 0, 3, 0x11, 0])),
        (0xC4, b"\0" + one_code + b"\1" + b"\x10" + one_code + b"\0"),
        (0xDA, bytes([3, 1, 0, 2, 0, 3, 0, 0, 63, 0])),
    ]
    jpeg = b"\xff\xd8" + int("010" * 40, 2).to_bytes(15) + spare + b"\xff\xd9"
    for marker, body in reversed(segments):
        jpeg = with_segment(jpeg, marker, body)
    return jpeg


def clean_files():
    """By name. Those of clips begin with `clip`."""
    import cv2  # the other helpers also serve an install without extras

    turned, pixels = Image.Exif(), np.asarray(PICTURE)
    turned[274], turned[271], turned[272] = 6, "Canon", "Canon EOS 5D Mark IV"
    tagged = {"icc_profile": SRGB, "exif": turned.tobytes(), "dpi": (300, 300)}
    files = {
        "progressive.jpg": saved("jpg", progressive=True, optimize=True),
        "restarts.jpg": saved("jpg", restart_marker_rows=1, subsampling=0),
        "cmyk.jpg": saved("jpg", PICTURE.convert("CMYK")),
        "lossless.webp": saved("webp", lossless=True),
        "tiny.heic": saved("heic", PICTURE.resize((20, 30))),
        "tiles.tif": tiff(tile=(64, 64), compression="zlib"),
        "ffmpeg.jpg": ffmpeg_still("mjpeg", "yuvj444p"),
        "ffmpeg.png": ffmpeg_still("png", "rgb24"),
        "ffmpeg.tif": ffmpeg_still("tiff", "rgb24"),
        "ffmpeg.bmp": ffmpeg_still("bmp", "bgra"),
        "clip.mp4": clip("mp4", "libx264", "aac"),
        "clip.mov": clip("mov", "libx264", "aac"),
        "clip.mkv": clip("matroska", "libx264", "aac"),
        "clip.webm": clip("webm", "libvpx-vp9", "libopus"),
        "clip.gif": clip("gif", "gif"),
        "clip.m4v": clip("ipod", "libx264"),
        "clip-hevc.mp4": clip("mp4", "libx265"),
        "clip-mpeg4.mp4": clip("mp4", "mpeg4"),
        "clip-mjpeg.mov": clip("mov", "mjpeg"),
        "clip-fragments.mp4": clip("mp4", "libx264", options={"movflags": "empty_moov"}),
        "clip.avi": clip("avi", "mpeg4", "pcm_s16le"),
        "clip.ts": clip("mpegts", "libx264", "aac"),
        "clip.m2ts": clip("mpegts", "libx265", "ac3", {"mpegts_m2ts_mode": "1"}),
        "clip.mpg": clip("mpeg", "libx264", "mp2"),
        "clip.vob": clip("vob", "libx264", "ac3"),
        "clip.flv": clip("flv", "libx264", "aac"),
        "clip.png": saved("png", save_all=True, append_images=[PICTURE.rotate(9)]),
        "clip.webp": clip("webp", "libwebp"),
        "clip-stretched.mov": clip("mov", "libx264", edit=stretch),
        "fill.jpg": saved("jpg", restart_marker_rows=1).replace(b"\xff\xd1", b"\xff\xff\xd1"),
        "4x2.jpg": jpeg_sampled_4x2(),
        "clip-live.webm": clip("webm", "libvpx", options={"live": "1"}),
    }
    for suffix in STILLS:
        files[f"plain.{suffix}"] = saved(suffix)
        files[f"grey.{suffix}"] = saved(suffix, PICTURE.convert("L"))
        files[f"tagged.{suffix}"] = saved(suffix, **tagged)
        if suffix != "heic":
            files[f"opencv.{suffix}"] = cv2.imencode(f".{suffix}", pixels)[1].tobytes()
        if suffix != "jpg":
            alpha = Image.linear_gradient("L").resize(PICTURE.size)
            files[f"alpha.{suffix}"] = saved(suffix, Image.merge("RGBA", (*PICTURE.split(), alpha)))
    for suffix in ("jp2", "tga", "pcx", "qoi"):
        files[f"plain.{suffix}"] = saved(suffix)
    files["tiles.j2k"] = saved("j2k", no_jp2=True, tile_size=(64, 64), quality_layers=[20])
    files["runs.tga"] = saved("tga", compression="tga_rle")
    for suffix in ("png", "tif", "bmp", "tga", "pcx"):
        files[f"palette.{suffix}"] = saved(suffix, PICTURE.quantize(60))
        files[f"bits.{suffix}"] = saved(suffix, PICTURE.convert("1"))
    for suffix in ("png", "tif", "ppm"):
        files[f"deep.{suffix}"] = cv2.imencode(f".{suffix}", pixels.astype("u2") * 257)[1].tobytes()
    for compression in ("tiff_lzw", "tiff_adobe_deflate", "jpeg", "packbits"):
        files[f"{compression}.tif"] = saved("tif", compression=compression)
    return files


def png_chunk(kind, body):
    return len(body).to_bytes(4) + kind + body + zlib.crc32(kind + body).to_bytes(4)


def with_chunk(png, kind, body):
    return png[:33] + png_chunk(kind, body) + png[33:]


def with_segment(jpeg, marker, body):
    return jpeg[:2] + bytes([0xFF, marker]) + (len(body) + 2).to_bytes(2) + body + jpeg[2:]


def with_riff_chunk(webp, kind, body):
    content = webp[8:] + kind + len(body).to_bytes(4, "little") + body + bytes(len(body) % 2)
    return b"RIFF" + len(content).to_bytes(4, "little") + content


def box(kind, body):
    return (len(body) + 8).to_bytes(4) + kind + body


def patched(content, after, offset, new):
    """With `new` written `offset` bytes from where `after` first stands."""
    at = content.index(after) + offset
    return content[:at] + new + content[at + len(new) :]
