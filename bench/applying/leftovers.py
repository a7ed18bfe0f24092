"""What lies in a release's folder, and is no output of this run."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from bench.applying.inventory import Inventory
from bench.applying.journal import Journal
from bench.applying.report import FileReport
from bench.data.boxes_reading import name_key
from bench.data.datasets import hash_if_readable
from bench.data.discovery import all_files, some_of
from bench.data.media_kinds import kind_of


def leftovers(
    inventory: Inventory, source: Path, journal: Journal
) -> tuple[list[FileReport], list[str]]:
    """The pictures with no original, and warnings. None is deleted: it may be the last copy."""
    folder, reports, from_others = inventory.folder, [], []
    by_key = defaultdict[str, list[Path]](list)
    for path in all_files(folder):
        by_key[name_key(path.relative_to(folder).as_posix())].append(path)
    for path in _strangers(inventory, by_key):
        name = _name(path, folder)
        entry = journal.of(path, hash_if_readable(path))
        original = entry and Path(url2pathname(urlsplit(entry.source).path))
        if original and original.exists() and not original.is_relative_to(source.resolve()):
            from_others.append(name)
        else:
            why = "its original is gone" if entry else "no original of this input has its name"
            reports.append(FileReport(file=name, kind="other", status="left_over", reason=why))
    warnings = [
        f"{some_of([_name(path, folder) for path in twins])} differ only in letter case, so on "
        "Windows and macOS one would overwrite the other. Rename an original."
        for twins in by_key.values()
        if len(twins) > 1
    ]
    if from_others:
        warnings.append(f"{folder} also holds outputs of another input: {some_of(from_others)}.")
    return reports, warnings


def _strangers(inventory: Inventory, by_key: dict[str, list[Path]]) -> Iterator[Path]:
    own = {
        path
        for job in inventory.jobs
        for path in by_key.get(name_key(job.target.relative_to(inventory.folder).as_posix()), ())
        if path.exists() and job.target.exists() and path.samefile(job.target)
    }
    for paths in by_key.values():
        yield from (p for p in paths if p not in own and p.is_file() and kind_of(p) != "other")


def _name(path: Path, folder: Path) -> str:
    return path.relative_to(folder).as_posix().encode(errors="replace").decode()
