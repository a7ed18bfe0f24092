"""The process that holds an adapter. It is run as a script, and imports nothing of deidbench."""

import importlib
import inspect
import io
import os
import pickle
import random
import re
import runpy
import signal
import sys
import threading
import time
import traceback
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

OUR_NAMES = ("bench", "facemodels", "methods", "metrics")
PLUGIN_HOST = str(Path(__file__).with_name("plugin_host.py"))
TRACING = str(Path(__file__).with_name("tracing.py"))
PLAIN = (bool, int, float, str, type(None))


def _run_file(path: Path, roots: list[str]) -> types.ModuleType:
    sys.path[:0] = roots
    for name in OUR_NAMES:
        # A folder without __init__.py would be shadowed by our installed package of that name.
        folders = [folder for root in roots if any((folder := Path(root, name)).glob("*.py"))]
        if folders and not (folders[0] / "__init__.py").is_file():
            sys.modules[name] = types.ModuleType(name)
            sys.modules[name].__path__ = list(map(str, folders))
    module = types.ModuleType("__adapter__")
    module.__file__, sys.modules[module.__name__] = str(path), module
    # From the source, since cached bytecode misses an edit made within the same second.
    exec(compile(path.read_bytes(), path, "exec"), module.__dict__)
    return module


def _seed_libraries(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)
    if "torch" in sys.modules:
        sys.modules["torch"].manual_seed(seed)


def _portable(output: Any) -> Any:
    if isinstance(output, Image.Image):
        return output.copy()
    if isinstance(output, str | os.PathLike):
        return Path(output).read_bytes()  # now, since the next call may write the same file
    if hasattr(output, "detach"):
        output = output.detach().cpu().numpy()
    if isinstance(output, np.ndarray) and output.dtype != object:
        return np.array(output)  # a copy, since the next output may be written over it
    raise TypeError(f"the method returned {type(output).__name__}, not a PIL image or an array")


def _accepted(function: Callable[..., Any], **offered: Any) -> dict[str, Any]:
    names = inspect.signature(function).parameters
    return {name: value for name, value in offered.items() if name in names}


def _described(parameter: inspect.Parameter) -> dict[str, Any]:
    annotation, default = parameter.annotation, parameter.default
    written = annotation.__name__ if type(annotation) is type else str(annotation)
    kind = re.sub(r"\w+\.|Optional\[|\]| \| None", "", written)
    if isinstance(default, Path):
        kind, default = "Path", str(default)
    known = {"default": default} if type(default) in PLAIN else {}
    return {"required": default is parameter.empty, "type": kind, **known}


class Host:
    """Each public method is a request that the parent can make."""

    def __init__(self) -> None:
        self._trace = runpy.run_path(TRACING)["Trace"]()

    def files_used(self) -> Any:
        """Since it was last asked."""
        return self._trace.news()

    def load(self, module: str, name: str, roots: list[str] | None) -> dict[str, Any]:
        loaded = _run_file(Path(module), roots) if roots else importlib.import_module(module)
        target: Any = loaded
        for part in name.split("."):
            if not hasattr(target, part):
                return {"offered": [each for each in dir(target) if not each.startswith("_")]}
            target = getattr(target, part)
        self._target = target
        is_class = inspect.isclass(target)
        function = target if is_class else getattr(target, "deidentify", target)
        if not callable(function):
            raise TypeError(f"{name} is not a function, and has no method `deidentify`")
        parameters = list(inspect.signature(function).parameters.values())[0 if is_class else 1 :]
        self._paths = [each.name for each in parameters if _described(each)["type"] == "Path"]
        return {
            "file": loaded.__file__,
            "takes_any": any(each.kind is each.VAR_KEYWORD for each in parameters),
            "parameters": {
                each.name: _described(each)
                for each in parameters
                if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)
            },
        }

    def start(self, values: dict[str, Any], seed: int, device: str) -> dict[str, Any]:
        _seed_libraries(seed % 2**32)
        values |= {key: Path(values[key]) for key in self._paths if values.get(key) is not None}
        adapter, self._values, self._device = self._target, values, device
        if inspect.isclass(adapter):
            adapter = adapter(**values, **_accepted(adapter, seed=seed, device=device))
            self._values = {}
        self._trace.holders.append(adapter)
        self._batched = hasattr(adapter, "deidentify")
        self._function = adapter.deidentify if self._batched else adapter
        if not callable(self._function):
            raise TypeError(f"{type(adapter).__name__} has no method `deidentify`")
        declared = ("name", "seen", "new_layout", "needs_dataset")
        return {"batched": self._batched} | {
            key: getattr(adapter, key) for key in declared if hasattr(adapter, key)
        }

    def seed(self) -> None:
        """Before a plug-in is loaded, so that weights which it draws are the same each time."""
        importlib.import_module("torch")
        _seed_libraries(0)

    def host_plugin(self, device: str) -> None:
        self._plugin = runpy.run_path(PLUGIN_HOST)["PluginHost"](self._target, device, True)
        self._trace.holders.append(self._plugin._plugin)

    def ask_plugin(self, request: str, arguments: tuple[object, ...]) -> Any:
        return getattr(self._plugin, request)(*arguments)

    def deidentify(self, images: list[Image.Image], seeds: list[int]) -> list[Any]:
        _seed_libraries(seeds[0])
        extras = _accepted(self._function, seed=seeds[0], seeds=seeds, device=self._device)
        if not self._batched:
            return [_portable(self._function(images[0], **self._values, **extras))]
        return [_portable(each) for each in self._function(images, **self._values, **extras)]


def explained(error: BaseException) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [
        each
        for each in frames
        if Path(each.filename).parent != Path(__file__).parent and each.filename[0] != "<"
    ]
    place = f" ({Path(theirs[-1].filename).name}, line {theirs[-1].lineno})" if theirs else ""
    return f"{type(error).__name__}: {error}{place}"


def _end_with(parent: int) -> None:
    """A killed parent can't stop this process, and a hung adapter would hold its memory or GPU."""
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)


def main() -> None:
    threading.Thread(target=_end_with, args=[os.getppid()], daemon=True).start()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent stops this process
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what the adapter prints is a log
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # on Windows a pipe is not UTF-8
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    host = Host()
    while requests.peek(1):
        request, arguments = pickle.load(requests)
        try:
            reply = pickle.dumps((None, getattr(host, request)(*arguments)))
        except BaseException as error:
            reply = pickle.dumps((explained(error), None))
        sys.stdout.flush()
        try:
            replies.write(reply)
            replies.flush()
        except BrokenPipeError:
            os._exit(1)


if __name__ == "__main__":
    main()
