"""The `template` run of `tests/stored/format-1`, and the files beside it, open whole."""

import csv
import json
import shutil
from pathlib import Path

import pytest

import bench
from bench.results.run_folder import load_run
from bench.suites.suite import load_suite
from bench.sweeps.plan import load_sweep, points
from tests.release.stored_files import differences


@pytest.fixture(autouse=True)
def _stored(root, tmp_path):
    shutil.copytree(root / "tests/stored/format-1", tmp_path, dirs_exist_ok=True)


def test_a_run_folder_keeps_every_field_and_every_row():
    run, written = load_run(Path("run")), json.loads(Path("run/result.json").read_text())
    assert list(differences(written, run.model_dump(mode="json"), values=True)) == []
    rows = list(csv.DictReader(Path("run/samples.csv").read_text().splitlines()))
    assert [sample.file for sample in run.samples] == [f"synthetic-{n}.png" for n in "1234"]
    for sample, row in zip(run.samples, rows, strict=True):
        assert len(sample.figures) > 20
        assert sample.figures == {name: float(row[name]) for name in sample.figures}


@pytest.mark.parametrize(
    "command",
    [
        "report run",
        "contrast run run",
        "prompts run",
        "baseline run baseline",
        "score photos run --new-layout",
        "leaderboard --dir boards",
        "leaderboard --dir boards --add run --name again",
    ],
)
def test_a_command_reads_it(cli, command):
    done = cli(*command.split())
    assert (done.exit_code, "Error" in done.stderr) == (0, False)


def test_the_gate_pairs_an_entry_with_its_run(cli):
    [entry] = Path("boards").glob("*/template")
    assert json.loads(cli("compare", entry, "run", "--json").stdout)["verdict"] == "pass"


def test_a_study_keeps_its_answers(cli):
    summary = json.loads(cli("study", "summary", "study", "--json").stdout)
    assert (summary["finished"], [rate["n"] for rate in summary["rates"].values()]) == (1, [1, 1])


def test_suite_sweep_and_vocabulary_files_serve():
    planned = points(load_sweep("sweep.toml"), {}, load_suite("suite.toml"))
    assert sorted((p.parameters["opt_steps"], p.parameters["strength"]) for p in planned) == [
        (10, 40), (10, 80), (20, 40), (20, 80),
    ]  # fmt: skip
    values = {"vocabulary": "vocabulary.toml"}
    assert bench.run("template", "photos", suite="suite.toml", parameters=values, limit=1).complete
