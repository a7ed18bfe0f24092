"""Outputs that are scored again from a run folder, with what that run says of them."""

from pathlib import Path

from bench.data.datasets import Dataset
from bench.data.discovery import pairing_key, some_of
from bench.data.run_originals import source_hash, source_hashes
from bench.errors import UsageError
from bench.results.run_folder import (
    CHECKSUMS,
    is_run_folder,
    load_run,
    photos_of,
    unverified_outputs,
)
from bench.results.schema import Run

EDITED = "the output was changed after the run that made it"


def run_behind(outputs: Path) -> Run | None:
    """`outputs` may be a run folder, its `images`, or a folder in those."""
    place = outputs.resolve()
    inside = (each.parent for each in (place, *place.parents) if each.name == "images")
    folder = next(filter(is_run_folder, (outputs, *inside)), None)
    if folder is None:
        return None
    if not (folder / "result.json").is_file():
        raise UsageError(
            f"{folder} is an unfinished run, and doesn't say what made its images. Repeat its "
            "command first."
        )
    return load_run(folder)


def own_files(run: Run, outputs: dict[str, Path]) -> dict[str, str]:
    """For each original's file, the file of the run's sample whose output it pairs with."""
    images = (run.folder / "images").resolve()
    files = {pairing_key(sample.file): sample.file for sample in run.samples}
    places = {file: path.parent.resolve() / path.name for file, path in outputs.items()}
    keys = {
        file: pairing_key(path.relative_to(images).as_posix())
        for file, path in places.items()
        if path.is_relative_to(images)
    }
    return {file: files[key] for file, key in keys.items() if key in files}


def require_same_photos(run: Run, dataset: Dataset, files: dict[str, str]) -> None:
    """An output matches nothing in another photo of its name, however little was done to it."""
    if dataset.content_hash() == run.dataset.hash:
        return
    keys = {item: pairing_key(files[item.file]) for item in dataset.items if item.file in files}
    expected = source_hashes(run, keys.values(), [dataset.root, photos_of(run.folder)])
    if expected is None:
        raise UsageError(
            f"{run.folder} was made from other photos than these, or from more. Give the folder "
            "that it was made from; --limit scores a part."
        )
    if other := [i.file for i, k in keys.items() if source_hash(i.path) not in (expected[k], None)]:
        raise UsageError(
            f"{run.folder} was made from other photos with the same names: {some_of(other)}. "
            "Give the folder that it was made from."
        )


def edited_outputs(run: Run) -> set[str]:
    if not (run.folder / CHECKSUMS).is_file():  # release 0.1.0 kept none
        return set()
    return set(unverified_outputs(run.folder, (sample.file for sample in run.samples)))
