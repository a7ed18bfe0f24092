from fractions import Fraction

import av
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from facemodels.errors import ImageError
from facemodels.video.reading import Clip, is_clip
from facemodels.video.writing import write_clip
from tests.clips import distance, picture, save_clip

TIMES_MS = [0, 30, 70, 400, 430, 900]
HDR = {"colorspace": 9, "color_primaries": 9, "color_trc": 18, "color_range": 1}
KINDS = {
    "plain.mp4": {},
    "phone.mov": {"rotation": -90, "colour": {"colorspace": 1, "color_range": 1}},
    "hdr.mov": {"codec": "libx265", "pixels": "yuv420p10le", "colour": HDR, "rotation": 90},
    "deep.mkv": {"pixels": "yuv420p10le"},
    "full range.mkv": {"colour": {"color_range": 2}},
    "odd.mp4": {"pixels": "yuv444p"},
    "odd.webm": {"codec": "libvpx-vp9"},
    "a:b.gif": {"codec": "gif", "pixels": "rgb8"},
}


@pytest.mark.parametrize("name", KINDS)
def test_a_rewritten_clip_keeps_its_size_colours_depth_and_times(name, tmp_path):
    images = [picture((97, 65) if "odd" in name else (96, 64))] * len(TIMES_MS)
    tags = {"title": "Anna at home"}
    source = Clip(save_clip(tmp_path / name, images, times_ms=TIMES_MS, tags=tags, **KINDS[name]))
    wanted = []
    with write_clip(source, copy := tmp_path / f"copy-{name}") as writer:
        for frame in source.frames():
            wanted.append(image := frame.image.copy())
            image.paste((220, 160, 30), (11, 9, 41, 50))
            writer.write(frame, image, [(11, 9, 41, 50)])
    written = Clip(copy)
    frames = list(written.frames())
    assert [round(frame.time_s * 1000) for frame in frames] == TIMES_MS
    assert (written.size, written.codec) == (source.size, source.codec)
    assert written.first.format.components[0].bits == source.first.format.components[0].bits
    assert written.first.color_trc == source.first.color_trc
    for frame, image in zip(frames, wanted, strict=True):
        assert distance(frame.image, image) < 5
        assert distance(frame.image.getpixel((26, 30)), (220, 160, 30)) < 4
    for text in (b"Anna", b"x264", b"x265", b"Lavc", b"Lavf6"):
        assert text not in copy.read_bytes()


@pytest.mark.parametrize(
    ("name", "size", "options", "codec"),
    [
        ("narrow.mov", (96, 48), {"codec": "libx265", "rotation": 90}, "h264"),
        ("deep.webm", (96, 64), {"codec": "libsvtav1", "pixels": "yuv420p10le"}, "vp9"),
    ],
)
def test_a_clip_beyond_its_usual_encoder_is_still_written(name, size, options, codec, tmp_path):
    source = Clip(save_clip(tmp_path / name, [picture(size)] * 4, **options))
    with write_clip(source, copy := tmp_path / f"copy-{name}") as writer:
        for frame in source.frames():
            writer.write(frame, None, [])
    written = Clip(copy)
    assert (written.size, written.codec) == (source.size, codec)
    for old, new in zip(source.frames(), written.frames(), strict=True):
        assert distance(old.image, new.image) < 5


@pytest.mark.parametrize("rotation", [0, 90, 180, -90])
@pytest.mark.parametrize("mirrored", [False, True])
def test_frames_are_upright(rotation, mirrored, tmp_path):
    clip = Clip(save_clip(tmp_path / "a.mp4", [picture()], rotation=rotation, mirrored=mirrored))
    shown = picture().rotate(rotation, expand=True)
    shown = shown.transpose(Image.Transpose.FLIP_LEFT_RIGHT) if mirrored else shown
    assert distance(next(clip.frames()).image, shown) < 5


