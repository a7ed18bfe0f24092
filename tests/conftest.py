import gc
import os
import shutil
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import httpx
import pytest
from filelock import FileLock
from hypothesis import settings
from typer.testing import CliRunner

import bench
from bench.cli import app
from facemodels.loader import ModelLoader
from facemodels.store import download, manifest
from facemodels.util.paths import cache_home, own_weights

ROOT = Path(__file__).parent.parent
USERS_HOME, USERS_WEIGHTS = cache_home().resolve(), (own := own_weights()) and own.resolve()

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


def pytest_configure():
    # Some tests import ONNX Runtime before our code can tell it not to call its makers.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"


def pytest_collection():
    if "PYTEST_XDIST_WORKER" in os.environ:
        gc.disable()  # imports make many objects and little garbage


def pytest_collection_modifyitems(items):
    """The tests of the whole product are the longest. At the end, one worker would await them."""
    items.sort(key=lambda item: item.path.parent not in (ROOT / "tests", ROOT / "tests/release"))


def pytest_collection_finish():
    gc.freeze()  # or each collection of garbage walks all that PyTorch and its kin have imported
    gc.enable()


@pytest.fixture(scope="session")
def shared_folder(tmp_path_factory):
    """The same for all workers of one test run."""
    own = tmp_path_factory.getbasetemp()
    folder = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "shared"
    folder.mkdir(exist_ok=True)
    return folder


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory, shared_folder):
    home = tmp_path_factory.mktemp("bench-home")
    (home / "observations.sqlite").symlink_to(shared_folder / "observations.sqlite")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BENCH_HOME", str(home))
        patch.delenv("BENCH_WEIGHTS", raising=False)
        yield


@pytest.fixture(scope="session", autouse=True)
def _download_from_loopback_only():
    """A command that lacks a model tries to fetch it. It finds no network, and doesn't pause."""
    stream = download._stream

    def from_loopback(url, *more):
        if httpx.URL(url).host != "127.0.0.1":
            raise httpx.ConnectError("tests have no network")
        stream(url, *more)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(download, "_stream", from_loopback)
        patch.setattr(download, "SECONDS_BEFORE_ATTEMPT", (0, 0, 0))
        yield


@pytest.fixture(autouse=True)
def _work_in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def remembering():
    """It imports PyTorch, which would delay the process that starts the workers."""
    return import_module("tests.remembering")


@pytest.fixture(scope="session", autouse=True)
def _do_the_same_work_once(request, remembering, shared_folder):
    """Most tests use the same photos. Models are shared, so patch a class and never an instance."""
    with pytest.MonkeyPatch.context() as patch:
        if not any(each.get_closest_marker("speed") for each in request.session.items):
            remembering.share_small_models(patch)
            remembering.encode_each_output_once(patch)
            remembering.hash_each_file_once(patch)
            remembering.derive_each_key_once(patch)
            remembering.build_the_command_once(patch)
            remembering.detect_in_each_picture_once(patch, shared_folder)
            remembering.learn_each_lesson_once(patch)
            remembering.read_each_face_once(patch)
            patch.setattr(os, "fsync", os.fstat)  # no test cuts the power, so none awaits the disk
        yield


@pytest.fixture(autouse=True)
def _draw_each_chart_once(request, remembering, monkeypatch, shared_folder):
    if not request.node.get_closest_marker("speed"):
        remembering.draw_each_chart_once(monkeypatch, shared_folder)


@pytest.fixture(autouse=True)
def _search_each_view_once(request, remembering, monkeypatch, shared_folder):
    tests_the_search = request.path.is_relative_to(ROOT / "tests/facemodels")
    if not (tests_the_search or request.node.get_closest_marker("speed")):
        remembering.search_each_view_once(monkeypatch, shared_folder)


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


@pytest.fixture(scope="session")
def three_photos(originals, tmp_path_factory):
    """a.png, b.png and c.png. Tests must not change them."""
    (folder := tmp_path_factory.mktemp("three") / "photos").mkdir()
    for name, source in zip("abc", sorted(originals.iterdir()), strict=False):
        shutil.copyfile(source, folder / f"{name}.png")
    return folder


