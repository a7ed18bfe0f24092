import json
import shutil

import pytest

import bench
from facemodels.store import manifest


@pytest.fixture(scope="session")
def _audit_weights(_dlib_files, yunet_folder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("audit-weights")
    shutil.copy(yunet_folder / manifest.YUNET.name, folder)
    for file in (manifest.DLIB_RESNET, manifest.DLIB_LANDMARKS):
        (folder / file.name).symlink_to(_dlib_files / file.name)
    return folder


@pytest.fixture
def outputs(photos, tmp_path):
    return shutil.copytree(bench.run("mask", photos).folder / "images", tmp_path / "outputs")


@pytest.fixture
def audit_of(cli, _audit_weights, monkeypatch):
    """With YuNet and dlib."""
    monkeypatch.setenv("BENCH_WEIGHTS", str(_audit_weights))

    def run(originals, outputs, *flags, attacker="dlib"):
        attackers = ["--attacker", attacker] if attacker else []
        done = cli("audit", originals, outputs, "--json", *attackers, *flags)
        found = json.loads(done.stdout)
        assert done.exit_code == (found["verdict"] != "pass")
        return found

    return run


@pytest.fixture
def audit(audit_of, photos, outputs):
    return lambda *flags, **options: audit_of(photos, outputs, *flags, **options)
