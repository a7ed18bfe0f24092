"""Install the package away from the checkout, beside this environment's dependencies."""

import json
import os
import subprocess
import sys
import sysconfig
import venv

import pytest

NO_NETWORK = """
import sys

def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        raise SystemExit(f"the network was used: {arguments}")

sys.addaudithook(refuse)
"""
PIP = [sys.executable, "-m", "pip", "--quiet"]
OFFLINE = ["--no-deps", "--no-index", "--no-build-isolation"]


def install(requirement, folder):
    """Returns the folder of the new environment's commands."""
    venv.create(folder, symlinks=True)
    subprocess.run([*PIP, "--python", folder, "install", *OFFLINE, requirement], check=True)
    [packages] = folder.glob("lib/*/site-packages")
    # A path named in a .pth file has its own .pth files ignored, so the checkout stays unseen.
    (packages / "dependencies.pth").write_text(
        f"{sysconfig.get_path('purelib')}\nimport no_network"
    )
    (packages / "no_network.py").write_text(NO_NETWORK)
    return folder / "bin"


@pytest.mark.parametrize("source", ["checkout", "git URL"])
def test_the_main_job_runs_from_a_wheel_with_no_network(root, tmp_path, source):
    if source == "git URL" and not (root / ".git").exists():
        pytest.skip("not a git checkout")
    origin = root if source == "checkout" else f"git+{root.as_uri()}"
    subprocess.run([*PIP, "wheel", *OFFLINE, "--wheel-dir", "dist", origin], check=True)
    [wheel] = (tmp_path / "dist").glob("deidbench-*.whl")
    commands = install(wheel, tmp_path / "env")
    environment = os.environ | {"BENCH_HOME": str(tmp_path / "home"), "PYTHONPATH": ""}

    where = [commands / "python", "-c", "import bench; print(bench.__file__)"]
    assert subprocess.check_output(where, env=environment, text=True).startswith(str(tmp_path))
    job = [commands / "bench", "run", "--method", "fluid-tangent", "-p", "opt_steps=2", "--json"]
    result = json.loads(subprocess.check_output(job, env=environment))
    assert result["counts"]["scored"] == result["counts"]["total"] == 6
    assert result["metrics"]["sid"]["value"] > 0
