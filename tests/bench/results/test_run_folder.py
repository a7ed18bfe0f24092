import itertools
import shutil
import sqlite3
import stat
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

import bench
from facemodels.detectors import Mtcnn
from methods.baselines import EachPhoto


def test_an_interrupted_run_resumes_without_redoing_an_image(photos, monkeypatch):
    whole, made, deidentify = bench.run("blur", photos, out="whole"), [], EachPhoto.deidentify

    def interrupted_once(self, batch, progress):
        made.append(batch)
        if len(made) == 3:
            raise KeyboardInterrupt
        return deidentify(self, batch, progress)

    monkeypatch.setattr(EachPhoto, "deidentify", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        bench.run("blur", photos, out="run", batch_size=1)
    assert not Path("run/result.json").exists()
    assert bench.run("blur", photos, out="run").metrics == whole.metrics
    assert [len(batch) for batch in made] == [1, 1, 1, 1]


def test_a_resumed_runs_time_is_that_of_all_its_attempts(photos, monkeypatch):
    clock = itertools.count(step=60)
    monkeypatch.setattr(
        "bench.making.output_sources.time", SimpleNamespace(perf_counter=lambda: next(clock))
    )
    assert bench.run("blur", photos, out="run").seconds_per_image == 60 / 3
    Path("run/images/a.png").unlink()
    Path("run/result.json").unlink()
    assert bench.run("blur", photos, out="run").seconds_per_image == 120 / 4


def test_a_damaged_value_in_the_cache_is_made_anew(photos, tmp_path, monkeypatch):
    monkeypatch.setenv("BENCH_HOME", str(tmp_path / "home"))
    first = bench.run("blur", photos)
    with closing(sqlite3.connect("home/observations.sqlite")) as database, database:
        for key, value in database.execute("SELECT * FROM observations").fetchall():
            damaged = value[:-1] + bytes([value[-1] ^ 64])
            database.execute("REPLACE INTO observations VALUES (?, ?)", [key, damaged])
    assert bench.run("blur", photos).metrics == first.metrics


def test_a_repeated_run_keeps_its_time(photos):
    first, second = bench.run("blur", photos), bench.run("blur", photos)
    assert (second.folder, second.seconds_per_image) == (first.folder, first.seconds_per_image)


@pytest.mark.parametrize(
    ("change", "named"),
    [({"parameters": {"sigma": 0.2}}, "method"), ({"seed": 1}, "seed"), ({"limit": 2}, "images")],
)
def test_a_different_run_is_never_overwritten(photos, change, named):
    bench.run("blur", photos, out="run")
    before = Path("run/result.json").read_bytes()
    with pytest.raises(bench.UsageError, match=f"different run .*{named}"):
        bench.run("blur", photos, out="run", **change)
    assert Path("run/result.json").read_bytes() == before


def test_a_file_replaced_under_the_same_name_is_noticed(photos):
    shutil.copytree(photos, "outputs")
    assert bench.score(photos, "outputs", only="sid").metrics["sid"].value == 0
    shutil.copyfile(photos / "b.png", "outputs/a.png")
    assert bench.score(photos, "outputs", only="sid").samples[0].figures["sid"] > 0.4


def test_inputs_are_never_overwritten_and_outputs_never_read_back(photos):
    with pytest.raises(bench.UsageError, match="not empty"):
        bench.run("mask", photos, out=photos)
    bench.run("mask", photos, out=photos / "masked")
    assert bench.run("blur", photos, out=photos / "blurred").counts.total == 3


def test_a_folder_of_outputs_inside_the_originals_is_no_original(photos, cli):
    shutil.copytree(photos, photos / "out")
    run = bench.score(photos, photos / "out")
    assert (run.complete, run.counts.total) == (True, 3)
    assert cli("report", run.folder).exit_code == 0


def test_a_file_name_is_no_formula_in_the_rows(photos):
    (photos / "a.png").rename(photos / "=1+1.png")
    rows = (bench.run("none", photos).folder / "samples.csv").read_text().splitlines()
    assert rows[1].startswith("./=1+1.png,scored")


def test_observations_are_reused_and_kept_private(photos, tmp_path, monkeypatch):
    monkeypatch.setenv("BENCH_HOME", str(tmp_path / "home"))
    bench.run("blur", photos, cache=False, limit=1)
    assert not (tmp_path / "home").exists()
    first = bench.run("blur", photos)
    assert stat.S_IMODE((tmp_path / "home/observations.sqlite").stat().st_mode) == 0o600
    monkeypatch.delattr(Mtcnn, "_find")
    assert bench.run("blur", photos, out="again").metrics == first.metrics


def test_a_damaged_cache_is_rebuilt(photos, tmp_path, monkeypatch):
    monkeypatch.setenv("BENCH_HOME", str(tmp_path))
    Path("observations.sqlite").write_bytes(b"not a database" * 99)
    assert bench.run("none", photos, only="sid").complete
    bench.run("none", photos, only="sid")
    assert Path("observations.sqlite").read_bytes().startswith(b"SQLite")
