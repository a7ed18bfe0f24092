"""A run's folder on disk. Every file appears whole or not at all."""

import json
import os
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path

from bench.errors import UsageError
from bench.result import Result
from facemodels.settings import load_settings

MARKER = ".run.json"
RECORDS = "records"
WARNINGS = "warnings.txt"


def is_run_folder(path: Path) -> bool:
    return (path / MARKER).is_file() or all(
        (path / name).is_file() for name in ("result.json", "samples.csv")
    )


def image_path(run: Path, file: str) -> Path:
    return (run / "images" / file).with_suffix(".png")


def notes_folder(run: Path, file: str) -> Path:
    return run / RECORDS / file


def load_result(run: Path) -> Result:
    if not (run / "result.json").is_file():
        raise UsageError(f"{run} has no result.json. Give the folder of a finished run.")
    return load_settings(run / "result.json", Result)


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
        return image_path(self.path, file)

    def save_notes(self, file: str, notes: Mapping[str, str], warnings: Sequence[str]) -> None:
        """Call it before the image is saved, so that a finished image has all its notes."""
        folder = notes_folder(self.path, file)
        (folder / WARNINGS).unlink(missing_ok=True)
        for name, text in {
            **notes,
            **({WARNINGS: "\n".join(warnings)} if warnings else {}),
        }.items():
            (self.path / RECORDS).mkdir(mode=0o700, exist_ok=True)
            write_atomically(folder / name, f"{text}\n".encode())

    def warnings(self, file: str) -> list[str]:
        path = notes_folder(self.path, file) / WARNINGS
        return path.read_text(encoding="utf-8").splitlines() if path.is_file() else []

    def _earlier_recipe(self) -> dict[str, str]:
        try:
            return dict(json.loads((self.path / MARKER).read_bytes()))
        except (ValueError, TypeError):
            return {}
