import json
import shutil

import pytest

import bench


@pytest.fixture(scope="session")
def _masked(three_photos, tmp_path_factory):
    out = tmp_path_factory.mktemp("masked")
    return bench.run("mask", three_photos, only="detect", out=out).folder / "images"


@pytest.fixture
def outputs(_masked, tmp_path):
    return shutil.copytree(_masked, tmp_path / "outputs")


@pytest.fixture
def audit_of(cli, audit_weights, monkeypatch):
    """With YuNet and dlib."""
    monkeypatch.setenv("BENCH_WEIGHTS", str(audit_weights))

    def run(originals, outputs, *flags, attacker="dlib"):
        """With no attacker, only the suite's own weak ones take part."""
        attackers = [] if attacker == "dlib" else ["--attacker", attacker or "embedded-recogniser"]
        done = cli("audit", originals, outputs, "--json", *attackers, *flags)
        found = json.loads(done.stdout)
        assert done.exit_code == (found["verdict"] != "pass")
        return found

    return run


@pytest.fixture
def audit(audit_of, photos, outputs):
    return lambda *flags, **options: audit_of(photos, outputs, *flags, **options)
