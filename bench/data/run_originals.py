"""Find the photos that a finished run was made from."""

from pathlib import Path

from bench.data.datasets import Dataset, load_dataset
from bench.errors import UsageError
from bench.results.run_folder import photos_of
from bench.results.schema import Run


def source_photos(run: Run, data: Path | None) -> dict[str, Path]:
    """By each sample's file. Other photos under the same names are refused."""
    root = data or photos_of(run.folder)
    if root is None or root.is_dir():
        # By name, since the folder may also hold the outputs that were scored.
        everything = {item.file: item for item in load_dataset(root, None, None).items}
        items = [everything[s.file] for s in run.samples if s.file in everything]
        if Dataset("", items, frozenset()).content_hash() == run.dataset.hash:
            return {item.file: item.path for item in items}
    raise UsageError(
        f"The photos of {run.folder} have moved or changed. Give their folder with --data."
    )
