"""Which models share weights or learnt from each other, so that seeing one is seeing the other."""

from collections.abc import Iterable

from facemodels.registry import MODELS


def origins(name: str, declared: Iterable[str] = (), sha256: Iterable[str] = ()) -> set[str]:
    """The model's name, its weight files, and those of the models that it descends from.

    A user's own model is known by its `declared` ancestors, and by the `sha256` of its files.
    """
    found, hashes, entry = {name}, set(sha256), MODELS.get(name)
    for ancestor in (*declared, *(entry.lineage if entry else ())):
        found |= origins(ancestor)
    if entry and entry.files:
        found |= {file.name for file in entry.files[0]}  # further files only detect or align
    files = (file for each in MODELS.values() for choice in each.files for file in choice)
    return found | {file.name for file in files if file.sha256 in hashes}
