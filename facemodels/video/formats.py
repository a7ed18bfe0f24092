"""Which files are clips, by their content, and the container and name of each one's output."""

import mmap
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import cast

import av
from av.container import Flags, InputContainer
from av.stream import Disposition

from facemodels.errors import ImageError
from facemodels.imaging.images import SUFFIXES, count_pixels, image_format, is_animation
from facemodels.video import VIDEO_SUFFIXES
from facemodels.video.completeness import is_cut_off

# A file of any name can be a playlist, which would have FFmpeg open other files and addresses.
PLAYLISTS = {"concat", "dash", "hls", "imf", "rtp", "rtsp", "sap", "sdp", "webm_dash_manifest"}
NO_VIDEOS = {"adf", "bin", "idf", "tty", "xbin", "fits", "ico", "image2", "image2pipe", "vobsub"}
# A run of JPEG pictures is a video only by its name: documents and stereo photos hold such runs.
JPEG_RUNS, JPEG_RUN_SUFFIXES = "mjpeg,jpeg_pipe", (".mjpeg", ".mjpg")
DEMUXERS = ",".join(
    name
    for name in sorted(av.formats_available - PLAYLISTS - NO_VIDEOS - {"mjpeg"})
    if not name.endswith("_pipe")
)
SIGNATURE = re.compile(rb"....(ftyp|moov|mdat)|\x1a\x45\xdf\xa3|RIFF....AVI |FLV\x01", re.DOTALL)
MOTION_VIDEO = re.compile(rb"ftyp(mp4[12]|iso[m2-6]|qt  )")
TEXT = re.compile(rb"[^\0-\x08\x0e-\x1a]*")
SOURCE_CODE_SUFFIXES = (".ts", ".mts")
STILLS = Disposition.attached_pic | Disposition.timed_thumbnails
GUESSED_TIMES = cast(int, Flags.gen_pts.value)  # they go wrong where few frames have their own
CUT_OFF = "the file is cut off; copy or export it again"
ANIMATION_MUXERS = {"GIF": "gif", "PNG": "apng", "WEBP": "webp"}
MP4_MUXERS = {".mov": "mov", ".qt": "mov", ".3gp": "3gp", ".3g2": "3g2"}


@contextmanager
def opened(path: Path) -> Iterator[InputContainer]:
    """FFmpeg's errors, also those of the block, become an `ImageError`."""
    demuxers = DEMUXERS + f",{JPEG_RUNS}" * (path.suffix.lower() in JPEG_RUN_SUFFIXES)
    options = {"format_whitelist": demuxers, "protocol_whitelist": "file"}
    try:
        name = f"file:{path.absolute()}"
        with av.open(name, container_options=options, metadata_errors="ignore") as container:
            container.flags &= ~GUESSED_TIMES
            yield container
    except av.FFmpegError as error:
        if isinstance(error, OSError) and _start(path) is None:  # demuxers call damage EIO too
            raise ImageError(str(error.strerror)) from None
        require_whole(path)
        raise ImageError("it is damaged, unfinished, or no video") from None


def require_whole(path: Path) -> None:
    with path.open("rb") as file:
        if is_cut_off(file):
            raise ImageError(CUT_OFF)


def video_tracks(container: InputContainer) -> list[av.VideoStream]:
    """Without covers and chapter pictures. The one that a player shows comes first."""
    tracks = [each for each in container.streams.video if not each.disposition & STILLS]
    return sorted(tracks, key=lambda each: not each.disposition & Disposition.default)


def count_video_tracks(path: Path) -> int:
    """0 for a file that `Clip` will refuse."""
    if is_animation(path):
        return 1
    try:
        with opened(path) as container:
            return len(video_tracks(container))
    except ImageError:
        return 0


def is_clip(path: Path) -> bool:
    """A video or an animated picture, whatever it is called. It may yet prove to be damaged."""
    suffix = path.suffix.lower()
    if suffix in JPEG_RUN_SUFFIXES:
        return True
    if image_format(path):
        return is_animation(path)
    if (start := _start(path)) is None:
        return suffix in VIDEO_SUFFIXES
    if suffix in VIDEO_SUFFIXES:
        return not (suffix in SOURCE_CODE_SUFFIXES and TEXT.fullmatch(start))
    if TEXT.fullmatch(start) or (suffix in SUFFIXES and count_pixels(path)):
        return False
    try:
        with opened(path) as container:
            return bool(video_tracks(container))
    except ImageError:
        return suffix not in SUFFIXES and bool(SIGNATURE.match(start))


def has_motion_video(photo: Path) -> bool:
    """Whether a phone has put a short video behind the picture."""
    if not _start(photo):
        return False
    with photo.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return bool(MOTION_VIDEO.search(data, 8))


def muxer_of(path: Path) -> str | None:
    """FFmpeg's name for a clip's own container, or None if that is not written.

    The name only chooses among containers that are read alike, such as MP4 and MOV.
    """
    suffix = path.suffix.lower()
    if kind := image_format(path):
        return ANIMATION_MUXERS.get(kind)
    with opened(path) as container:
        demuxer, start = container.format.name.partition(",")[0], _start(path) or b""
    if demuxer == "matroska":
        return "webm" if suffix == ".webm" else "matroska"
    if demuxer == "mpeg":
        return "vob" if start[4] >> 6 == 1 else "mpeg"  # MPEG-2's packs, or MPEG-1's
    if demuxer == "mov":
        return MP4_MUXERS.get(suffix, "mp4")
    return demuxer if demuxer in ("mpegts", "avi", "flv") else None


def has_timed_packets(path: Path) -> bool:
    """Whether a transport stream is a camcorder's, with four bytes before each packet."""
    return (_start(path) or b"")[4:400:192] == b"GGG"


def output_name(file: str, source: Path) -> str:
    """The source's own name, with `.mp4` added to a clip's whose container is not written."""
    try:
        is_kept = file.lower().endswith(".mp4") or not is_clip(source) or muxer_of(source)
    except ImageError:
        return file
    return file if is_kept else f"{file}.mp4"


def _start(path: Path) -> bytes | None:
    try:
        if path.is_file():  # opening a pipe would wait
            with path.open("rb") as file:
                return file.read(4096)
    except OSError:
        pass
    return None
