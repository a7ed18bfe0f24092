"""The reader gives what a player shows, and an output holds that and no more."""

import struct
from fractions import Fraction

import av
import numpy as np
import pytest
from av.sidedata.sidedata import Type as SideData
from PIL import Image, ImageOps

from facemodels.errors import ImageError
from facemodels.imaging.faces import Face
from facemodels.video.formats import is_clip, output_name
from facemodels.video.pairing import paired_frames
from facemodels.video.reading import Clip
from facemodels.video.writing import write_clip
from tests.clips import distance, joined_clip, picture, save_clip
from tests.media_files import box

SECRET = (255, 0, 255)
HDR10 = "master-display=G(13250,34500)B(7500,3000)R(34000,16000)WP(15635,16450)L(10000000,50)"


def rewritten(path, keep_audio=False):
    source, target = Clip(path), path.with_name(f"copy-{output_name(path.name, path)}")
    with write_clip(source, target, keep_audio) as writer:
        for frame in source.frames():
            writer.write(frame, None, [])
    return Clip(target)


def images_of(clip):
    return [frame.image for frame in clip.frames()]


def framed(crop):
    return [ImageOps.expand(picture(), crop, SECRET)] * 3


def with_clean_aperture(path, stored, crop):
    """The header comes last, so no offset changes."""
    left, top, right, bottom = crop
    shown = stored[0] - left - right, 1, stored[1] - top - bottom, 1
    clap = box(b"clap", struct.pack(">4I4i", *shown, left - right, 2, top - bottom, 2))
    content = bytearray(path.read_bytes())
    at = content.rindex(b"avcC") - 4
    for kind in (b"avc1", b"stsd", b"stbl", b"minf", b"mdia", b"trak", b"moov"):
        start = content.rindex(kind, 0, at) - 4
        content[start : start + 4] = (int.from_bytes(content[start:][:4]) + len(clap)).to_bytes(4)
    path.write_bytes(content[:at] + clap + content[at:])


def with_pixel_crop(path, crop):
    """The elements take the place of the track's name."""
    names = (b"\x54\xcc", b"\x54\xbb", b"\x54\xdd", b"\x54\xaa")
    crops = b"".join(name + bytes([0x81, side]) for name, side in zip(names, crop, strict=True))
    content = bytearray(path.read_bytes())
    name = content.index(b"\x53\x6e\x8d")
    del content[name : name + len(crops)]
    video = content.index(b"\xb0\x81", name)
    content[video - 1] += len(crops)
    path.write_bytes(content[:video] + crops + content[video:])


@pytest.mark.parametrize("crop", [(16, 8, 0, 24), (0, 0, 32, 0), (3, 5, 7, 9)])
@pytest.mark.parametrize(("name", "rotation"), [("a.mov", 0), ("a.mp4", 90), ("a.mkv", 0)])
def test_what_a_container_crops_stays_out(name, rotation, crop, tmp_path):
    images, title = framed(crop), "13 characters" if name == "a.mkv" else None
    path = save_clip(tmp_path / name, images, pixels="yuv444p", rotation=rotation, title=title)
    if name == "a.mkv":
        with_pixel_crop(path, crop)
    else:
        with_clean_aperture(path, images[0].size, crop)
    wanted = picture().rotate(rotation, expand=True)
    for clip in (Clip(path), rewritten(path)):
        assert clip.size == wanted.size
        assert np.abs(np.asarray(images_of(clip)[0], int) - wanted).max() < 60
    left, top = (crop[1], crop[2]) if rotation else crop[:2]
    assert Clip(path).from_stored_pixels(Face((left, top, left + 9, top + 9))).box == (0, 0, 9, 9)


@pytest.mark.parametrize(
    ("name", "codec", "pixels"),
    [
        ("a.webm", "libvpx-vp9", "yuva420p"),
        ("b.webm", "libvpx", "yuva420p"),
        ("a.mkv", "ffv1", "bgra"),
        ("a.mov", "prores_ks", "yuva444p10le"),
        ("b.mov", "qtrle", "argb"),
        ("a.avi", "png", "rgba"),
        ("a.apng", "apng", "rgba"),
        ("a.webp", "libwebp", "bgra"),
    ],
)
def test_what_lies_under_transparency_stays_hidden(name, codec, pixels, tmp_path):
    image = picture().convert("RGBA")
    image.paste((*SECRET, 0), (48, 0, 96, 64))
    path = save_clip(tmp_path / name, [image] * 3, codec=codec, pixels=pixels)
    wanted = picture()
    wanted.paste("white" if codec in ("apng", "libwebp") else "black", (48, 0, 96, 64))
    for clip in (Clip(path), rewritten(path)):
        assert [distance(each, wanted) < 5 for each in images_of(clip)] == [True] * 3


