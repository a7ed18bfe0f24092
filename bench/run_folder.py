"""A run's folder on disk. Every file appears whole or not at all."""

import json
import os
import uuid
from collections.abc import Mapping
from pathlib import Path

from bench.errors import UsageError

MARKER = ".run.json"


def is_run_folder(path: Path) -> bool:
    return (path / MARKER).is_file() or all(
        (path / name).is_file() for name in ("result.json", "samples.csv")
    )


def write_atomically(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


class RunFolder:
    def __init__(self, path: Path, recipe: Mapping[str, str]) -> None:
        """Claim a folder that is new, empty, or left by a run with the same `recipe`."""
        self.path = path
        if (path / MARKER).is_file():
            earlier = self._earlier_recipe()
            if changed := [key for key, value in recipe.items() if earlier.get(key) != value]:
                raise UsageError(
                    f"{path} holds a different run (it differs in: {', '.join(changed)}). "
                    "Choose another --out, or delete that folder."
                )
        elif path.is_file() or any(each.suffix != ".partial" for each in path.glob("*")):
            raise UsageError(f"{path} exists and is not empty. Choose a new folder for --out.")
        else:
            write_atomically(path / MARKER, json.dumps(recipe, indent=2).encode())

    def image_path(self, file: str) -> Path:
        return (self.path / "images" / file).with_suffix(".png")

    def _earlier_recipe(self) -> dict[str, str]:
        try:
            return dict(json.loads((self.path / MARKER).read_bytes()))
        except (ValueError, TypeError):
            return {}