@pytest.fixture
def photos(three_photos, tmp_path):
    """The same, in a folder of the test's own."""
    return Path(shutil.copytree(three_photos, tmp_path / "photos"))


@pytest.fixture(scope="session")
def runs(data, shared_folder, _own_cache):
    """Finished runs on 12 portraits, by name. Tests must not change them."""
    folder, hq = shared_folder / "finished", data / "celeba-hq"
    methods = {
        "none": ("none", {}),
        "blur": ("blur", {}),
        "weak": ("blur", {"sigma": 0.01}),
        "near": ("blur", {"sigma": 0.011}),
    }
    with FileLock(shared_folder / "finished.lock"):
        for name, (method, values) in methods.items():
            if not (folder / name / "result.json").exists():
                bench.run(method, hq, parameters=values, limit=12, out=folder / name)
    return {name: folder / name for name in methods}


@pytest.fixture(scope="session")
def people(data, tmp_path_factory):
    """30 people of LFW, with two photos each."""
    folder = tmp_path_factory.mktemp("people") / "lfw"
    several = [each for each in sorted((data / "lfw/lfw").iterdir()) if len([*each.iterdir()]) > 1]
    for person in several[:30]:
        (folder / person.name).mkdir(parents=True)
        for photo in sorted(person.iterdir())[:2]:
            shutil.copyfile(photo, folder / person.name / photo.name)
    return folder


def program(*names):
    found = next(filter(None, map(shutil.which, names)), None)
    if found is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{names[0]} is not on PATH")
    return found


@pytest.fixture(scope="session")
def actionlint():
    return shutil.which("actionlint") or pytest.skip("actionlint is not on PATH")


@pytest.fixture(scope="session")
def browser():
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = program("chromium", "chromium-browser", "google-chrome")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync disable-dev-shm-usage no-proxy-server"
    flags += " no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    for flag in flags.split():
        options.add_argument(f"--{flag}")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    with webdriver.Chrome(options, webdriver.ChromeService(program("chromedriver"))) as driver:
        yield driver


@pytest.fixture
def phone(browser):
    size = {"width": 360, "height": 740, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
    yield browser
    browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})


@pytest.fixture(scope="session")
def loader():
    return ModelLoader()


@pytest.fixture(scope="session")
def cli():
    def invoke(*arguments):
        return CliRunner().invoke(app, [str(each) for each in arguments], catch_exceptions=False)

    return invoke


@pytest.fixture(scope="session")
def _dlib_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dlib")
    [package] = find_spec("face_recognition_models").submodule_search_locations
    for file in (manifest.DLIB_RESNET, manifest.DLIB_LANDMARKS):
        (folder / file.name).symlink_to(Path(package) / "models" / file.name)
    return folder


@pytest.fixture
def dlib_weights(_dlib_files, monkeypatch):
    """BENCH_WEIGHTS holds dlib's real weights, and nothing else. It costs no time."""
    monkeypatch.setenv("BENCH_WEIGHTS", str(_dlib_files))
    return _dlib_files


@pytest.fixture(scope="session")
def yunet_folder(data):
    """For BENCH_WEIGHTS: it lies beside the face data."""
    folder = data.parent / "weights"
    if not (folder / manifest.YUNET.name).is_file():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"no YuNet in {folder}")
    return folder


@pytest.fixture
def yunet_weights(yunet_folder, monkeypatch):
    monkeypatch.setenv("BENCH_WEIGHTS", str(yunet_folder))
    return yunet_folder


@pytest.fixture(scope="session")
def _quick_stand_ins(tmp_path_factory, _dlib_files):
    from tests import stand_ins

    folder = tmp_path_factory.mktemp("stand-ins")
    shutil.copytree(_dlib_files, folder, symlinks=True, dirs_exist_ok=True)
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


@pytest.fixture(scope="session")
def audit_weights(_dlib_files, yunet_folder, tmp_path_factory):
    """For BENCH_WEIGHTS: YuNet and dlib."""
    folder = tmp_path_factory.mktemp("audit-weights")
    shutil.copy(yunet_folder / manifest.YUNET.name, folder)
    for file in (manifest.DLIB_RESNET, manifest.DLIB_LANDMARKS):
        (folder / file.name).symlink_to(_dlib_files / file.name)
    return folder
