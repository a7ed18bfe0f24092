"""Hashes of the code, packages and shipped files that a model's behaviour can depend on."""

import os
import sys
from functools import cache
from pathlib import Path

from facemodels import embedded
from facemodels.util.fingerprint import hash_file, hash_values


@cache  # what a process has imported doesn't change
def software_hash() -> str:
    """Of this package's source, and the names and versions of everything installed."""
    installed = [
        name
        for folder in sys.path
        if Path(folder).is_dir() and os.access(folder, os.R_OK)
        for name in sorted(path.name for path in Path(folder).glob("*.*-info"))
    ]
    return hash_values(sorted(map(hash_file, Path(__file__).parents[1].rglob("*.py"))), installed)


def shipped_weights_hash() -> str:
    files = sorted(path for path in embedded.WEIGHTS.rglob("*") if path.is_file())
    return hash_values([(path.name, hash_file(path)) for path in files])
