"""Every documented command runs once, on the stored files."""

import json
import shutil
import socketserver
import threading
from pathlib import Path

import httpx
import pytest

import bench
from tests.release.stored_files import STORED

MODELS = "--suite suite.toml --device cpu --offline --allow-mismatched-weights"
FEW = f"{MODELS} --limit 2 --seed 7"
GROUPS = "--attacker dlib --labels photos/labels.csv --group-by half"
RUN = f"{FEW} {GROUPS} --batch-size 1 --engine local --keep-going --json"
SHORT_FLUID = "-p opt_steps=1 -p denoise_steps=2 --parameter inversion_steps=2"
WORDS = "--vocabulary format-1/vocabulary.toml"

COMMANDS = [
    f"run --method mine.py -p radius=9 --parameter grey=1 --data photos --timeout 60 {RUN} --out o",
    f"score photos run --name theirs --new-layout --out o {RUN}",
    f"sweep --method blur --grid sigma=0.1 -p margin=0.1 --data photos --timeout 60 {RUN} --out o",
    "sweep sweep.toml --parameter margin=0.1 --data photos --limit 2",
    "list",
    "list blur --suite suite.toml",
    f"audit photos run/images --max-reid 1 --allow-faceless --batch-size 1 {FEW} {GROUPS} --json",
    "audit photos run/images --new-layout --limit 1 --no-cache",
    f"check-method mine.py -p radius=0 --parameter grey=0 --data photos {FEW} --batch-size 1"
    " --timeout 60 --no-cache --json",
    "compare baseline run --gate sid --tolerance 0.1 --at-most reid.dlib=1 --at-least sid=0.1"
    " --config gate.toml --summary summary.md --json",
    "baseline run kept",
    "leaderboard --add run --name blur --replace --dir new",
    "report run --out page.html --data photos --faces 1",
    "report run --no-images",
    f"trajectories --data photos --out o {SHORT_FLUID} {FEW} --no-cache",
    "contrast run run --json",
    f"calibrate --data sets/celeba --out fit.json --limit 12 {WORDS} {MODELS}",
    f"describe photos/synthetic-1a.jpg {WORDS} {MODELS} --json",
    "prompts format-1/run --device cpu --offline --json",
    f"prompts {WORDS}",
    f"validate --data sets --only emotion --every 2 --attacker dlib {MODELS} --no-cache --json"
    " --gaze-labels photos/labels.csv --training-images photos",
    "models fetch --suite embedded --attacker dlib --json",
    "models verify --suite embedded --attacker dlib --json",
    "models verify dlib",
    "study create o run --mode match --per-method 1 --controls 1 --choices 2 --seed 1"
    " --data photos",
    "study summary study --json",
]

ADAPTER = """
from PIL import ImageFilter

def deidentify(image, radius=8, grey=0):
    return (image.convert("L") if grey else image).filter(ImageFilter.GaussianBlur(radius))
"""
SWEEP = 'format_version = 1\ntitle = "Blur"\nmethod = "blur"\ngrid = { sigma = [0.1] }'


@pytest.fixture(autouse=True)
def _files(tmp_path, dlib_weights):
    """The files that the commands name. The labels are made up."""
    folder = tmp_path
    shutil.copytree(STORED / "release-1", folder, dirs_exist_ok=True)
    shutil.copytree(STORED / "format-1", folder / "format-1")
    (folder / "mine.py").write_text(ADAPTER)
    (folder / "sweep.toml").write_text(SWEEP)
    names = sorted(path.name for path in folder.glob("photos/*.jpg"))
    for dataset in ("fer2013", "celeba/img_align_celeba"):
        without = shutil.ignore_patterns("*.csv")
        shutil.copytree(folder / "photos", folder / "sets" / dataset, ignore=without)
    emotions = ["file,emotion", *(f"{name},happy" for name in names)]
    (folder / "sets/fer2013/labels.csv").write_text("\n".join(emotions))
    stored = json.loads((folder / "run/result.json").read_text())
    attributes = [name[4:] for name in stored["metrics"] if name.startswith("jsd.")]
    rows = [name + (" 1" if i % 2 else " -1") * len(attributes) for i, name in enumerate(names)]
    table = [str(len(names)), " ".join(attributes), *rows]
    (folder / "sets/celeba/list_attr_celeba.txt").write_text("\n".join(table))


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command[:32])
def test_a_command_does_its_work(cli, command):
    done = cli(*command.split())
    may_find_fault = command.startswith(("audit", "check-method", "validate"))
    assert done.exit_code in ((0, 1) if may_find_fault else (0,)), done.output
    assert json.loads(done.stdout) if "--json" in command else done.stdout


def test_the_stored_study_is_served(cli, monkeypatch):
    serve, images = socketserver.BaseServer.serve_forever, sorted(Path("study/images").iterdir())
    served = []

    def briefly(server):
        threading.Thread(target=serve, args=[server, 0.01], daemon=True).start()
        with httpx.Client(base_url=server.url, trust_env=False) as client:
            served.extend(client.get(f"images/{path.name}").content for path in images)
        server.shutdown()

    monkeypatch.setattr(socketserver.BaseServer, "serve_forever", briefly)
    assert cli("study", "serve", "study", "--port", 0).stdout.startswith("http://127.0.0.1:")
    assert served == [path.read_bytes() for path in images]


def test_a_package_offers_a_method_in_the_documented_group(tmp_path, monkeypatch):
    (info := Path("kit-1.dist-info")).mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: kit\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[deidbench.methods]\nsoften = mine:deidentify\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    run = bench.run("soften", "photos", limit=1)
    assert (run.complete, run.method.name, run.counts.unchanged) == (True, "soften", 0)
