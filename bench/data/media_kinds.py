"""What a file is, by its content where that can be read."""

from pathlib import Path
from typing import Literal

from bench.data.discovery import UNSUPPORTED
from facemodels.imaging.images import SUFFIXES, image_format
from facemodels.video.formats import is_clip

Kind = Literal["photo", "clip", "unreadable", "other"]


def kind_of(path: Path) -> Kind:
    """An `unreadable` file may show people. A photo or a clip may yet prove to be damaged."""
    suffix = path.suffix.lower()
    if not path.is_file() or any(suffix in suffixes for suffixes in UNSUPPORTED.values()):
        return "unreadable"
    if is_clip(path):
        return "clip"
    return "photo" if suffix in SUFFIXES or image_format(path) else "other"
