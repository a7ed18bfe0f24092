"""A run's folder on disk. Every file appears whole or not at all."""

import json
import os
import re
import uuid
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from bench.errors import UsageError
from bench.results.samples_csv import read_samples
from bench.results.schema import Counts, Result, Run
from facemodels.util.config_files import load_settings

MARKER = ".run.json"
SOURCE = ".source"
RECORDS = "records"
WARNINGS = "warnings.txt"


def is_run_folder(path: Path) -> bool:
    return (path / MARKER).is_file() or all(
        (path / name).is_file() for name in ("result.json", "samples.csv")
    )


def file_name(name: str) -> str:
    """A name that is safe as one part of a path."""
    return re.sub(r"[^\w-]+", "-", name).strip("-")[:60] or "run"


def image_path(run: Path, file: str) -> Path:
    return (run / "images" / file).with_suffix(".png")


def notes_folder(run: Path, file: str) -> Path:
    return run / RECORDS / file


def load_result(run: Path) -> Result:
    if not (run / "result.json").is_file():
        raise UsageError(f"{run} has no result.json. Give the folder of a finished run.")
    return load_settings(run / "result.json", Result)


def load_run(folder: Path) -> Run:
    """A run folder or a board entry."""
    result, samples = load_result(folder), read_samples(folder / "samples.csv")
    if Counts.of(samples) != result.counts:
        raise UsageError(f"samples.csv and result.json in {folder} disagree. Repeat the run.")
    return Run(**dict(result), folder=folder, samples=samples)


def photos_of(run: Path) -> Path | None:
    """Where a run last found its source photos; None for the sample, or if it doesn't say."""
    path = run / SOURCE
    return run.resolve() / os.fsdecode(path.read_bytes()) if path.is_file() else None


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
        self.path, self._recipe = path, dict(recipe)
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

    @property
    def is_claimed(self) -> bool:
        """By this run, where this process looks: another machine may have another folder there."""
        return (self.path / MARKER).is_file() and self._earlier_recipe() == self._recipe

    def remember_photos(self, root: Path) -> None:
        """For `bench report`. The path is relative, so that it says little of the machine."""
        with suppress(ValueError):  # on another drive
            relative = os.path.relpath(root.resolve(), self.path.resolve())
            write_atomically(self.path / SOURCE, os.fsencode(relative))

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

    def finish(self, result: Result, files: Mapping[str, str]) -> None:
        """`result.json` goes first and comes last, so that it never stands beside other rows."""
        contents = {name: text.encode(errors="backslashreplace") for name, text in files.items()}
        contents["result.json"] = f"{result.model_dump_json(indent=2)}\n".encode()
        paths = {self.path / name: content for name, content in contents.items()}
        rows = self.path / "samples.csv"
        if not rows.is_file() or rows.read_bytes() != paths[rows]:
            (self.path / "result.json").unlink(missing_ok=True)
        for path, content in paths.items():
            write_atomically(path, content)

    def warnings(self, file: str) -> list[str]:
        path = notes_folder(self.path, file) / WARNINGS
        return path.read_text(encoding="utf-8").splitlines() if path.is_file() else []

    def _earlier_recipe(self) -> dict[str, str]:
        try:
            return dict(json.loads((self.path / MARKER).read_bytes()))
        except (ValueError, TypeError):
            return {}
