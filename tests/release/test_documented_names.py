"""The commands, flags and Python names that the manual has promised are still there."""

import inspect
import pkgutil
import tomllib
from pathlib import Path

import pytest
import typer

from bench.cli import app

DOCUMENTED = tomllib.loads(Path(__file__).with_name("documented.toml").read_text())


@pytest.mark.parametrize("name", DOCUMENTED["commands"])
def test_a_command_takes_its_documented_flags(name):
    command = typer.main.get_command(app)
    for word in name.split():
        command = command.commands[word]
    flags = {flag for each in command.params for flag in each.opts}
    assert set(DOCUMENTED["commands"][name].split()) - flags == set()


@pytest.mark.parametrize("name", DOCUMENTED["python"])
def test_a_public_name_takes_its_documented_parameters(name):
    value = pkgutil.resolve_name(name)
    if listed := DOCUMENTED["python"][name]:
        positional, keywords = map(str.split, listed.split("*"))
        today = list(inspect.signature(value).parameters)
        assert today[: len(positional)] == positional
        assert set(keywords) - set(today) == set()
