"""Pair a dataset's images with the files that were made of them elsewhere."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.data.datasets import Dataset, photo_folder
from bench.data.discovery import find_images, pairing_key
from bench.errors import UsageError

# What other tools add to a file's name, such as _anonymized. A letter tells it from _2.
NAME_SUFFIX = re.compile(r"[_\-. ](?=[^/]*[^\W\d_][^/]*$)")


@dataclass(frozen=True)
class Pairing:
    outputs: dict[str, Path]
    """By the original's file."""
    strays: dict[str, Path]
    """The outputs that have no original, by their own file."""
    left_out: list[Path]
    """Those whose original is beyond `--limit`."""


def pair(dataset: Dataset, folder: Path) -> Pairing:
    photos = photo_folder(folder)
    files = find_images(photos, without=dataset.root)
    wanted = {pairing_key(item.file): item.file for item in dataset.items}
    originals = dataset.left_out.union(wanted)
    suffix = constant_suffix(originals, list(files))
    outputs = {
        file: photos / files[key + suffix] for key, file in wanted.items() if key + suffix in files
    }
    if not outputs:
        raise UsageError(
            f"No file in {photos} pairs with an original. The output of "
            f"{dataset.items[0].file} must have the same relative path, with any extension."
        )
    paired = {key + suffix for key in originals}
    return Pairing(
        outputs,
        strays={file: photos / file for key, file in files.items() if key not in paired},
        left_out=[photos / files[k + suffix] for k in dataset.left_out if k + suffix in files],
    )


def constant_suffix(originals: frozenset[str], outputs: Sequence[str]) -> str:
    def suffixes(key: str) -> set[str]:
        """Beside party and party_2, party_2_anonymized has two."""
        if key in originals:
            return {""}
        starts = (split.start() for split in NAME_SUFFIX.finditer(key))
        return {key[start:] for start in starts if key[:start] in originals}

    choices = [each for key in outputs if (each := suffixes(key))] or [{""}]
    if len(common := set.intersection(*choices)) != 1:
        # Such as originals beside their outputs, or masks beside them. A guess could score either.
        forms = " and ".join(f"NAME{suffix}" for suffix in sorted(set.union(*choices))[:3])
        raise UsageError(f"The outputs are named both {forms}. Keep one kind in the folder.")
    return common.pop()