def test_an_output_that_shows_what_its_source_hides_does_not_pair(tmp_path):
    room = Image.effect_mandelbrot((96, 64), (-2, -1, 1, 1), 30).convert("RGBA")
    bare = Clip(save_clip(tmp_path / "bare.mp4", [room.convert("RGB")] * 3))
    cropped = save_clip(tmp_path / "cropped.mp4", [room.convert("RGB")] * 3)
    with_clean_aperture(cropped, room.size, (3, 2, 3, 2))
    room.putalpha(Image.new("L", (96, 44), 255).crop((0, -20, 96, 44)))
    clear = save_clip(tmp_path / "clear.mov", [room] * 3, codec="png", pixels="rgba")
    for source, cause in (cropped, "before the crop"), (clear, "is transparent"):
        assert len(list(paired_frames(Clip(source), rewritten(source), []))) == 3
        with pytest.raises(ImageError, match=cause):
            list(paired_frames(Clip(source), bare, []))


@pytest.mark.parametrize(
    ("shape", "rotation", "size"),
    [(Fraction(4, 3), 0, (128, 64)), (Fraction(2), 90, (64, 192)), (Fraction(8, 9), 0, (96, 72))],
)
def test_pixels_are_made_square(shape, rotation, size, tmp_path):
    path = save_clip(tmp_path / "a.mp4", [picture()] * 2, shape=shape, rotation=rotation)
    wanted = picture().rotate(rotation, expand=True).resize(size)
    for clip in (Clip(path), rewritten(path)):
        assert distance(images_of(clip)[0], wanted) < 5


@pytest.mark.parametrize(
    ("name", "codec"), [("a.webm", "libvpx"), ("a.ts", "libx264"), ("a.avi", "mjpeg")]
)
def test_each_frame_keeps_its_shape_and_its_detail(name, codec, tmp_path):
    parts = [picture().resize((48, 32)), picture(), picture().rotate(90, expand=True)]
    clip = Clip(joined_clip(tmp_path / name, parts, codec))
    with write_clip(clip, copy := tmp_path / f"copy-{name}") as writer:
        for frame in clip.frames():
            image = frame.image.copy()
            image.paste("yellow", (24, 40, 40, 56))
            writer.write(frame, image, [(24, 40, 40, 56)])
    assert clip.size == Clip(copy).size == (96, 96)
    for part, old, new in zip(parts, images_of(clip), images_of(Clip(copy)), strict=True):
        wanted = ImageOps.pad(part, clip.size)
        assert distance(old, wanted) < 6
        wanted.paste("yellow", (24, 40, 40, 56))
        assert distance(new, wanted) < 6
        assert distance(new.getpixel((32, 48)), (255, 255, 0)) < 12


@pytest.mark.parametrize("top_first", [True, False])
@pytest.mark.parametrize("flagged_by", ["stream", "a.mkv", "a.mov"])
def test_each_field_is_a_frame_without_combing(top_first, flagged_by, tmp_path):
    moments = np.zeros((8, 64, 96, 3), np.uint8)
    for number, moment in enumerate(moments):
        moment[:, 10 * number : 10 * number + 16] = 255
    woven, later = moments[::2].copy(), slice(top_first, None, 2)
    woven[:, later] = moments[1::2, later]
    if flagged_by == "stream":
        how = {"settings": {"x264-params": "tff=1" if top_first else "bff=1"}}
    else:
        codec, pixels = ("libvpx-vp9", "yuv420p") if flagged_by == "a.mkv" else ("png", "rgb24")
        settings = {"field_order": "tt" if top_first else "bb"}
        how = {"codec": codec, "pixels": pixels, "settings": settings}
    name = "a.mkv" if flagged_by == "stream" else flagged_by
    path = save_clip(tmp_path / name, [*map(Image.fromarray, woven)], fields=top_first, **how)
    for clip in (Clip(path), rewritten(path)):
        assert [round(frame.time_s * 20, 2) for frame in clip.frames()] == list(range(8))
        assert max(map(distance, images_of(clip), moments)) < 6


def test_the_rate_comes_from_the_frames_times(tmp_path):
    times = [0, 33, 67, 100, 134, 167, 2000, 2033, 2067]
    path = save_clip(
        tmp_path / "a.webm", [picture()] * 9, codec="libvpx", times_ms=times, rate=1000
    )
    assert float(Clip(path).rate) == pytest.approx(30, abs=0.3)


