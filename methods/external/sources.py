"""The files that an external method's fingerprint covers: those known before it runs."""

import ast
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from facemodels.util.fingerprint import hash_file, hash_values

MAY_BE_LOGS = frozenset({".log", ".txt", ".out", ".csv", ".jsonl"})


def _imported_names(path: Path) -> Iterator[str]:
    with suppress(OSError, SyntaxError, ValueError):  # the import itself will say so
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                yield node.module.partition(".")[0]


def imported_files(path: Path, roots: Sequence[Path]) -> Iterator[Path]:
    """Where the modules and packages that it imports would be. Not all of them exist."""
    for name in set(_imported_names(path)) if path.suffix == ".py" else ():
        for root in roots:
            yield from (root / f"{name}.py", *(root / name).rglob("*.py"))


def with_local_imports(files: Iterable[Path], roots: Sequence[Path]) -> set[Path]:
    """The files, and the modules and whole packages under `roots` that they import."""
    found, pending = set(), list(files)
    while pending:
        if (path := pending.pop()) not in found and path.is_file():
            found.add(path)
            pending += imported_files(path, roots)
    return found


def named_files(values: Iterable[object], folder: Path) -> Iterator[Path]:
    """Those of the values that are paths of files, such as a script's or a checkpoint's."""
    for value in values:
        with suppress(OSError, ValueError):  # too long for a name, say
            if isinstance(value, str) and (path := folder / value).is_file():
                yield path


def without_logs(paths: Iterable[Path]) -> list[Path]:
    """A log would change the fingerprint at each run. A method's history tells it from an input."""
    return [path for path in paths if path.suffix not in MAY_BE_LOGS]


def hash_files(paths: Iterable[Path]) -> str:
    return hash_values(sorted((path.name, hash_file(path)) for path in paths))
