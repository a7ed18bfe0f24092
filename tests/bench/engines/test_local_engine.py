"""A run on several cores, with real workers."""

import shutil
import threading
import time
from pathlib import Path

import psutil
import pytest
from PIL import Image, ImageFilter

import bench
from bench.engines import local_pool
from bench.util import resources
from facemodels.imaging.images import hash_pixels, load_image


@pytest.fixture
def folder(originals, tmp_path):
    """Six portraits, and after the first four a broken file and a picture without a face."""
    (photos := tmp_path / "photos").mkdir()
    for name, source in zip("abcdgh", sorted(originals.iterdir()), strict=False):
        shutil.copyfile(source, photos / f"{name}.png")
    (photos / "e.png").write_bytes(b"no image")
    Image.new("RGB", (64, 64), "grey").save(photos / "f.png")
    return photos


@pytest.fixture
def two_cores(monkeypatch):
    """Call it, and one worker starts as early as it may. It gives the batches that it took."""
    taken, take = [], local_pool._Board.take
    take_own = local_pool._Board.take_unless_finished

    def after_the_worker(board, awaited):
        deadline = time.monotonic() + 200
        while not taken and has_feeder() and time.monotonic() < deadline:
            time.sleep(0.05)
        return take_own(board, awaited)

    def start(on_taking=lambda: None):
        def noting(board):
            if (number := take(board)) is not None:
                on_taking()
                taken.append(number)
            return number

        monkeypatch.setattr(resources, "cores", lambda: 2)
        monkeypatch.setattr(resources, "free_memory_gb", lambda: 8)
        monkeypatch.setattr(local_pool, "WORKER_START_S", 1e-6)
        monkeypatch.setattr(local_pool._Board, "take", noting)
        monkeypatch.setattr(local_pool._Board, "take_unless_finished", after_the_worker)
        return taken

    return start


def workers():
    return [each for each in psutil.Process().children() if local_pool.START in each.cmdline()]


def has_feeder():
    return any("_feed" in each.name for each in threading.enumerate())


def assert_same(shared, alone):
    assert (shared.protocol, shared.counts) == (alone.protocol, alone.counts)
    for one, other in zip(shared.samples, alone.samples, strict=True):
        assert one.model_dump(exclude={"figures"}) == other.model_dump(exclude={"figures"})
        assert one.figures == pytest.approx(other.figures, abs=1e-3)


def test_a_worker_gives_the_rows_of_one_process_with_a_plug_ins_too(folder, two_cores, caplog):
    Path("red.py").write_text("def red(source, output):\n    return output.getpixel((9, 9))[0]\n")
    options = {"batch_size": 1, "metrics": "red.py:red", "limit": 6}
    alone = bench.run("pixelate", folder, out="alone", **options)
    taken = two_cores()
    assert_same(bench.run("pixelate", folder, out="shared", cache=False, **options), alone)
    assert alone.metrics["red"].n == 4
    assert taken
    assert "worker" not in caplog.text
    assert not workers()


def test_a_method_of_ones_own_sees_each_photo_once_and_in_this_process(folder, two_cores, caplog):
    calls, refused = [], hash_pixels(load_image(folder / "c.png"))

    def soften(image):
        calls.append(hash_pixels(image))
        if calls[-1] == refused:
            raise ValueError("not this one")
        return image.filter(ImageFilter.GaussianBlur(3))

    alone, expected = bench.run(soften, folder, out="alone", batch_size=1, only="sid"), calls.copy()
    calls.clear()
    taken = two_cores()
    shared = bench.run(soften, folder, out="shared", batch_size=1, only="sid")
    assert_same(shared, alone)
    assert shared.samples[2].reason == "ValueError: not this one"
    assert calls == expected
    assert taken
    assert "worker" not in caplog.text


def test_the_photos_of_attack_data_are_shared_too(people, two_cores, caplog):
    for name, folders in {"own": slice(2), "others": slice(2, 8)}.items():
        for folder in sorted(people.iterdir())[folders]:
            shutil.copytree(folder, Path(name, folder.name))
    taken = two_cores()  # the run's own photos are one batch, so no worker gets any
    run = bench.run("mask", "own", attack_data="others", only="privacy", batch_size=4)
    assert run.ladder.attack_data == 12
    assert taken
    assert "worker" not in caplog.text


def test_a_worker_that_was_started_ahead_ends_with_a_command_that_is_refused(folder, two_cores):
    two_cores()
    with pytest.raises(bench.UsageError, match="not empty"):
        bench.run("blur", folder, out=folder)
    assert not workers()


def test_apply_writes_the_same_files_with_a_worker(folder, two_cores, yunet_weights, caplog):
    def contents(release):
        return {path.name: path.read_bytes() for path in Path(release).iterdir()}

    alone = bench.apply(folder, "alone")
    taken = two_cores()
    assert bench.apply(folder, "shared").files == alone.files
    assert contents("shared") == contents("alone")
    assert taken
    assert "worker" not in caplog.text


def test_a_killed_worker_costs_no_image(folder, two_cores, caplog):
    bench.run("blur", folder, out="made", batch_size=1, only="sid")
    alone = bench.score(folder, "made", out="alone", batch_size=1, only="sid")
    two_cores(on_taking=lambda: workers()[0].kill())
    assert_same(bench.score(folder, "made", out="shared", batch_size=1, only="sid"), alone)
    assert "A worker stopped (its process ended)" in caplog.text


@pytest.mark.parametrize(
    ("threads", "files", "expected"),
    [
        ("", {"cpu.max": "max 100000"}, 16),
        ("", {"cpu.max": "250000 100000"}, 3),
        ("", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 16),
        ("", {"cpu/cpu.cfs_quota_us": "400000", "cpu/cpu.cfs_period_us": "100000"}, 4),
        ("2", {}, 2),
    ],
)
def test_a_container_or_a_scheduler_limits_the_cores(monkeypatch, threads, files, expected):
    Path("cpu").mkdir()
    for name, text in files.items():
        Path(name).write_text(text)
    monkeypatch.setattr(resources, "CGROUP", Path.cwd())
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(16), raising=False)
    monkeypatch.setenv("OMP_NUM_THREADS", threads)
    assert resources.cores() == expected
