"""Writes `released.json`. Run it with the release first on PYTHONPATH and dlib in BENCH_WEIGHTS."""

import contextlib
import json
import re
import tempfile
from pathlib import Path

import calls
import surface
from typer.testing import CliRunner

import bench
from bench.cli import app


def answer(command):
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        calls.lay_out(Path(folder))
        done = CliRunner().invoke(app, command.split(), catch_exceptions=False)
    assert done.exit_code < 2, (command, done.stderr)
    printed = json.loads(done.stdout, object_hook=thinned) if "--json" in command else None
    return {"status": done.exit_code, "json": printed}


def thinned(record):
    """Without the metrics, which the stored run has already, and without this machine's paths."""
    if "metrics" in record:
        record["metrics"] = {"sid": record["metrics"]["sid"]}
    if record.get("path"):
        record["path"] = Path(record["path"]).name
    return record


def recipe_words(path):
    """A command line with every flag, or None for a recipe that takes none."""
    if "pars" not in path.read_text():
        return None
    usage = surface.parse_recipe(path.stem).partition("[-h]")[2]
    return [word if word[0] == "-" else "1" for word in re.findall(r"[-\w]+", usage)]


if __name__ == "__main__":
    recipes = sorted(Path(bench.__file__).parents[1].glob("recipes/*.py"))
    released = {
        "python": sorted(surface.python_facts()),
        "flags": sorted(surface.command_facts()),
        "recipes": {p.stem: recipe_words(p) for p in recipes if "__main__" in p.read_text()},
        "metrics": {name: calls.call_metric(name) for name in calls.METRICS},
        "commands": {command: answer(command) for command in calls.COMMANDS},
    }
    calls.RELEASED.write_text(json.dumps(released, indent=1) + "\n")
