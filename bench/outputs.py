"""Where a run's outputs come from: a method, or a folder of files made elsewhere."""

import logging
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

from PIL import Image

from bench.datasets import Dataset, Item, hash_if_readable
from bench.pairing import pair
from bench.result import MethodRecord, Status
from bench.scenes import Scene
from facemodels.errors import ImageError
from facemodels.fingerprint import hash_values
from facemodels.images import as_image, load_image
from methods.base import Method, NeedsDataset, Output, Photo, Progress
from methods.outside.processes import OutsideError

log = logging.getLogger("deidbench")

Source = tuple[Item, Scene]


@dataclass(frozen=True)
class Failure:
    status: Status
    reason: str


class Outputs(Protocol):
    record: MethodRecord
    batch_size: int | None
    """How many images it would like at a time, if that differs from the judges."""

    @property
    def version(self) -> str:
        """Changes when the outputs would, for a cause that `record` doesn't show."""

    @property
    def seconds_per_image(self) -> float | None: ...

    def prepare(self, scenes: Iterable[Scene]) -> None:
        """`scenes` is the whole dataset, and is read only by a method that needs it."""

    def make(self, sources: Sequence[Source], progress: Progress) -> list[Output | Failure]: ...


class MethodOutputs:
    def __init__(
        self, method: Method, record: MethodRecord, version: str, batch_size: int | None = None
    ) -> None:
        self.method, self.record, self.version = method, record, version
        self.batch_size = batch_size
        self._seconds, self._images = 0.0, 0
        self._preparing_s, self._prepared = 0.0, 0

    @property
    def seconds_per_image(self) -> float | None:
        preparing = self._preparing_s / max(self._prepared, 1)  # a resumed run prepares them all
        return preparing + self._seconds / self._images if self._images else None

    def prepare(self, scenes: Iterable[Scene]) -> None:
        if self.record.needs_dataset and isinstance(self.method, NeedsDataset):
            started = time.perf_counter()
            self.method.prepare(self._untimed(scenes))
            self._preparing_s += time.perf_counter() - started

    def make(self, sources: Sequence[Source], progress: Progress) -> list[Output | Failure]:
        # Copies, since a method that draws on its input would change what it is compared with.
        photos = [Photo(scene.image.copy(), scene.faces) for _, scene in sources]
        started = time.perf_counter()
        try:
            made = self.method.deidentify(photos, progress)
            if len(made) != len(photos):
                raise ValueError(f"the method returned {len(made)} images for {len(photos)}")
            outputs = [_checked(each) for each in made]
        except Exception as error:
            if len(sources) == 1:
                return [_checked(error)]
        else:
            if all(isinstance(each, Output) for each in outputs):  # a hang is not its speed
                self._seconds += time.perf_counter() - started
                self._images += len(outputs)
            return outputs
        # One bad image must not cost its neighbours, and half a batch may fit in memory.
        halves = sources[: len(sources) // 2], sources[len(sources) // 2 :]
        return [output for half in halves for output in self.make(half, lambda _share: None)]

    def close(self) -> None:
        if close := getattr(self.method, "close", None):
            close()

    def _untimed(self, scenes: Iterable[Scene]) -> Iterator[Photo]:
        """Reading and detecting are our work, and not the method's."""
        started = time.perf_counter()
        for scene in scenes:
            self._preparing_s -= time.perf_counter() - started
            self._prepared += 1
            yield Photo(scene.image, scene.faces)
            started = time.perf_counter()


def _checked(made: Image.Image | Output | Exception) -> Output | Failure:
    if isinstance(made, Exception):
        kind = f"{type(made).__name__}: " * (not isinstance(made, OutsideError))
        return Failure("failed", f"{kind}{made}")
    output = made if isinstance(made, Output) else Output(made)
    return replace(output, image=as_image(output.image))


class FolderOutputs:
    seconds_per_image = None
    batch_size: int | None = None

    def __init__(self, folder: Path, dataset: Dataset, name: str, new_layout: bool) -> None:
        self.record = MethodRecord(name=name, new_layout=new_layout)
        pairing = pair(dataset, folder)
        self._paths = pairing.outputs
        if pairing.strays:
            log.warning("Not scored, for lack of an original: %s", ", ".join(pairing.strays))
        self.version = hash_values({key: hash_if_readable(p) for key, p in self._paths.items()})

    def prepare(self, scenes: Iterable[Scene]) -> None:
        pass

    def make(self, sources: Sequence[Source], progress: Progress) -> list[Output | Failure]:
        return [self._load(item) for item, _ in sources]

    def _load(self, item: Item) -> Output | Failure:
        if (path := self._paths.get(item.file)) is None:
            return Failure("missing", "no output has this name")
        try:
            return Output(load_image(path))
        except ImageError as error:
            return Failure("unreadable", f"the output: {error}")