@pytest.mark.parametrize("keep", [False, True])
def test_sound_is_kept_only_on_request(keep, tmp_path):
    source = Clip(save_clip(tmp_path / "a.mp4", [picture()] * 10, audio=True))
    with write_clip(source, tmp_path / "b.mp4", keep) as writer:
        for frame in source.frames():
            writer.write(frame, None, [])

    def sound(name):
        with av.open(tmp_path / name) as file:
            return [(p.pts, bytes(p)) for p in file.demux() if p.stream.type == "audio"]

    assert sound("a.mp4")
    assert sound("b.mp4") == (sound("a.mp4") if keep else [])


def test_sound_that_was_trimmed_away_is_not_kept(tmp_path):
    whole = save_clip(tmp_path / "whole.mp4", [picture()] * 20, audio=True)
    with av.open(whole) as old, av.open(tmp_path / "a.mp4", "w") as new:
        streams = {each: new.add_stream_from_template(each) for each in old.streams}
        for packet in (each for each in old.demux() if each.dts is not None):
            trimmed = round(Fraction(9, 10) / packet.time_base)
            packet.pts, packet.dts = packet.pts - trimmed, packet.dts - trimmed
            packet.stream = streams[packet.stream]
            new.mux(packet)
    with write_clip(source := Clip(tmp_path / "a.mp4"), tmp_path / "b.mp4", True) as writer:
        for frame in source.frames():
            writer.write(frame, None, [])
    with av.open(tmp_path / "a.mp4") as file:
        sound = [(p.pts * p.time_base, bytes(p)) for p in file.demux(audio=0) if p.size]
    written = (tmp_path / "b.mp4").read_bytes()
    assert {packet in written for time_s, packet in sound if time_s < -0.3} == {False}
    assert {packet in written for time_s, packet in sound if time_s >= 0} == {True}


@pytest.mark.parametrize("clusters_state_length", [True, False])
def test_a_live_recording_is_read_whole_and_refused_when_cut(clusters_state_length, tmp_path):
    images = [picture().rotate(9 * n) for n in range(6)]
    path = save_clip(tmp_path / "a.webm", images, codec="libvpx-vp9", options={"live": "1"})
    content = path.read_bytes()
    if not clusters_state_length:  # as browsers write them
        at = content.index(b"\x1f\x43\xb6\x75") + 4
        rest = content[at + 9 - content[at].bit_length() :]
        path.write_bytes(content := content[:at] + b"\x01" + b"\xff" * 7 + rest)
    assert len(list(Clip(path).frames())) == 6
    path.write_bytes(content[:-20])
    with pytest.raises(ImageError, match="cut off"):
        Clip(path)


@pytest.fixture(scope="module")
def whole_files(tmp_path_factory):
    folder, images = tmp_path_factory.mktemp("whole"), [picture().rotate(n) for n in range(6)]
    return [
        save_clip(folder / "a.mp4", images),
        save_clip(folder / "streamed.mp4", images, options={"movflags": "+faststart"}),
        save_clip(folder / "a.mkv", images),
        save_clip(folder / "a.gif", images, codec="gif", pixels="rgb8"),
    ]


@given(which=st.integers(0, 3), share=st.floats(0, 0.999))
def test_a_file_that_is_cut_anywhere_is_refused(whole_files, which, share):
    content = whole_files[which].read_bytes()
    cut = whole_files[which].with_stem("cut")
    cut.write_bytes(content[: int(share * len(content))])
    with pytest.raises(ImageError, match=r"cut off|unfinished"):
        list(Clip(cut).frames())


def test_a_playlist_under_a_clips_name_is_not_followed(whole_files):
    playlist = whole_files[0].with_name("list.mp4")
    playlist.write_text("ffconcat version 1.0\nfile a.mkv\n")
    with pytest.raises(ImageError, match="no video"):
        Clip(playlist)


def test_a_gif_is_a_clip_only_if_it_moves(whole_files, tmp_path):
    picture().save(tmp_path / "still.gif")
    assert is_clip(whole_files[3])
    assert not is_clip(tmp_path / "still.gif")
