"""One writer at a time for a folder. The system frees the lock of a process that is killed."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from bench.errors import UsageError

LOCK = ".lock"


@contextmanager
def sole_writer(folder: Path, wait: bool = False) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(folder / LOCK).acquire(blocking=wait))
        except Timeout:
            raise UsageError(
                f"Another command is writing to {folder}. Wait for it, or choose another --out."
            ) from None
        yield


def is_vacant(folder: Path) -> bool:
    """Whether it is new, or holds only what a writer leaves that is stopped at its start."""
    return not folder.is_file() and all(
        path.name == LOCK or path.suffix == ".partial" for path in folder.glob("*")
    )
