"""What earlier runs wrote into a folder. It is kept in the cache, since the folder is released."""

import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from pydantic import BaseModel, ValidationError

from bench.errors import UsageError
from bench.release.report import FileReport
from bench.util.locking import sole_writer
from facemodels.util.fingerprint import hash_values
from facemodels.util.paths import cache_home

UNFINISHED = ".deidbench-unfinished"


class Entry(BaseModel):
    target: str
    """The hash of its name in the folder."""
    recipe: str
    """The hash of all that the output was made from."""
    content: str
    """The output's hash."""
    report: FileReport


def unfinished_path(target: Path) -> Path:
    target.parent.mkdir(parents=True, exist_ok=True)
    return target.with_name(f".{uuid.uuid4().hex}{UNFINISHED}")


class Journal:
    def __init__(self, home: Path, folder: Path) -> None:
        self._path, self._folder = home / "journal.jsonl", folder
        self.set_aside = home / "replaced"
        """For outputs that something else has changed since."""
        self._entries: dict[str, Entry] = {}
        for line in self._path.read_bytes().splitlines() if self._path.is_file() else ():
            with suppress(ValidationError):  # a killed run's last line
                entry = Entry.model_validate_json(line)
                self._entries[entry.target] = entry

    def name_of(self, target: Path) -> str:
        return hash_values(target.relative_to(self._folder).as_posix())

    def entry(self, target: Path) -> Entry | None:
        return self._entries.get(self.name_of(target))

    def add(self, entry: Entry) -> None:
        with self._path.open("ab") as file:
            file.write(b"\n" + entry.model_dump_json().encode())


@contextmanager
def open_journal(folder: Path) -> Iterator[Journal]:
    home = cache_home() / "applied" / hash_values(str(folder.resolve()))[:24]
    with ExitStack() as stack:
        try:
            stack.enter_context(sole_writer(home))
        except UsageError:
            raise UsageError(
                f"Another `bench apply` is writing to {folder}. Wait for it."
            ) from None
        yield Journal(home, folder)
