"""Embedded scoring of CelebA's photos and blurred copies, with an empty cache and a full one."""

import json
import os
from pathlib import Path

import pytest

import bench
from facemodels.loader import ModelLoader
from tests.speed.commands import BENCH, python

PAIRS = int(os.environ.get("BENCH_PAIRS", 1000))
FEWER = PAIRS * 45 // 100
MANY = pytest.mark.benchmark(group=f"Scoring {PAIRS:,} pairs")
FEW = pytest.mark.benchmark(group=f"Scoring {FEWER} pairs, as whole commands")


@pytest.fixture(scope="module")
def pairs(make_pairs, data):
    return make_pairs(sorted((data / "celeba/img_align_celeba").iterdir())[:PAIRS])


@pytest.fixture(scope="module")
def _shared(tmp_path_factory):
    return tmp_path_factory.mktemp("shared")


@pytest.fixture
def kept_run(_shared, monkeypatch):
    """The folder of the cold run, with its cache. Without that test, the next one fills them."""
    monkeypatch.setenv("BENCH_HOME", str(_shared / "home"))
    return _shared / "run"


def result_in(folder):
    return json.loads(Path(folder, "result.json").read_text())


@MANY
def test_cold_with_the_default_attacks(timed_command, pairs, kept_run):
    assert not Path(os.environ["BENCH_HOME"]).exists()
    assert "worker" not in timed_command("score", *pairs, "--out", kept_run).stderr
    assert "normalised" in result_in(kept_run)["ladder"]["attacks"]


@MANY
def test_again_in_a_running_program(timed, pairs, kept_run, monkeypatch):
    def score():
        return bench.score(*pairs, out=kept_run, progress=False)

    score()
    monkeypatch.setattr(ModelLoader, "_load", lambda _, name: pytest.fail(f"{name} was loaded"))
    assert timed(score, rounds=3).counts.total == PAIRS


@FEW
def test_again_as_a_command(timed_command, pairs, kept_run, root):
    command = "score", *pairs, "--limit", FEWER, "--out", "run"
    python(root, BENCH, *command)
    assert "finished images" in timed_command(*command, rounds=3).stderr
    assert result_in("run")["counts"]["total"] == FEWER
