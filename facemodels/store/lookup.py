"""Find a weight file: in the user's folder, then in the cache, then at its publisher."""

import logging
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout

from facemodels.errors import ModelError, NotHere
from facemodels.store.archives import ArchiveError, unpack
from facemodels.store.download import Downloader, DownloadError
from facemodels.store.manifest import Choice, HubFile, WeightFile
from facemodels.util.fingerprint import hash_file

log = logging.getLogger("deidbench")

Trust = Literal["verified", "unverified", "mismatched"]
LEAST_SHARE = 0.75  # of a file's published size, which is all there is to check without a hash


@dataclass(frozen=True)
class Weights:
    """A file or a folder that is on this machine."""

    name: str
    path: Path
    sha256: str
    trust: Trust


class Store:
    def __init__(
        self, own: Path | None, cache: Path, offline: bool, allow_mismatched: bool
    ) -> None:
        self._own, self._cache = own, cache
        self._offline, self._allow_mismatched = offline, allow_mismatched
        self._downloader = Downloader(cache / ".hub")
        self._found: dict[Choice, Weights] = {}

    def get(self, choice: Choice, download: bool = True) -> Weights:
        found = self.find(choice) or self._download(choice, download and not self._offline)
        self._found[choice] = found
        if found.trust == "mismatched" and not self._allow_mismatched:
            [pinned] = (file.sha256 for file in choice if file.name == found.name)
            raise ModelError(
                f"{found.name} in BENCH_WEIGHTS is not the publisher's file: its SHA-256 is "
                f"{found.sha256}, not {pinned}. Remove it, or pass --allow-mismatched-weights."
            )
        return found

    def find(self, choice: Choice) -> Weights | None:
        """Without the network, and whatever its hash."""
        if choice in self._found:
            return self._found[choice]
        for look in (self._in_own_folder, self._in_cache):
            for file in choice:
                if found := look(file):
                    self._found[choice] = found
                    return found
        return None

    def _in_own_folder(self, file: WeightFile) -> Weights | None:
        if self._own is None:
            return None
        for path in map(self._own.joinpath, file.places):
            if path.is_file():
                return _weights(file, path)
        if not (file.archive and (archive := self._own / file.archive).is_file()):
            return None
        # Apart from the downloads, so that these bytes never pass for the publisher's.
        path = self._cache / "unpacked" / hash_file(archive)[:16] / file.name
        if found := _intact(file, path):
            return found
        with self._scratch(file) as scratch:
            try:
                unpack(archive, file.name, scratch / file.name)
            except ArchiveError as error:
                raise ModelError(
                    f"{file.name}: {error}. Remove that from BENCH_WEIGHTS, or replace it with "
                    f"{file.source}"
                ) from error
            return _install(_weights(file, scratch / file.name), path)

    def _in_cache(self, file: WeightFile) -> Weights | None:
        found = _intact(file, self._cache / file.name)
        return None if found is None or found.trust == "mismatched" else found

    def _download(self, choice: Choice, online: bool) -> Weights:
        causes = []
        for file in choice:
            if (self._cache / file.name).exists():
                causes.append("the cached copy is damaged")
            for source in file.downloads if online else ():
                try:
                    return self._from_source(file, source)
                except (DownloadError, ArchiveError) as error:
                    causes.append(str(error))
        wanted = " or ".join(f"{f.name} ({f.megabytes} MB) from {f.source}" for f in choice)
        raise NotHere(wanted + f": {'; '.join(dict.fromkeys(causes))}" * bool(causes))

    def _from_source(self, file: WeightFile, source: str | HubFile) -> Weights:
        with self._scratch(file) as scratch:
            if found := self._in_cache(file):  # another run fetched it while this one waited
                return found
            # An archive is kept, since another file may be wanted from it.
            kept = self._cache / (file.archive or file.name)
            try:
                if not file.archive:
                    self._downloader.fetch(source, scratch / file.name)
                else:
                    if not kept.is_file():
                        self._downloader.fetch(source, scratch / file.archive)
                        (scratch / file.archive).replace(kept)
                    unpack(kept, file.name, scratch / file.name)
                if (found := _weights(file, scratch / file.name)).trust == "mismatched":
                    raise DownloadError(f"the server sent other bytes (SHA-256 {found.sha256})")
                size = found.path.stat().st_size
                if found.trust == "unverified" and size < LEAST_SHARE * file.megabytes * 10**6:
                    raise DownloadError(f"the server sent only {size} bytes")
            except (DownloadError, ArchiveError):
                if file.archive:
                    kept.unlink(missing_ok=True)
                raise
            return _install(found, self._cache / file.name)

    @contextmanager
    def _scratch(self, file: WeightFile) -> Iterator[Path]:
        """An empty folder, and the sole right to write this file and its archive."""
        name = file.archive or file.name
        scratch, lock = self._cache / f".{name}.partial", FileLock(self._cache / f".{name}.lock")
        self._cache.mkdir(parents=True, exist_ok=True)
        with ExitStack() as stack:
            try:
                stack.enter_context(lock.acquire(blocking=False))
            except Timeout:
                log.info("Waiting for another run, which is fetching %s", name)
                stack.enter_context(lock.acquire())
            shutil.rmtree(scratch, ignore_errors=True)  # a killed run's
            scratch.mkdir()
            stack.callback(shutil.rmtree, scratch, ignore_errors=True)
            yield scratch


def _weights(file: WeightFile, path: Path) -> Weights:
    sha256 = hash_file(path)
    if file.sha256 is None:
        return Weights(file.name, path, sha256, "unverified")
    return Weights(file.name, path, sha256, "verified" if sha256 == file.sha256 else "mismatched")


def _receipt(path: Path) -> Path:
    """Holds the hash that a cached file arrived with, so that damage shows without a pinned one."""
    return path.with_name(f"{path.name}.sha256")


def _intact(file: WeightFile, path: Path) -> Weights | None:
    if not path.is_file():
        return None
    found, receipt = _weights(file, path), _receipt(path)
    as_received = receipt.is_file() and receipt.read_bytes() == found.sha256.encode()
    return found if found.trust == "verified" or as_received else None


def _install(fresh: Weights, path: Path) -> Weights:
    path.parent.mkdir(parents=True, exist_ok=True)
    _receipt(path).write_text(fresh.sha256, encoding="ascii")
    fresh.path.replace(path)
    return Weights(fresh.name, path, fresh.sha256, fresh.trust)
