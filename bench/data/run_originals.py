"""Find the photos that a finished run was made from."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from bench.data.datasets import Dataset, Item, find_photos
from bench.data.discovery import pairing_key
from bench.errors import UsageError
from bench.results.run_folder import photos_of
from bench.results.schema import Run
from facemodels.errors import ImageError
from facemodels.imaging.images import hash_pixels, load_image

HASH_DIGITS = 16  # of a `source_hash`


def source_photos(run: Run, data: Path | None) -> dict[str, Path]:
    """By each sample's file. Other photos under the same names are refused."""
    if (found := verified_photos(run, photos_in(data or photos_of(run.folder)))) is None:
        raise UsageError(
            f"The photos of {run.folder} have moved or changed. Give their folder with --data."
        )
    return found


def photos_in(root: Path | None) -> dict[str, Path]:
    """By pairing key; none if the folder is gone. None stands for the sample."""
    with suppress(UsageError):
        return find_photos(root)
    return {}


def verified_photos(run: Run, photos: Mapping[str, Path]) -> dict[str, Path] | None:
    """By each sample's file, if `photos` holds all of the run's, byte for byte."""
    # By name, since the folder may also hold the outputs that were scored.
    keys = {sample.file: pairing_key(sample.file) for sample in run.samples}
    items = [Item(file, photos[key]) for file, key in keys.items() if key in photos]
    if len(items) < len(keys) or Dataset("", items, frozenset()).content_hash() != run.dataset.hash:
        return None
    return {item.file: item.path for item in items}


def source_hash(path: Path) -> str | None:
    try:
        return hash_pixels(load_image(path))[:HASH_DIGITS]
    except ImageError:
        return None


def source_hashes(
    run: Run, keys: Iterable[str], roots: Iterable[Path | None]
) -> dict[str, str | None] | None:
    """The pixel hashes of some of a run's sources, by pairing key.

    Release 0.1.0 stored none. They are then taken from the first of `roots` that holds the
    run's photos, and are None if none does.
    """
    if run.has_source_hashes:
        stored = {pairing_key(sample.file): sample.source_hash for sample in run.samples}
        return {key: stored[key] for key in keys}
    for root in roots:
        if verified_photos(run, photos := photos_in(root)):
            return {key: source_hash(photos[key]) for key in keys}
    return None
