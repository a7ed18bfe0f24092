"""On Windows a pipe takes cp1252, which lacks much of what we print."""

import json
import shutil

from typer.testing import CliRunner

from bench.cli import app


def piped(encoding, *arguments):
    done = CliRunner(charset=encoding).invoke(app, [*map(str, arguments)], catch_exceptions=False)
    assert done.exit_code == 0
    return done.stdout_bytes


def test_text_is_spelt_out(runs):
    assert b"change >= -0.05" in piped("cp1252", "compare", runs["blur"], runs["blur"])
    assert b"max_angle" in piped("cp1252", "list", "fluid-tangent")


def test_json_means_the_same_in_any_encoding(runs, photos):
    compare = ("compare", runs["blur"], runs["blur"], "--json")
    assert json.loads(piped("cp1252", *compare)) == json.loads(piped("utf-8", *compare))
    shutil.move(photos, name := "Zoë 李 🙂")
    result = piped("cp1252", "run", "--method", "none", "--data", name, "--limit", 1, "--json")
    assert json.loads(result.decode("ascii"))["dataset"]["name"] == name
