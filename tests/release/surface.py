"""What a program can rely on, one fact a line, so that two releases compare as sets."""

import argparse
import dataclasses
import inspect
import math
import runpy
import sys
import typing
from unittest import mock

import typer
from pydantic import BaseModel

import bench
import metrics
from bench.cli import app

MEDIAPIPE = ("mediapipe", "mediapipe.python.solutions.face_mesh")  # in an environment of its own


def python_facts():
    for package in (bench, metrics):
        for name in package.__all__:
            value, name = getattr(package, name), f"{package.__name__}.{name}"
            yield name
            if isinstance(value, float):
                yield f"{name} is {value}"
            elif inspect.isfunction(value) or dataclasses.is_dataclass(value):
                yield from _arguments(name, value)
            elif issubclass(value, BaseModel):
                yield from _attributes(name, value)


def _arguments(name, function):
    for place, each in enumerate(inspect.signature(function).parameters.values()):
        if each.kind is each.VAR_KEYWORD:  # an unpacked TypedDict
            for options in typing.get_args(each.annotation):
                yield from (f"{name} takes {key}" for key in options.__annotations__)
            continue
        yield f"{name} takes {each.name}"
        if each.kind is each.POSITIONAL_OR_KEYWORD:
            yield f"{name} has {each.name} in place {place}"
        if each.default is not each.empty:
            yield f"{name} defaults {each.name} to {each.default!r}"


def _attributes(name, model):
    inherited = {*dir(BaseModel), *(bench.Result.model_fields if model is bench.Run else ())}
    for attribute in {*dir(model), *model.model_fields} - inherited:
        if not attribute.startswith("_"):
            yield f"{name}.{attribute}"
        if field := model.model_fields.get(attribute):
            for inner in _models_in(field.annotation):
                yield from _attributes(f"{name}.{attribute}", inner)


def _models_in(annotation):
    if inspect.isclass(annotation) and issubclass(annotation, BaseModel):
        yield annotation
    for each in typing.get_args(annotation):
        yield from _models_in(each)


def command_facts(command=None, name="bench"):
    command = command or typer.main.get_command(app)
    for word, inner in getattr(command, "commands", {}).items():
        yield from command_facts(inner, f"{name} {word}")
    for each in command.params:
        if each.param_type_name == "option":
            for flag in each.opts:
                yield f"{name} takes {flag}"
                if each.multiple:
                    yield f"{name} repeats {flag}"
                if each.default:
                    yield f"{name} defaults {flag} to {each.default}"
                if each.envvar:
                    yield f"{name} reads {flag} from {each.envvar}"


def parse_recipe(name, words=None):
    """Runs `python -m recipes.NAME` until it has read `words`. Without them, gives its usage."""

    class Parsed(Exception):
        pass

    def stop(parser):
        raise Parsed(parser.format_usage() if words is None else parse(parser, words))

    parse = argparse.ArgumentParser.parse_args
    with mock.patch.object(argparse.ArgumentParser, "parse_args", stop):
        sys.modules.update(dict.fromkeys(MEDIAPIPE, mock.Mock()))
        try:
            runpy.run_module(f"recipes.{name}", run_name="__main__")
        except Parsed as parsed:
            return parsed.args[0]
        finally:
            for module in MEDIAPIPE:
                del sys.modules[module]


def differences(released, today, values=False, path=""):
    """The released JSON keys that are gone. With `values`, also the values that have moved."""
    if isinstance(released, dict):
        for key, inner in released.items():
            if isinstance(today, dict) and key in today:
                yield from differences(inner, today[key], values, f"{path}/{key}")
            else:
                yield f"{path}/{key} is gone"
    elif isinstance(released, list):
        if not isinstance(today, list) or (values and len(today) != len(released)):
            yield f"{path} was {released}, and is {today}"
        else:
            for place, pair in enumerate(zip(released, today, strict=False)):
                yield from differences(*pair, values, f"{path}/{place}")
    elif values and not _close(released, today, 0.02 if "_deg" in path else 0.001):
        yield f"{path} was {released!r}, and is {today!r}"


def _close(released, today, tolerance):
    """Other processors round differently."""
    if isinstance(released, float) and isinstance(today, int | float):
        return math.isclose(released, today, rel_tol=0.001, abs_tol=tolerance)
    return released == today
