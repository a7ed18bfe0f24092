"""Find the photos that a finished run was made from."""

from pathlib import Path

from bench.datasets import load_dataset
from bench.errors import UsageError
from bench.result import Run
from bench.run_folder import photos_of


def source_photos(run: Run, data: Path | None) -> dict[str, Path]:
    """By each sample's file. Other photos under the same names are refused."""
    root = data or photos_of(run.folder)
    if root is None or root.is_dir():
        dataset = load_dataset(root, None, run.counts.total)
        if dataset.content_hash() == run.dataset.hash:
            return {s.file: item.path for s, item in zip(run.samples, dataset.items, strict=True)}
    raise UsageError(
        f"The photos of {run.folder} have moved or changed. Give their folder with --data."
    )