@pytest.mark.parametrize("name", ["a.mp4", "narrow.mp4", "a.webm"])
def test_static_hdr_metadata_is_kept(name, tmp_path):
    colour = {"colorspace": 9, "color_primaries": 9, "color_trc": 16, "color_range": 1}
    how = {"codec": "libx265", "settings": {"x265-params": f"{HDR10}:max-cll=900,400:log-level=0"}}
    if name == "a.webm":
        display = "G(0.265,0.69)B(0.15,0.06)R(0.68,0.32)WP(0.3127,0.329)L(1000,0.005)"
        settings = {"svtav1-params": f"mastering-display={display}:content-light=900,400"}
        how = {"codec": "libsvtav1", "settings": settings}
    images, turn = [picture((96, 48 if "narrow" in name else 64))] * 4, 90 * ("narrow" in name)
    path = save_clip(
        tmp_path / name, images, pixels="yuv420p10le", colour=colour, rotation=turn, **how
    )
    first = rewritten(path).first
    numbers = np.frombuffer(bytes(first.side_data[SideData.MASTERING_DISPLAY_METADATA]), np.int32)
    wanted = [0.68, 0.32, 0.265, 0.69, 0.15, 0.06, 0.3127, 0.329, 0.005, 1000]
    assert numbers[:20:2] / numbers[1:20:2] == pytest.approx(wanted, abs=1e-4)
    assert bytes(first.side_data[SideData.CONTENT_LIGHT_LEVEL]) == struct.pack("2I", 900, 400)
    assert (first.color_trc, first.format.components[0].bits) == (16, 10)


@pytest.mark.parametrize(
    ("name", "codec", "output", "container"),
    [
        ("a.avi", "mpeg4", "a.avi", "avi"),
        ("a.m2ts", "libx264", "a.m2ts", "mpegts"),
        ("a.mpg", "mpeg2video", "a.mpg", "mpeg"),
        ("a.flv", "libx264", "a.flv", "flv"),
        ("a.3gp", "mpeg4", "a.3gp", "mov"),
        ("a.wmv", "wmv2", "a.wmv.mp4", "mov"),
        ("a.nut", "ffv1", "a.nut.mp4", "mov"),
    ],
)
def test_a_container_is_kept_or_becomes_mp4(name, codec, output, container, tmp_path):
    images, times = [picture().rotate(9 * n) for n in range(5)], range(0, 200, 40)
    audio = {"a.mpg": "mp2", "a.avi": "pcm_s16le"}.get(name, "aac")
    path = save_clip(tmp_path / name, images, codec=codec, times_ms=times, rate=25, audio=audio)
    path = path.rename(path.with_suffix(".dat"))
    assert is_clip(path)
    copy = rewritten(path.rename(tmp_path / name), keep_audio=True)
    with av.open(copy.path) as file:
        assert (copy.path.name, file.format.name.split(",")[0]) == (f"copy-{output}", container)
        assert next(file.decode(audio=0)).samples
    assert [round(frame.time_s * 1000) for frame in copy.frames()] == list(times)
    assert max(map(distance, images_of(copy), images)) < 6


def test_text_and_sound_are_no_clips(tmp_path):
    (tmp_path / "code.ts").write_text("export const a = 1;\n" * 99)
    (tmp_path / "notes.nfo").write_text("Some words.\n" * 99)
    with av.open(tmp_path / "a.m4a", "w") as file:
        stream, frame = file.add_stream("aac", 8000), av.AudioFrame("fltp", "stereo", 1024)
        frame.sample_rate = 8000
        for plane in frame.planes:
            plane.update(bytes(plane.buffer_size))
        file.mux([*stream.encode(frame), *stream.encode()])
    assert not any(map(is_clip, tmp_path.iterdir()))


@pytest.mark.parametrize(
    ("name", "codec", "pixels"),
    [("a.avi", "mpeg4", "yuv420p"), ("a.apng", "apng", "rgb24"), ("a.mp4", "libx264", "yuv420p")],
)
def test_a_cut_off_clip_of_any_name_is_a_clip_that_is_refused(name, codec, pixels, tmp_path):
    images = [picture().rotate(9 * n) for n in range(5)]
    content = save_clip(tmp_path / name, images, codec=codec, pixels=pixels).read_bytes()
    (path := tmp_path / "cut.bin").write_bytes(content[:-300])
    assert is_clip(path)
    with pytest.raises(ImageError, match="cut off"):
        Clip(path)
