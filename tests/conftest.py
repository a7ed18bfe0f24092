import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings
from typer.testing import CliRunner

from bench.cli import app
from facemodels.catalogue import Catalogue
from facemodels.places import cache_home, own_weights

ROOT = Path(__file__).parent.parent
USERS_HOME, USERS_WEIGHTS = cache_home().resolve(), (own := own_weights()) and own.resolve()

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BENCH_HOME", str(tmp_path_factory.mktemp("bench-home")))
        patch.delenv("BENCH_WEIGHTS", raising=False)
        yield


@pytest.fixture(autouse=True)
def _work_in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def data():
    folder = ROOT / os.environ.get("BENCH_TEST_DATA", "../shared/data")
    if not (folder / "celeba-hq").is_dir():
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop(f"no face data in {folder}: set BENCH_TEST_DATA")
    return folder.resolve()


@pytest.fixture(scope="session")
def originals(data):
    """Eight portraits at 256 px."""
    return data / "published-outputs/original"


@pytest.fixture
def photos(originals, tmp_path):
    """A folder of the test's own, with a.png, b.png and c.png."""
    folder = tmp_path / "photos"
    folder.mkdir()
    for name, source in zip("abc", sorted(originals.iterdir()), strict=False):
        shutil.copyfile(source, folder / f"{name}.png")
    return folder


@pytest.fixture(scope="session")
def catalogue():
    return Catalogue()


@pytest.fixture
def cli():
    def invoke(*arguments):
        return CliRunner().invoke(app, [str(each) for each in arguments], catch_exceptions=False)

    return invoke


@pytest.fixture(scope="session")
def _quick_stand_ins(tmp_path_factory):
    from tests import stand_ins

    folder = tmp_path_factory.mktemp("stand-ins")
    stand_ins.save_quick(folder)
    yield folder
    shutil.rmtree(folder)  # pytest would keep gigabytes from each of its last runs


@pytest.fixture(scope="session")
def _all_stand_ins(_quick_stand_ins):
    from tests import stand_ins

    stand_ins.save_large(_quick_stand_ins)
    return _quick_stand_ins


@pytest.fixture
def quick_weights(_quick_stand_ins, monkeypatch):
    """BENCH_WEIGHTS holds dlib's real weights, and stand-ins for the other small files."""
    monkeypatch.setenv("BENCH_WEIGHTS", str(_quick_stand_ins))
    return _quick_stand_ins


@pytest.fixture
def all_weights(_all_stand_ins, quick_weights):
    return quick_weights


@pytest.fixture
def real_weights(monkeypatch, tmp_path):
    """What the user has fetched or put in BENCH_WEIGHTS. A test skips if its files aren't there."""
    home = tmp_path / "home"
    home.mkdir()
    for name in ("weights", "hub"):
        if (USERS_HOME / name).is_dir():
            (home / name).symlink_to(USERS_HOME / name)
    monkeypatch.setenv("BENCH_HOME", str(home))
    monkeypatch.setenv("BENCH_WEIGHTS", str(USERS_WEIGHTS or ""))
