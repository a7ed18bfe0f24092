"""From what `--method` names to a method that is ready to run."""

import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache, partial
from pathlib import Path

from PIL import Image
from pydantic import JsonValue

from bench._import_guard import ROOT
from bench.errors import UsageError
from bench.making.output_sources import MethodOutputs
from bench.results.schema import MethodRecord
from bench.suites.suite import Suite
from bench.util.timeout import time_limit
from facemodels.imaging.images import as_image
from facemodels.registry import MODELS
from facemodels.requirements import Needs
from facemodels.util.fingerprint import hash_file, hash_values
from facemodels.util.suggestions import unknown_name
from methods.base import Context, Parameters, Photo
from methods.baselines import EachPhoto
from methods.external.adapter import Adapter
from methods.external.base import ExternalMethod
from methods.external.command import Command
from methods.external.plugins import file_target, plugin_target, plugins
from methods.external.processes import DEFAULT_TIMEOUT_S
from methods.registry import METHODS

ImageFunction = Callable[[Image.Image], object]


@dataclass(frozen=True)
class Choice:
    needs: Needs
    build: Callable[[Context], MethodOutputs]
    is_light: bool = False
    """Whether it is built in, loads no model, and takes each photo by itself."""


def without_paths(value: JsonValue) -> JsonValue:
    """A result names no path of the machine that made it; `models` has the fingerprints."""
    if isinstance(value, dict):
        return {key: without_paths(each) for key, each in value.items()}
    if isinstance(value, list):
        return [without_paths(each) for each in value]
    return Path(value).name if isinstance(value, str) and Path(value).is_absolute() else value


def choose(
    method: str | ImageFunction, given: Mapping[str, object], suite: Suite, new_layout: bool = False
) -> Choice:
    if not isinstance(method, str):
        if not callable(method):
            raise UsageError("`method` must be what --method takes, or a function.")
        if given:
            raise UsageError("A function takes no parameters. Bind them with functools.partial.")
        # What a function depends on can't be known, so its earlier outputs are never taken up.
        return Choice(Needs(), partial(_function, method, new_layout, uuid.uuid4().hex))
    if new_layout:
        raise UsageError("new_layout is for functions. Other methods declare their own.")
    if method in METHODS:
        settings, plain = suite.parameters(method, given), suite.parameters(method, {})
        needs = settings.needs(suite.roles)
        is_light = needs == Needs() and not METHODS[method].needs_dataset
        return Choice(needs, partial(_built_in, method, settings, plain), is_light)
    if method.lower().endswith(".toml"):
        return Choice(
            Needs(), lambda context: _external(Command(Path(method), given, context), given)
        )
    if target := file_target(method) or plugin_target(method):
        return Choice(Needs(), lambda context: _external(Adapter(target, given, context), given))
    raise unknown_method(method)


def unknown_method(name: str) -> UsageError:
    problem = unknown_name("method", name, [*METHODS, *plugins()])
    return UsageError(f"{problem} A method can also be FILE.py:OBJECT, or a command's FILE.toml.")


def _recorded(values: Mapping[str, JsonValue]) -> dict[str, JsonValue]:
    return {key: without_paths(value) for key, value in values.items()}


def _built_in(
    name: str, settings: Parameters, defaults: Parameters, context: Context
) -> MethodOutputs:
    entry, values = METHODS[name], settings.model_dump(mode="json")
    method, usual = entry.build(settings, context), defaults.model_dump(mode="json")
    record = MethodRecord(
        name=name,
        parameters=_recorded(values),
        overridden=[key for key, value in values.items() if value != usual[key]],
        models=dict(method.models),
        seen=list(method.seen),
        new_layout=entry.new_layout,
        needs_dataset=entry.needs_dataset,
    )
    return MethodOutputs(method, record, _built_in_code_hash(), is_built_in=True)


@cache  # what a process has imported doesn't change
def _built_in_code_hash() -> str:
    code = [path for each in ("methods", "facemodels") for path in (ROOT / each).rglob("*.py")]
    return hash_values(sorted(map(hash_file, code)))


def _external(method: ExternalMethod, given: Mapping[str, object]) -> MethodOutputs:
    for name in method.seen:
        # A typo would hide that a judge was seen. Other models than ours are the method's business.
        if name not in MODELS and get_close_matches(name.lower(), MODELS, cutoff=0.9):
            method.close()
            raise UsageError(f"In `seen`: {unknown_name('model', name, MODELS)}")
    record = MethodRecord(
        parameters=_recorded(method.values),
        overridden=sorted(given),
        models=dict(method.models),
        **method.declared.model_dump(include={"name", "seen", "new_layout", "needs_dataset"}),
    )
    # The record has only the last part of a path.
    return MethodOutputs(method, record, hash_values(method.values), method.batch_size)


def _function(
    function: ImageFunction, new_layout: bool, version: str, context: Context
) -> MethodOutputs:
    def apply(photo: Photo) -> Image.Image | Exception:
        try:
            with time_limit(context.timeout_s or DEFAULT_TIMEOUT_S):
                return as_image(function(photo.image))
        except Exception as error:
            return error

    name = getattr(function, "__name__", type(function).__name__)
    record = MethodRecord(name=name, new_layout=new_layout)
    return MethodOutputs(EachPhoto(apply), record, version)
