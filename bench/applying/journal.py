"""What earlier runs wrote. It is kept in the cache, since the folder is released.

Deleting it loses nothing: a file of which there is no record is left as it is.
"""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from pydantic import BaseModel, ValidationError

from bench.applying.less_cover import Strength
from bench.applying.report import FileReport
from bench.data.boxes import Correction
from bench.errors import UsageError
from bench.util.locking import sole_writer
from facemodels.util.fingerprint import hash_values
from facemodels.util.paths import cache_home


class Entry(BaseModel):
    source: str
    """Its address, as `Path.as_uri` gives it, since a path need not be valid Unicode."""
    source_content: str
    recipe: str
    """The hash of all that the output was made from."""
    content: str
    """The output's hash."""
    strength: Strength
    added: list[Correction]
    report: FileReport


class Journal:
    """An output is recorded by its path, and by its content for when its folder is moved."""

    def __init__(self, home: Path, workshop: Path) -> None:
        self._home = home
        self.workshop = workshop
        """Where outputs are made, so that a killed run leaves no part of one in the release."""

    def last_at(self, target: Path) -> Entry | None:
        """What was last written there, which may since have been changed or deleted."""
        return self._read(self._by_path(target))

    def of(self, target: Path, content: str | None) -> Entry | None:
        if (entry := self.last_at(target)) and entry.content == content:
            return entry
        return self._read(self._by_content(target, content))

    def add(self, target: Path, entry: Entry) -> None:
        self._home.mkdir(mode=0o700, exist_ok=True)
        for path in self._by_content(target, entry.content), self._by_path(target):
            path.write_bytes(entry.model_dump_json().encode())

    def _by_path(self, target: Path) -> Path:
        return self._home / f"{hash_values(str(target.resolve()))[:32]}.json"

    def _by_content(self, target: Path, content: str | None) -> Path:
        return self._home / f"{hash_values(target.name, content)[:32]}.json"

    def _read(self, path: Path) -> Entry | None:
        try:
            return Entry.model_validate_json(path.read_bytes())
        except (FileNotFoundError, ValidationError):  # or a killed run's half
            return None


@contextmanager
def open_journal(folder: Path) -> Iterator[Journal]:
    home = cache_home() / "applied"
    own = home / hash_values(str(folder.resolve()))[:24]
    with ExitStack() as stack:
        try:
            stack.enter_context(sole_writer(own))
        except UsageError:
            raise UsageError(
                f"Another `bench apply` is writing to {folder}. Wait for it."
            ) from None
        workshop = own / "unfinished"
        workshop.mkdir(mode=0o700, exist_ok=True)
        stack.callback(shutil.rmtree, workshop, ignore_errors=True)  # with a killed run's files
        yield Journal(home / "records", workshop)
