"""Content hashes."""

import hashlib
import json
from pathlib import Path

BYTES_AT_ONCE = 120_000
_JSON = json.JSONEncoder(sort_keys=True)


def hash_file(path: Path) -> str:
    digest = hashlib.sha256()  # `file_digest` clears a buffer that is larger than most photos
    with path.open("rb", buffering=0) as file:
        while part := file.read(BYTES_AT_ONCE):
            digest.update(part)
    return digest.hexdigest()


def hash_values(*values: object) -> str:
    """SHA-256 of values that JSON can hold, whatever the order of their mappings."""
    return hashlib.sha256(_JSON.encode(values).encode()).hexdigest()
