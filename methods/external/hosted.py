"""A plug-in metric or recogniser: from a file or a package in its own process, or a callable."""

import inspect
import weakref
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from facemodels.util.fingerprint import hash_values
from methods.base import ParameterError
from methods.external.adapter import code_of, load
from methods.external.plugin_host import PluginHost
from methods.external.plugins import Target
from methods.external.processes import DEFAULT_TIMEOUT_S, ExternalError, Worker
from methods.external.sources import hash_files
from methods.external.worker import PLAIN, explained


def name_of(target: Target | Callable[..., object]) -> str:
    if isinstance(target, Target):
        return target.attribute.rpartition(".")[2] if target.roots else target.name
    inner = target.func if isinstance(target, partial) else target
    declared = getattr(target, "name", None)
    return str(declared or getattr(inner, "__name__", type(inner).__name__))


def _definition(plugin: Any) -> list[object]:
    """A callable's source, and the plain values that are bound to it."""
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
    return [source, values]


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
                self._worker = Worker()
                weakref.finalize(self, self._worker.close)
                if kind == "attacker":
                    self._worker.ask("seed", timeout_s=DEFAULT_TIMEOUT_S)
                file = Path(load(self._worker, target)["file"])
                self._worker.ask("host_plugin", device, timeout_s=DEFAULT_TIMEOUT_S)
                code: object = [hash_files(code_of(target, file)), target.attribute]
            else:
                self._host = _guarded(PluginHost, target, device, False)
                code = _definition(target)
            said = self.ask("describe")
        except (ExternalError, ParameterError) as error:
            self.close()
            raise ParameterError(f"The {kind} {self.name} can't be started: {error}") from None
        self.declared: dict[str, Any] = said["declared"]
        self.summary: str = said["summary"]
        self.fingerprint = hash_values(code, said["weights"])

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
