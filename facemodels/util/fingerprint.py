"""Content hashes."""

import hashlib
import json
from pathlib import Path


def hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def hash_values(*values: object) -> str:
    """SHA-256 of values that JSON can hold, whatever the order of their mappings."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()
