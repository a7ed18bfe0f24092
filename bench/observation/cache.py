"""The store of observations. It holds embeddings, which are biometric data, so it is private."""

import logging
import sqlite3
import zlib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from facemodels.util.paths import cache_home

log = logging.getLogger("deidbench")

MOST_UNWRITTEN = 256  # each write locks the file
CHECKSUM_BYTES = 4
KEYS_AT_ONCE = 500  # SQLite limits the parameters of a query


def _connect(path: Path | str) -> sqlite3.Connection:
    if isinstance(path, Path):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.touch(mode=0o600)
    # A Ray worker uses it in one thread, and ends in another.
    database = sqlite3.connect(path, timeout=60, isolation_level=None, check_same_thread=False)
    # Workers would wait for each other's disk writes. Damage is noticed, and costs only time.
    database.execute("PRAGMA synchronous = OFF")
    database.execute("CREATE TABLE IF NOT EXISTS observations (key TEXT PRIMARY KEY, value BLOB)")
    return database


def _sealed(key: str, value: bytes) -> bytes:
    """SQLite notices damage to its structure, but not to a value."""
    return zlib.crc32(value, zlib.crc32(key.encode())).to_bytes(CHECKSUM_BYTES) + value


class Cache:
    """Bytes by key. Trouble with the file costs time, and never the run."""

    def __init__(self, persistent: bool, device: str = "cpu") -> None:
        # A GPU's answers differ slightly from the CPU's, so neither stands in for the other.
        self._prefix = f"{device.partition(':')[0]} "
        self._path = cache_home() / "observations.sqlite"
        self._database = _connect(":memory:")
        self._unwritten: dict[str, bytes] = {}
        if persistent:
            try:
                self._database, in_memory = _connect(self._path), self._database
                in_memory.close()
            except (OSError, sqlite3.Error) as error:
                self._give_up(error)

    def get(self, key: str) -> bytes | None:
        return self.get_many([key])[0]

    def get_many(self, keys: Sequence[str]) -> list[bytes | None]:
        whole, found = [self._prefix + key for key in keys], dict[str, bytes]()
        for start in range(0, len(whole), KEYS_AT_ONCE):
            found |= self._read(whole[start : start + KEYS_AT_ONCE])
        return [self._unwritten.get(key, found.get(key)) for key in whole]

    def put(self, values: Mapping[str, bytes]) -> None:
        self._unwritten |= {self._prefix + key: value for key, value in values.items()}
        if len(self._unwritten) >= MOST_UNWRITTEN:
            self.flush()

    def flush(self) -> None:
        if not self._unwritten:
            return
        values, self._unwritten = self._unwritten, {}
        try:
            with self._database:
                self._database.execute("BEGIN IMMEDIATE")
                rows = ((key, _sealed(key, value)) for key, value in values.items())
                self._database.executemany("REPLACE INTO observations VALUES (?, ?)", rows)
        except sqlite3.Error as error:
            self._give_up(error)

    def get_or_make(self, key: str, make: Callable[[], bytes]) -> bytes:
        if (value := self.get(key)) is None:
            self.put({key: (value := make())})
        return value

    def clear(self) -> None:
        self._unwritten = {}
        self._database.execute("DELETE FROM observations")

    def close(self) -> None:
        self.flush()
        self._database.close()

    def _read(self, keys: Sequence[str]) -> dict[str, bytes]:
        query = f"SELECT key, value FROM observations WHERE key IN ({','.join('?' * len(keys))})"
        try:
            rows = self._database.execute(query, keys).fetchall()
        except sqlite3.Error as error:
            self._give_up(error)
            return {}
        values = ((k, kept[CHECKSUM_BYTES:], kept) for k, kept in rows if isinstance(kept, bytes))
        return {key: value for key, value, kept in values if _sealed(key, value) == kept}

    def _give_up(self, error: Exception) -> None:
        log.warning("The cache %s is unusable (%s): going on without it", self._path, error)
        self._database.close()
        self._database = _connect(":memory:")
        if getattr(error, "sqlite_errorcode", 0) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            self._path.unlink(missing_ok=True)  # the next run builds it anew
