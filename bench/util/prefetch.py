"""Decode the next batch's files in a thread, while the networks work on this one."""

from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from PIL import Image

from facemodels.imaging.images import count_pixels, load_image

PIXELS_AHEAD = 8_000_000


class Prefetcher:
    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1)  # it ends with this object
        self._current: dict[Path, Future[Image.Image]] = {}
        self._next: dict[Path, Future[Image.Image]] = {}

    def __reduce__(self) -> tuple[type["Prefetcher"], tuple[()]]:
        """Another process gets one of its own."""
        return Prefetcher, ()

    def advance(self, upcoming: Iterable[Path]) -> None:
        """Call it as a batch begins, with the files of the one after it."""
        self._current, self._next, pixels = self._next, {}, 0
        for path in upcoming:
            own = count_pixels(path)
            if own and pixels + own <= PIXELS_AHEAD:
                pixels += own
                self._next[path] = self._thread.submit(load_image, path)

    def load(self, path: Path) -> Image.Image:
        ahead = self._current.pop(path, None)
        return ahead.result() if ahead else load_image(path)
