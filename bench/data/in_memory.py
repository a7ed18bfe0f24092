"""Photos that the Python API is given in memory."""

import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any

from numpy.typing import NDArray
from PIL import Image

from bench.errors import UsageError
from facemodels.errors import ImageError
from facemodels.imaging.images import SUFFIXES, as_image, encode_png

Picture = str | os.PathLike[str] | Image.Image | NDArray[Any]
Pictures = str | os.PathLike[str] | Sequence[Picture] | Mapping[str, Picture]
"""A folder, pictures by name, or pictures that are named 0, 1, 2 and so on."""


@contextmanager
def as_folder(pictures: Pictures | None) -> Iterator[Path | None]:
    if pictures is None or isinstance(pictures, str | os.PathLike):
        yield None if pictures is None else Path(pictures)
        return
    if not (isinstance(pictures, Mapping | Sequence) and len(pictures)):
        raise UsageError("Give a folder, or a list or a mapping that holds pictures.")
    named = pictures.items() if isinstance(pictures, Mapping) else enumerate(pictures)
    with tempfile.TemporaryDirectory() as scratch:
        for name, picture in named:
            path = Path(scratch, "images", _file_name(str(name)))
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                content = encode_png(as_image(picture))
            except ImageError as error:
                raise UsageError(f"The picture {name} can't be used: {error}.") from None
            if path.exists():
                raise UsageError(f"Two pictures are both called {path.name}. Rename one.")
            path.write_bytes(content)
        yield Path(scratch, "images")


def _file_name(name: str) -> str:
    path = PurePosixPath(name.replace("\\", "/"))
    if path.is_absolute() or not path.parts or any(part.startswith(".") for part in path.parts):
        raise UsageError(f"A picture's name must be like a/b.jpg, and {name!r} is not.")
    return str(path) if path.suffix.lower() in SUFFIXES else f"{path}.png"
