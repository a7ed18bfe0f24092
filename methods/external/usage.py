"""The files that external code is known to depend on, gathered as it runs."""

import os
import sysconfig
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from methods.external.mentions import CODE, WEIGHTS, existing, normalised, weights_in, words_in
from methods.external.sources import imported_files

OUR_PACKAGES = Path(__file__).parents[2]
NO_INPUTS = ("/proc/", "/sys/", sysconfig.get_path("stdlib") + os.sep)
MOST_NAMED_FOLDERS = 20  # of one file, since each of its words is looked for in each
PACKAGE_FOLDERS = frozenset({"site-packages", "dist-packages"})


def is_installed(path: Path) -> bool:
    return not PACKAGE_FOLDERS.isdisjoint(path.parts)


def is_ours(path: Path) -> bool:
    packages = ("bench", "facemodels", "methods", "metrics")
    return any(path.is_relative_to(OUR_PACKAGES / name) for name in packages)


def is_input(path: Path) -> bool:
    """Whether it is code or weights, which count even if the method wrote them once."""
    return path.suffix in CODE | WEIGHTS


class Usage:
    def __init__(self, home: Path, working_folder: Path) -> None:
        """`home` is where its code lies. Make one before that code starts."""
        self.home, self._working_folder = normalised(home), normalised(working_folder)
        self.read: set[Path] = set()
        """Seen to be imported or opened."""
        self.named: set[Path] = set()
        """Only named, in its code or by a variable."""
        self.within_named: set[Path] = set()
        """The weights in a folder that is named."""
        self.package_folders: set[Path] = set()
        """Those of a program's own environment, whose imports can't be seen."""
        self._written: set[Path] = set()
        self._roots = {self.home, self._working_folder}
        self._started_ns = time.time_ns()

    def add(self, uses: Iterable[tuple[str, str | Path]]) -> None:
        """Pairs of "read", "written", "named" or "root", and a path."""
        found: dict[str, list[Path]] = {"read": [], "written": [], "named": [], "root": []}
        for use, path in uses:
            if _may_be_input(path := normalised(path)):
                found[use].append(path)
        self._written.update(found["written"])
        self._roots.update(root for root in found["root"] if not is_installed(root))
        read = {path for path in found["read"] if path.is_file()} - self.read
        self.read |= read
        self._follow([*found["named"], *(each for path in read for each in self._mentions(path))])

    def has_written(self, path: Path) -> bool:
        """Since it started. Such a file is its log or its cache."""
        with suppress(OSError):
            if self._started_ns <= path.stat().st_mtime_ns <= time.time_ns():
                return True
        return path in self._written or path.suffix == ".log"

    def own_files(self) -> set[Path]:
        """Those that another machine would have too: no installed package, log or system file."""
        code = {path.parent for path in self.read if path.suffix == ".py" and not is_ours(path)}
        near = {self.home, self._working_folder, *(each for each in code if not is_installed(each))}

        def is_own(path: Path) -> bool:
            if path.suffix in WEIGHTS | {".py"}:  # it may have downloaded them just now
                return path in self.read or not self.has_written(path)
            is_near = any(map(path.is_relative_to, near))
            return is_near and not self.has_written(path) and (path in self.read or is_input(path))

        used = (path for path in self.read | self.named if path.is_file())
        return {path for path in used if not (is_installed(path) or is_ours(path)) and is_own(path)}

    def _follow(self, pending: list[Path]) -> None:
        folders = set()
        while pending:
            if (path := pending.pop()) in self.named or path in folders or not _may_be_input(path):
                continue
            if path.is_file():
                self.named.add(path)
                pending += self._mentions(path) if path not in self.read else ()
            elif path.is_dir() and path not in (self.home, self._working_folder):
                folders.add(path)
                self.within_named.update(weights_in(path))

    def _mentions(self, file: Path) -> list[Path]:
        if is_installed(file) or is_ours(file) or (self.has_written(file) and not is_input(file)):
            return []
        words, near = words_in(file), {file.parent, self._working_folder}
        folders = set(sorted(filter(Path.is_dir, existing(words, near)))[:MOST_NAMED_FOLDERS])
        named = list(existing(words, near | folders))  # as in `HERE / "models" / "a.onnx"`
        # A script may add a folder that it names to its import path, and import only later.
        roots = self._roots | near | folders
        return [*named, *imported_files(file, sorted(roots))]


def _may_be_input(path: Path) -> bool:
    if path.suffix == ".pyc" or (str(path).startswith(NO_INPUTS) and not is_installed(path)):
        return False
    try:
        return path.exists()
    except OSError:  # a text that is too long for a name, say
        return False
