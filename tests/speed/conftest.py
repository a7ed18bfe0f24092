"""`make speed`. Nothing asserts a time."""

import os
import shutil
from functools import cache
from itertools import count

import pytest
from PIL import ImageFilter

from facemodels.imaging.images import load_image
from tests.speed import commands


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "benchmark" in item.fixturenames:
            item.add_marker(pytest.mark.speed)


@pytest.fixture
def timed(benchmark):
    def measure(work, rounds=1, setup=None):
        return benchmark.pedantic(work, setup=setup, rounds=rounds)

    return measure


@pytest.fixture(scope="session")
def release(root, tmp_path_factory):
    """The files of the last release."""
    folder = tmp_path_factory.mktemp("release")
    if not commands.checked_out(commands.RELEASE, root, folder):
        pytest.skip(f"this checkout lacks commit {commands.RELEASE}")
    return folder


@pytest.fixture
def version(request, root):
    """The source that commands run: today's, unless the test is parametrised with the release."""
    old = getattr(request, "param", None) == commands.RELEASE
    return request.getfixturevalue("release") if old else root


@pytest.fixture(scope="session")
def _compile(data, tmp_path_factory):
    """An installed package has its bytecode, so no timed command should have to make it."""

    @cache
    def run_once(source):
        photos = "--data", data / "lfw-1000", "--limit", 24  # enough for the attacks that learn
        flags = "--attack", "all", "--no-cache", "--out", tmp_path_factory.mktemp("compiling")
        done = commands.python(source, commands.BENCH, "run", "--method", "blur", *photos, *flags)
        assert done.status == 0, done.stderr

    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
        if "PYTHONPYCACHEPREFIX" not in os.environ:
            patch.setenv("PYTHONPYCACHEPREFIX", str(tmp_path_factory.mktemp("bytecode")))
        yield run_once


@pytest.fixture
def timed_command(request, benchmark, timed, version, _compile, capsys):
    """Times a whole `bench` command, and prints its processor time and its memory."""
    _compile(version)

    def measure(*arguments, rounds=1, setup=None, code=commands.BENCH):
        done = timed(lambda: commands.python(version, code, *arguments), rounds, setup)
        benchmark.extra_info.update(cpu_s=done.cpu_s, peak_mib=done.peak_mib)
        with capsys.disabled():
            print(f"\n{request.node.name}: {done.cpu_s:.1f} s of CPU, {done.peak_mib} MiB")
        assert done.status in (0, 1), done.stderr
        return done

    return measure


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    """Each call starts an empty cache and an empty folder of runs."""
    numbers = count()

    def start():
        monkeypatch.setenv("BENCH_HOME", str(tmp_path / f"home-{next(numbers)}"))
        shutil.rmtree("runs", ignore_errors=True)

    return start


@pytest.fixture(scope="session")
def make_pairs(tmp_path_factory):
    """Folders of originals and of softened copies, in which the detectors still find a face."""

    def make(paths, size=None, blurs=(2,)):
        root = tmp_path_factory.mktemp("pairs")
        folders = [root / name for name in ("originals", *(f"blur-{each}" for each in blurs))]
        for path in paths:
            image = load_image(path).resize(size) if size else load_image(path)
            for folder, radius in zip(folders, (0, *blurs), strict=True):
                folder.mkdir(exist_ok=True)
                image.filter(ImageFilter.GaussianBlur(radius)).save(folder / f"{path.stem}.png")
        return folders

    return make


@pytest.fixture(scope="session")
def portraits(data):
    return sorted((data / "celeba-hq/images").iterdir())
