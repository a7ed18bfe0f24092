"""`--engine ray`, on a real Ray of two workers that stays on loopback."""

import json
import os
import shutil
from pathlib import Path

import psutil
import pytest

import bench

ADAPTER = """
import os, signal, time
from pathlib import Path
from PIL import ImageFilter

with open("loads", "a") as loads:
    loads.write(f"{os.getppid()}\\n")

def deidentify(image):
    with open("calls", "a") as calls:
        calls.write(f"{os.getppid()}\\n")
    deadline = time.monotonic() + 100
    is_worker = os.getppid() != int(os.environ["TEST_PID"])
    while is_worker and Path("kill").exists() and time.monotonic() < deadline:
        if len(set(Path("calls").read_text().split())) > 2:  # both workers, after the command
            try:
                os.remove("kill")
            except FileNotFoundError:
                break
            Path("killed").write_text(str(os.getppid()))
            os.kill(os.getppid(), signal.SIGKILL)
        time.sleep(0.05)
    return image.filter(ImageFilter.GaussianBlur(2))
"""
RAY = {"engine": "ray", "workers": 2, "batch_size": 1}


@pytest.fixture(autouse=True)
def _no_cluster(monkeypatch):
    monkeypatch.delenv("RAY_ADDRESS", raising=False)
    monkeypatch.setenv("TEST_PID", str(os.getpid()))


def assert_equal(one, other):
    assert (one.protocol, one.counts) == (other.protocol, other.counts)
    for first, second in zip(one.samples, other.samples, strict=True):
        assert (first.file, first.status) == (second.file, second.status)
        assert first.figures == pytest.approx(second.figures, abs=1e-3)
    values = [{name: each.value for name, each in run.metrics.items()} for run in (one, other)]
    assert values[0] == pytest.approx(values[1], abs=1e-3)


def lines(name):
    return Path(name).read_text().split()


@pytest.mark.slow
def test_ray_outlives_a_killed_worker_and_either_engine_resumes_the_other(originals, tmp_path):
    photos = Path(shutil.copytree(originals, tmp_path / "photos"))
    (photos / "broken.png").write_bytes(b"no image")
    Path("mine.py").write_text(ADAPTER)
    whole = bench.run("mine.py", photos, out="whole", cache=False)
    shutil.copytree("whole", "run")
    for path in sorted(Path("run/images").iterdir())[2:]:
        path.unlink()
    for name in ("calls", "loads", "kill"):
        Path(name).write_text("")

    spread = bench.run("mine.py", photos, out="run", **RAY)
    assert_equal(spread, whole)
    assert not psutil.pid_exists(int(*lines("killed")))
    assert lines("calls").count(str(os.getpid())) == 2  # to compare with the kept outputs
    assert len(lines("calls")) == 2 + 6 + 1  # then what was missing, and the killed one again
    assert len(lines("loads")) == len(set(lines("loads"))) <= 4  # once in each process

    Path("calls").write_text("")
    assert_equal(bench.run("mine.py", photos, out="run"), whole)
    assert len(lines("calls")) == 2


def test_a_worker_refuses_another_runs_folder_at_the_same_path(photos, monkeypatch):
    bench.run("none", photos, out="theirs")

    def on_another_machine(opener, *_):
        shutil.copytree("theirs", "run", dirs_exist_ok=True)
        with opener():
            yield

    monkeypatch.setattr("bench.engines.ray_pool.map_batches", on_another_machine)
    with pytest.raises(bench.UsageError, match="can't see this run"):
        bench.run("blur", photos, out="run", **RAY)


@pytest.mark.slow
def test_fluid_and_a_folder_score_the_same_on_ray(photos):
    quick = {"opt_steps": 2, "denoise_steps": 4}
    local = bench.run("fluid-tangent", photos, parameters=quick, out="local", batch_size=1)
    spread = bench.run("fluid-tangent", photos, parameters=quick, out="ray", cache=False, **RAY)
    assert spread.metrics["sid"].value == pytest.approx(local.metrics["sid"].value, abs=0.005)
    assert spread.seconds_per_image > 0
    assert_equal(bench.score(photos, "local", cache=False, **RAY), local)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--engine", "rya"], "Did you mean ray"),
        (["--workers", 2], "--workers needs --engine ray"),
        (["--engine", "ray", "--workers", 0], "--workers must be 1 or more"),
        (["--engine", "ray", "--device", "cuda:1"], "without a number"),
        (["--engine", "ray", "--method", "k-same"], "needs the whole dataset"),
    ],
)
def test_wrong_usage_is_refused_before_ray_starts(cli, photos, flags, message):
    done = cli("run", "--method", "blur", "--data", photos, *flags)
    assert (done.exit_code, message in done.stderr, Path("runs").exists()) == (2, True, False)


@pytest.mark.slow
def test_an_audit_finds_the_same_on_ray(cli, photos, audit_weights, monkeypatch):
    monkeypatch.setenv("BENCH_WEIGHTS", str(audit_weights))
    bench.apply("photos", "release")
    shutil.copyfile("photos/b.png", "release/b.png")
    command = "audit", "photos", "release", "--json", "--no-cache"
    local, spread = cli(*command), cli(*command, "--engine", "ray", "--workers", 1)
    assert (local.exit_code, spread.exit_code) == (1, 1)
    found = [json.loads(each.stdout) for each in (local, spread)]
    assert found[0]["files"]["unchanged"] == ["b.png"]
    for key in ("verdict", "reasons", "files", "matched"):
        assert found[0][key] == found[1][key]
