"""A plug-in metric or recogniser: from a file or a package in its own process, or a callable."""

import inspect
import sys
import weakref
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from facemodels.util.fingerprint import hash_values
from methods.base import ParameterError
from methods.external.adapter import code_of, load, usage_of
from methods.external.mentions import normalised
from methods.external.plugin_host import PluginHost
from methods.external.plugins import Target
from methods.external.processes import DEFAULT_TIMEOUT_S, ExternalError, Worker
from methods.external.sources import hash_files
from methods.external.usage import Usage, is_installed, is_ours
from methods.external.worker import PLAIN, explained

TRIAL_SHAPE = (112, 112, 3)


def name_of(target: Target | Callable[..., object]) -> str:
    if isinstance(target, Target):
        return target.attribute.rpartition(".")[2] if target.roots else target.name
    inner = target.func if isinstance(target, partial) else target
    declared = getattr(target, "name", None)
    return str(declared or getattr(inner, "__name__", type(inner).__name__))


def _definition(plugin: Any, within: tuple[object, ...] = ()) -> list[object]:
    """A callable's source, and the plain values and the user's code that are bound to it."""
    if isinstance(plugin, partial):
        return [*_definition(plugin.func), repr(plugin.args), repr(plugin.keywords)]
    bound = dict(getattr(plugin, "__dict__", {}))
    if inspect.isfunction(plugin):
        found = inspect.getclosurevars(plugin)
        bound |= {**found.nonlocals, **found.globals}
    owner = plugin if inspect.isroutine(plugin) or inspect.isclass(plugin) else type(plugin)
    code = getattr(owner, "__code__", None)
    source = repr((code.co_code, code.co_consts, code.co_names)) if code else owner.__name__
    with suppress(OSError, TypeError):  # typed at a prompt, or built in
        source = inspect.getsource(owner)
    values = {k: repr(v) for k, v in bound.items() if type(v) in PLAIN and k != "training"}
    for name, value in bound.items():
        if (file := _users_file(value)) and value not in (within := (*within, plugin)):
            is_module = inspect.ismodule(value)
            values[name] = hash_files([file]) if is_module else repr(_definition(value, within))
    return [source, values]


def _users_file(value: object) -> Path | None:
    """Of a function or a module that is not installed."""
    if not (inspect.isfunction(value) or inspect.ismodule(value)):
        return None
    name = value.__name__ if inspect.ismodule(value) else value.__module__ or ""
    with suppress(TypeError):  # built in
        file = Path(inspect.getfile(value))
        theirs = name.partition(".")[0] in sys.stdlib_module_names or is_installed(file)
        if not (theirs or is_ours(file)) and (inspect.isfunction(value) or file.is_file()):
            return file
    return None


class Hosted:
    def __init__(
        self,
        kind: str,
        target: Target | Callable[..., object],
        device: str,
        timeout_s: float | None = None,
    ) -> None:
        self.name, self._timeout_s = name_of(target), timeout_s or DEFAULT_TIMEOUT_S
        self._worker: Worker | None = None
        try:
            if isinstance(target, Target):
                usage = usage_of(target)
                worker, file = self._start(kind, target, device)
                said = self.ask("describe")
                self._note_files_of_a_trial(kind, worker, usage)
                known = code_of(target, file)
                files = known | (usage.own_files() - set(map(normalised, known)))
                code: object = [hash_files(files), target.attribute]
                # A metric must not remember its trial. A recogniser is probed in any case.
                if kind == "metric" or not worker.alive:
                    worker.close()
                    self._start(kind, target, device)
            else:
                self._host = _guarded(PluginHost, target, device, False)
                code, said = _definition(target), self.ask("describe")
        except (ExternalError, ParameterError) as error:
            self.close()
            raise ParameterError(f"The {kind} {self.name} can't be started: {error}") from None
        self.declared: dict[str, Any] = said["declared"]
        self.summary: str = said["summary"]
        self.fingerprint = hash_values(code, said["weights"])

    def _start(self, kind: str, target: Target, device: str) -> tuple[Worker, Path]:
        self._worker = worker = Worker()
        weakref.finalize(self, worker.close)
        if kind == "attacker":
            worker.ask("seed", timeout_s=DEFAULT_TIMEOUT_S)
        file = Path(load(worker, target)["file"])
        worker.ask("host_plugin", device, timeout_s=DEFAULT_TIMEOUT_S)
        return worker, file

    def _note_files_of_a_trial(self, kind: str, worker: Worker, usage: Usage) -> None:
        usage.add(worker.ask("files_used", timeout_s=DEFAULT_TIMEOUT_S))
        with suppress(ExternalError):  # it may need a face, and real work reports a fault
            self._try_out(kind)
        if worker.alive:
            usage.add(worker.ask("files_used", timeout_s=DEFAULT_TIMEOUT_S))

    def _try_out(self, kind: str) -> None:
        pixels = np.random.default_rng(0).integers(256, size=(2, *TRIAL_SHAPE), dtype=np.uint8)
        if kind == "metric":
            self.ask("measure", *map(Image.fromarray, pixels))
        elif kind == "attacker":
            self.ask("embed", pixels)

    def ask(self, request: str, *arguments: object) -> Any:
        """A method of `PluginHost`. Raises `ExternalError`."""
        if self._worker:
            return self._worker.ask("ask_plugin", request, arguments, timeout_s=self._timeout_s)
        return _guarded(getattr(self._host, request), *arguments)

    def close(self) -> None:
        if self._worker:
            self._worker.close()


def _guarded(function: Callable[..., Any], *arguments: object) -> Any:
    try:
        return function(*arguments)
    except (Exception, SystemExit) as error:
        raise ExternalError(explained(error)) from error
