"""Photos and labels that the Python API is given in memory."""

import csv
import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from bench.data.datasets import photo_folder
from bench.data.discovery import list_folder
from bench.errors import UsageError
from facemodels.errors import ImageError
from facemodels.imaging.images import SUFFIXES, as_image, encode_png

if TYPE_CHECKING:
    from torch import Tensor

CHANNELS = (1, 3, 4)
Picture: TypeAlias = "str | os.PathLike[str] | Image.Image | NDArray[Any] | Tensor"
Batch: TypeAlias = "Picture | Sequence[Picture]"
"""One picture, a list of them, or a tensor or an array with four dimensions."""
Pictures: TypeAlias = "Batch | Mapping[str, Picture]"
"""A folder, pictures by name, or pictures that are named 0, 1, 2 and so on."""
Identities: TypeAlias = "Sequence[object] | NDArray[Any] | Tensor"
Labels: TypeAlias = "str | os.PathLike[str] | Identities | Mapping[Any, object]"


def one_by_one(batch: object) -> Sequence[object]:
    if isinstance(batch, str | os.PathLike | Image.Image):
        return [batch]
    if hasattr(batch, "ndim") and hasattr(batch, "__iter__"):
        return list(batch) if batch.ndim == 4 else [batch]
    if not isinstance(batch, Sequence):
        raise UsageError(
            f"Give a tensor, an array, a PIL image or a list of them, not {type(batch).__name__}."
        )
    return batch


def as_picture(given: Any, name: str) -> Image.Image:
    """A tensor or an array may have its channels first or last."""
    if hasattr(given, "detach"):
        tensor = given.detach().cpu()
        given = (tensor.float() if tensor.is_floating_point() else tensor).numpy()
    if isinstance(given, np.ndarray):
        if given.ndim == 4 and len(given) == 1:  # as a model returns a single picture
            given = given[0]
        if given.ndim == 3 and given.shape[0] in CHANNELS and given.shape[2] not in CHANNELS:
            given = np.moveaxis(given, 0, -1)
        given = given.astype(np.float32) if given.dtype == np.float16 else given
    try:
        return as_image(given)
    except ImageError as error:
        raise UsageError(f"The {name} can't be used: {error}.") from None


def _by_name(pictures: Pictures) -> Mapping[Any, object]:
    return pictures if isinstance(pictures, Mapping) else dict(enumerate(one_by_one(pictures)))


@contextmanager
def as_folder(pictures: "Pictures | None") -> Iterator[Path | None]:
    if pictures is None or isinstance(pictures, str | os.PathLike):
        yield None if pictures is None else Path(pictures)
        return
    if not (named := _by_name(pictures)):
        raise UsageError("Give a folder, or a list or a mapping that holds pictures.")
    with tempfile.TemporaryDirectory() as scratch:
        for name, picture in named.items():
            path = Path(scratch, "images", _file_name(str(name)))
            path.parent.mkdir(parents=True, exist_ok=True)
            content = encode_png(as_picture(picture, f"picture {name}"))
            if path.exists():
                raise UsageError(f"Two pictures are both called {path.name}. Rename one.")
            path.write_bytes(content)
        yield Path(scratch, "images")


def _file_name(name: str) -> str:
    path = PurePosixPath(name.replace("\\", "/"))
    if path.is_absolute() or not path.parts or any(part.startswith(".") for part in path.parts):
        raise UsageError(f"A picture's name must be like a/b.jpg, and {name!r} is not.")
    return str(path) if path.suffix.lower() in SUFFIXES else f"{path}.png"


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else value


def as_cells(identities: object, count: int) -> list[str]:
    """As a labels file would hold them."""
    listed = _plain(identities)
    if isinstance(listed, str | int) and count == 1:
        listed = [listed]
    if isinstance(listed, str) or not isinstance(listed, Sequence):
        raise UsageError(f"Give a list of identities, not {type(identities).__name__}.")
    if len(listed) != count:
        raise UsageError(f"There are {len(listed)} identities for {count} pictures. Give one each.")
    values = [_plain(each) for each in listed]
    if any(isinstance(each, list | tuple | Mapping) for each in values):
        raise UsageError("Each identity must be one name or number, or None if it is not known.")
    return ["" if each is None else str(each) for each in values]


@contextmanager
def as_labels_file(labels: "Labels | None", photos: "Pictures | None") -> Iterator[Path | None]:
    if labels is None or isinstance(labels, str | os.PathLike):
        yield None if labels is None else Path(labels)
        return
    if isinstance(labels, Mapping):
        names, labels = list(labels), list(labels.values())
    else:
        names = _names_in_order(photos)
    rows = zip(map(_file_name, map(str, names)), as_cells(labels, len(names)), strict=True)
    with tempfile.TemporaryDirectory() as scratch:
        with (path := Path(scratch, "labels.csv")).open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([("file", "identity"), *rows])
        yield path


def _names_in_order(photos: "Pictures | None") -> list[Any]:
    if not (photos is None or isinstance(photos, str | os.PathLike)):
        return list(_by_name(photos))
    files = list(list_folder(photo_folder(Path(photos)), None).images.values()) if photos else []
    if not files or files != sorted(files):  # is 10.jpg before 2.jpg?
        raise UsageError(
            "These photos have no plain order for a list of labels to follow. Give a mapping from "
            "each file's name to its identity."
        )
    return files
