"""The folders that the environment names."""

import os
from pathlib import Path

from platformdirs import user_cache_path

from facemodels.errors import ModelError


def cache_home() -> Path:
    return Path(os.environ.get("BENCH_HOME") or user_cache_path("deidbench")).expanduser()


def own_weights() -> Path | None:
    if not (name := os.environ.get("BENCH_WEIGHTS")):
        return None
    if not (folder := Path(name).expanduser()).is_dir():
        raise ModelError(f"BENCH_WEIGHTS is {name}, which is not a folder. Correct or unset it.")
    return folder
