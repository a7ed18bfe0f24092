"""Where a run's outputs come from: a method, or a folder of files made elsewhere."""

import logging
import re
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

from PIL import Image

from bench.datasets import Dataset, Item, hash_if_readable, photo_folder
from bench.errors import UsageError
from bench.files import find_images, pairing_key
from bench.result import MethodRecord, Status
from bench.scenes import Scene
from facemodels.errors import ImageError
from facemodels.fingerprint import hash_values
from facemodels.images import load_image, to_rgb
from methods.base import Method, Output, Photo, Progress

log = logging.getLogger("deidbench")

Source = tuple[Item, Scene]
# What other tools add to a file's name, such as _anonymized. A letter tells it from _2.
NAME_SUFFIX = re.compile(r"[_\-. ](?=[^/]*[^\W\d_][^/]*$)")


@dataclass(frozen=True)
class Failure:
    status: Status
    reason: str


class Outputs(Protocol):
    record: MethodRecord
    new_layout: bool

    @property
    def version(self) -> str:
        """Changes when the outputs would, for a cause that `record` doesn't show."""

    @property
    def seconds_per_image(self) -> float | None: ...

    def make(self, sources: Sequence[Source], progress: Progress) -> list[Output | Failure]: ...


class MethodOutputs:
    def __init__(
        self, method: Method, record: MethodRecord, version: str, new_layout: bool = False
    ) -> None:
        self.new_layout = new_layout
        self._method, self.record, self.version = method, record, version
        self._seconds, self._images = 0.0, 0

    @property
    def seconds_per_image(self) -> float | None:
        return self._seconds / self._images if self._images else None

    def make(self, sources: Sequence[Source], progress: Progress) -> list[Output | Failure]:
        # Copies, since a method that draws on its input would change what it is compared with.
        photos = [Photo(scene.image.copy(), scene.faces) for _, scene in sources]
        started = time.perf_counter()
        try:
            images = _checked(self._method.deidentify(photos, progress), len(photos))
        except Exception as error:
            if len(sources) == 1:
                return [Failure("failed", f"{type(error).__name__}: {error}")]
        else:
            self._seconds += time.perf_counter() - started
            self._images += len(images)
            return list(images)
        # One bad image must not cost its neighbours.
        return [self.make([source], lambda _share: None)[0] for source in sources]


def _checked(images: Sequence[Image.Image | Output], count: int) -> list[Output]:
    if len(images) != count:
        raise ValueError(f"the method returned {len(images)} images for {count}")
    outputs = [each if isinstance(each, Output) else Output(each) for each in images]
    for image in (output.image for output in outputs):
        if not isinstance(image, Image.Image):
            raise TypeError(f"the method returned {type(image).__name__}, not a PIL image")
        if 0 in image.size:
            raise ValueError("the method returned an empty image")
    return [replace(output, image=to_rgb(output.image)) for output in outputs]


class FolderOutputs:
    seconds_per_image = None

    def __init__(self, folder: Path, dataset: Dataset, name: str, new_layout: bool) -> None:
        self.new_layout = new_layout
        self.record = MethodRecord(
            name=name, parameters={"new_layout": new_layout}, models={}, seen=[]
        )
        photos = photo_folder(folder)
        files = find_images(photos)
        wanted = [pairing_key(item.file) for item in dataset.items]
        originals = dataset.left_out.union(wanted)
        suffix = _constant_suffix(originals, list(files))
        self._paths = {key: photos / files[key + suffix] for key in wanted if key + suffix in files}
        if not self._paths:
            raise UsageError(
                f"No file in {photos} pairs with an original. The output of "
                f"{dataset.items[0].file} must have the same relative path, with any extension."
            )
        paired = {key + suffix for key in originals}
        if strays := [file for key, file in files.items() if key not in paired]:
            log.warning("Not scored, for lack of an original: %s", ", ".join(strays))
        self.version = hash_values({key: hash_if_readable(p) for key, p in self._paths.items()})

    def make(self, sources: Sequence[Source], progress: Progress) -> list[Output | Failure]:
        return [self._load(item) for item, _ in sources]

    def _load(self, item: Item) -> Output | Failure:
        if (path := self._paths.get(pairing_key(item.file))) is None:
            return Failure("missing", "no output has this name")
        try:
            return Output(load_image(path))
        except ImageError as error:
            return Failure("unreadable", f"the output: {error}")


def _constant_suffix(originals: frozenset[str], outputs: Sequence[str]) -> str:
    votes = Counter(
        key[split.start() :]
        for key in outputs
        if key not in originals
        for split in NAME_SUFFIX.finditer(key)
        if key[: split.start()] in originals
    )
    if not originals.isdisjoint(outputs):
        votes[""] += 1
    if len(votes) > 1:
        # Such as originals beside their outputs, or masks beside them. A guess could score either.
        forms = " and ".join(f"NAME{suffix}" for suffix in sorted(votes)[:3])
        raise UsageError(f"The outputs are named both {forms}. Keep one kind in the folder.")
    return next(iter(votes), "")
