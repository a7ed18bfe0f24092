"""What an adapter and a command have in common."""

import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from PIL import Image
from pydantic import BaseModel, ConfigDict, Field, JsonValue

from facemodels.imaging.images import encode_png, hash_pixels, load_image
from methods.base import Context, ParameterError, Photo, Progress
from methods.external.processes import ExternalError
from methods.external.usage import Usage

Made = list[Image.Image | Exception]


class Declaration(BaseModel):
    """The properties that a method declares."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    name: str = Field(min_length=1)
    seen: list[str] = []
    new_layout: bool = False
    needs_dataset: bool = False


class ExternalMethod(ABC):
    declared: Declaration
    values: dict[str, JsonValue]
    """Its parameters."""
    models: Mapping[str, str]
    """The fingerprint of its `source`."""
    usage: Usage
    takes_batches = True
    batch_size: int | None = None

    def __init__(self, context: Context) -> None:
        self._context = context
        self.on_made: Callable[[Sequence[Photo], Made], None] = lambda _photos, _made: None
        """Told of each call's outputs, before anything is saved."""
        self._failures: dict[str, Exception] = {}
        self._prepared: tempfile.TemporaryDirectory[str] | None = None

    @property
    def seen(self) -> Sequence[str]:
        return self.declared.seen

    @abstractmethod
    def make(self, photos: Sequence[Photo]) -> Made:
        """One call, of which `on_made` is not told."""

    @abstractmethod
    def restart(self) -> None:
        """So that the next call is as its first, whatever state it keeps."""

    def _make(self, photos: Sequence[Photo]) -> Made:
        self.on_made(photos, made := self.make(photos))
        return made

    def prepare(self, photos: Iterable[Photo]) -> None:
        """A method that needs the dataset gets all of it in one call."""
        if not (self.declared.needs_dataset and (photos := list(photos))):
            return
        try:
            made = self._make(photos)
        except ExternalError as error:
            raise ParameterError(f"{self.declared.name} failed on the dataset: {error}") from None
        self._prepared = tempfile.TemporaryDirectory()
        for photo, output in zip(photos, made, strict=True):
            if isinstance(output, Exception):
                self._failures[hash_pixels(photo.image)] = output
            else:
                Path(self._prepared.name, hash_pixels(photo.image)).write_bytes(encode_png(output))

    def deidentify(self, photos: Sequence[Photo], progress: Progress) -> Made:
        if self._prepared is None:
            return self._make(photos)
        keys, folder = [hash_pixels(photo.image) for photo in photos], Path(self._prepared.name)
        return [self._failures.get(key) or load_image(folder / key) for key in keys]

    def close(self) -> None:
        if self._prepared:
            self._prepared.cleanup()
