"""The images that a run reads: a folder, a dataset in its usual layout, or the sample."""

import logging
import re
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from bench.data.discovery import find_images, pairing_key
from bench.data.labels import read_column, read_columns, read_identities
from bench.errors import UsageError
from bench.results.run_folder import is_run_folder
from facemodels.errors import FileError
from facemodels.imaging.images import SUFFIXES
from facemodels.util.fingerprint import hash_file, hash_values

log = logging.getLogger("deidbench")

# Where CelebA, CelebAMask-HQ, FFHQ and LFW keep their photos, beside masks and thumbnails.
PHOTO_FOLDERS = (
    "img_align_celeba/img_align_celeba",
    "img_align_celeba",
    "Img/img_align_celeba",
    "CelebA-HQ-img",
    "images1024x1024",
    "lfw",
)
LFW_NAME = re.compile(r"(?:.*/)?([^/]+)/\1_\d{4}")
NO_GROUP = "(no label)"
MOST_GROUPS = 200
SYNTHETIC = Path(__file__).parent / "sample"


@dataclass(frozen=True)
class Item:
    file: str
    """Relative to the folder of photos, with forward slashes."""
    path: Path
    identity: str | None = None
    group: str = NO_GROUP


@dataclass(frozen=True)
class Dataset:
    name: str
    items: list[Item]
    left_out: frozenset[str]
    """The pairing keys of the images beyond `--limit`."""
    root: Path | None = None
    """None for the sample."""

    def content_hash(self) -> str:
        return hash_values(
            [(pairing_key(item.file), hash_if_readable(item.path)) for item in self.items]
        )


def hash_if_readable(path: Path) -> str | None:
    try:
        return hash_file(path)
    except OSError:
        return None  # it will be listed as unreadable


def photo_folder(root: Path) -> Path:
    for name in PHOTO_FOLDERS:
        if (root / name).is_dir():
            return root / name
    beside_images = (
        is_run_folder(root) or (root / "masks").is_dir() or (root / "labels.csv").is_file()
    )
    return root / "images" if beside_images and (root / "images").is_dir() else root


def load_dataset(
    root: Path | None,
    labels: Path | None,
    limit: int | None,
    group_by: str | None = None,
    without: Path | None = None,
) -> Dataset:
    if root is None:
        name, paths, known = "sample", _sample(), {}
        inner = ""
    else:
        photos = photo_folder(root)
        if photos != root:
            _warn_of_other_photos(root, photos)
        name, inner = root.resolve().name, photos.relative_to(root).as_posix()
        paths = {file: photos / file for file in find_images(photos, without).values()}
        known = _own_identities(root, [pairing_key(file) for file in paths])
    if labels:
        known = read_identities(labels) or known

    groups = {} if group_by is None else _groups(root, labels, group_by)

    def label(column: Mapping[str, str], file: str) -> str | None:
        return column.get(pairing_key(file)) or column.get(pairing_key(f"{inner}/{file}"))

    everything = [
        Item(file, path, label(known, file), label(groups, file) or NO_GROUP)
        for file, path in paths.items()
    ]
    items = everything[:limit]
    if labels and known and not any(item.identity for item in everything):
        raise UsageError(
            f"{labels} names none of the images. Its paths should be like {items[0].file}."
        )
    if (labels or known) and (unknown := sum(item.identity is None for item in items)):
        log.warning(
            "%d of %d images have no identity: each counts as a person", unknown, len(items)
        )
    if group_by is not None:
        _check_groups({item.group for item in items}, group_by)
    return Dataset(
        name, items, frozenset(pairing_key(i.file) for i in everything[len(items) :]), root
    )


def _groups(root: Path | None, labels: Path | None, column: str) -> dict[str, str]:
    if labels is None and not (root and (labels := root / "labels.csv").is_file()):
        raise UsageError(f"--group-by needs a table with the column {column}. Pass --labels.")
    assert labels
    return read_column(labels, column)


def _check_groups(groups: set[str], column: str) -> None:
    if groups == {NO_GROUP}:
        raise UsageError(f"The labels give none of the images a {column}. Check their paths.")
    if len(groups) > MOST_GROUPS:
        raise UsageError(
            f"{column} has {len(groups)} values, and --group-by takes {MOST_GROUPS}. Merge some."
        )


def _warn_of_other_photos(root: Path, photos: Path) -> None:
    others = [
        path.name
        for path in sorted(root.glob("[!.]*"))
        if (path.is_dir() or path.suffix.lower() in SUFFIXES)
        and path.name not in (photos.relative_to(root).parts[0], "masks", "Anno", "Eval")
    ]
    if others:
        log.warning("Reading only %s, and not: %s", photos, ", ".join(others[:10]))


def _sample() -> dict[str, Path]:
    """Two public-domain portraits that our dependencies ship, and faces of nobody."""
    portraits = (
        Path(str(files("skimage") / "data/astronaut.png")),
        Path(str(files("matplotlib") / "mpl-data/sample_data/grace_hopper.jpg")),
    )
    return {path.name: path for path in (*portraits, *sorted(SYNTHETIC.glob("*.png")))}


def _own_identities(root: Path, keys: list[str]) -> dict[str, str]:
    if (root / "labels.csv").is_file():
        try:
            if listed := read_identities(root / "labels.csv"):  # or it has only other columns
                return listed
        except (FileError, UsageError) as error:  # nobody asked for it: it may be another tool's
            log.warning("Identities are not used: %s", error)
    for place in (root, root / "Anno"):
        if (place / "identity_CelebA.txt").is_file():
            people = read_columns(place / "identity_CelebA.txt", 0, 1)
            if not (root / "CelebA-HQ-to-CelebA-mapping.txt").is_file():
                return people
            originals = read_columns(root / "CelebA-HQ-to-CelebA-mapping.txt", 0, 2)
            return {key: people[file] for key, file in originals.items() if file in people}
    return {key: match[1] for key in keys if (match := LFW_NAME.fullmatch(key))}
