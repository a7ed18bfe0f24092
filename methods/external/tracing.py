"""Notes the files that its process uses. `worker.py` runs it, and it imports nothing of ours."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

LONGEST_PATH = 4096


class Trace:
    def __init__(self) -> None:
        self._noted: set[tuple[str, str]] = set()
        self._untold: list[tuple[str, str]] = []
        self._modules = {"__main__"}
        self.holders: list[object] = []
        """Python doesn't see what compiled code opens, but these may hold its path."""
        sys.addaudithook(self._hear)

    def news(self) -> list[tuple[str, str]]:
        """Pairs of "read", "written", "named" or "root", and a path, that were not told before."""
        for name in sys.modules.copy().keys() - self._modules:
            self._modules.add(name)
            file = _attributes(module := sys.modules.get(name)).get("__file__")
            if isinstance(file, str) and name.partition(".")[0] not in sys.stdlib_module_names:
                self._note("read", file)
                self.holders += [module] * ("-packages" not in file)
        for holder in self.holders:
            for name, value in _attributes(holder).items():
                if not str(name).startswith("__"):
                    self._note("named", value)
        for folder in sys.path:
            self._note("root", folder)
        new, self._untold = self._untold, []
        return new

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            writes = arguments[2] & (os.O_WRONLY | os.O_TRUNC | os.O_APPEND)
            self._note("written" if writes else "read", arguments[0])
        elif event in ("ctypes.dlopen", "sqlite3.connect"):
            self._note("read", arguments[0])
        elif event == "subprocess.Popen" and isinstance(arguments[1], list | tuple):
            for word in arguments[1]:
                self._note("named", word)

    def _note(self, use: str, path: Any) -> None:
        with suppress(Exception):  # an error in a hook would be raised in the user's code
            if not issubclass(type(path), str | os.PathLike):  # `isinstance` wakes a lazy proxy
                return
            if 0 < len(text := os.fsdecode(path)) < LONGEST_PATH and (use, text) not in self._noted:
                self._noted.add((use, text))
                self._untold.append((use, str(Path(text).absolute())))


def _attributes(holder: object) -> dict[str, Any]:
    """Without `getattr`, which makes a lazy module import itself."""
    try:
        return dict(object.__getattribute__(holder, "__dict__"))
    except (AttributeError, TypeError):
        return {}
