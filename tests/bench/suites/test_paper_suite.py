import json
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import torch

import bench
from bench.scoring.attribute_means import read_means
from bench.suites.suite import load_suite
from facemodels.registry import MODELS
from facemodels.store import manifest

FILES = {name: f for name, f in vars(manifest).items() if isinstance(f, manifest.WeightFile)}
ROLES = ["sid", "detect", "emotion", "gender", "pose", "gaze", "hm_attr", "overall"]
FEW_STEPS = {"denoise_steps": 2, "opt_steps": 1}


@pytest.fixture
def connections(monkeypatch):
    """Every attempt is recorded, and none is made."""
    attempts = []

    def refuse(*arguments, **_):
        attempts.append(arguments)
        raise ConnectionRefusedError

    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr(socket.socket, "connect", refuse)
    return attempts


def test_before_any_work_a_run_names_all_that_is_missing(photos, cli, connections):
    command = ["run", "--suite", "paper", "--data", photos, "--offline", "--attacker", "dlib"]
    done = cli(*command, "--method", "fluid-tangent")
    assert (done.exit_code, connections, Path("runs").exists()) == (2, [], False)
    needed = [manifest.ARCFACE, manifest.SCRFD, manifest.FACENET, manifest.FACEXFORMER]
    needed += [f for name, f in FILES.items() if name.startswith(("DEEPFACE_", "DLIB_", "L2CS"))]
    assert len(needed) == 15
    for file in needed:
        assert f"{file.name} ({file.megabytes} MB) from {file.source}" in done.stderr
    assert "https://huggingface.co/google/ddpm-celebahq-256" in done.stderr
    assert "set BENCH_WEIGHTS" in done.stderr
    assert "Janus" not in done.stderr

    asked = cli(*command, "--method", "template").stderr
    assert ("Janus-Pro-1B" in asked, "ddpm" in asked, "vggface2" in asked) == (True, False, False)


def test_nothing_is_downloaded_for_a_run_that_lacks_a_package(photos, connections, monkeypatch):
    monkeypatch.setattr("facemodels.util.extras.find_spec", lambda name: name != "deepface" or None)
    with pytest.raises(bench.UsageError, match=r"(?s)deepface is missing.*w600k_r50"):
        bench.run("none", photos, suite="paper")
    assert connections == []


def test_a_mistyped_weights_folder_is_an_error(photos, monkeypatch):
    monkeypatch.setenv("BENCH_WEIGHTS", "wieghts")
    with pytest.raises(bench.UsageError, match="wieghts, which is not a folder"):
        bench.run("none", photos)


def test_verify_shows_each_files_state_size_source_and_licence(quick_weights, cli, connections):
    done = cli("models", "verify", "--json")
    held = {each["name"]: each for each in json.loads(done.stdout)}
    assert (done.exit_code, connections) == (2, [])
    assert held[manifest.DLIB_RESNET.name]["state"] == "verified"
    assert held["w600k_r50.onnx"]["state"] == "mismatched"
    assert held["arcface_weights.pth"]["state"] == "unverified"
    assert held["arcface_weights.pth"]["megabytes"] == manifest.DEEPFACE_ARCFACE.megabytes
    assert all(each["source"].startswith("https://") and each["licence"] for each in held.values())

    done = cli("models", "fetch", "dlib")
    assert (done.exit_code, connections) == (0, [])
    assert "verified, 22 MB\n    source   https://dlib.net" in done.stdout
    assert "Did you mean dlib" in cli("models", "fetch", "dlip").stderr


def test_fetch_downloads_into_the_cache_where_verify_finds_it(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("BENCH_HOME", str(tmp_path))
    fetch = "facemodels.store.download.Downloader.fetch"
    monkeypatch.setattr(fetch, lambda _, url, target: target.write_bytes(bytes(92 * 10**6)))
    assert cli("models", "verify", "l2cs").stdout.count(": missing, 92 MB") == 2
    assert f"{manifest.L2CS_PORT.name}: unverified" in cli("models", "fetch", "l2cs").stdout
    assert cli("models", "verify", "l2cs").exit_code == 0


def test_a_hub_model_comes_from_the_cache_first_and_only_if_it_is_whole(
    tmp_path, cli, monkeypatch, connections
):
    monkeypatch.setenv("BENCH_HOME", str(tmp_path))
    monkeypatch.setenv("BENCH_WEIGHTS", str(tmp_path))
    Path("Janus-Pro-1B").mkdir()  # empty, so it is no copy of the model
    name, repo = (
        "deepseek-community/Janus-Pro-1B",
        Path("hub/models--deepseek-community--Janus-Pro-1B"),
    )
    snapshot = repo / "snapshots" / ("a" * 40)
    snapshot.mkdir(parents=True)
    (repo / "refs").mkdir()
    (repo / "refs/main").write_text(snapshot.name)
    for file in ("config.json", "model-00001-of-00002.safetensors"):
        (snapshot / file).write_text("{}")
    assert f"{name}: missing" in cli("models", "verify", name).stdout
    (snapshot / "model-00002-of-00002.safetensors").write_text("{}")
    assert (cli("models", "fetch", name).exit_code, connections) == (0, [])


def test_the_docs_list_every_published_model(root):
    docs = "".join(page.read_text() for page in root.glob("docs/*.md"))
    assert [name for name, entry in MODELS.items() if entry.files and f"`{name}`" not in docs] == []
    assert [file.name for file in FILES.values() if file.name not in docs] == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("method", "parameters", "seen", "unseen"),
    [
        (
            "fluid-tangent",
            FEW_STEPS,
            ["pose", "overall", "reid.facenet"],
            ["sid", "gaze", "gender"],
        ),
        ("template", {}, ["pose", "gender", "emotion"], ["sid", "gaze", "reid.facenet"]),
    ],
)
def test_every_role_gives_a_figure(
    all_weights, photos, connections, method, parameters, seen, unseen
):
    run = bench.run(
        method, photos, suite="paper", parameters=parameters, limit=1, attackers=["facenet"],
        offline=True, allow_mismatched_weights=True,
    )  # fmt: skip
    assert (run.complete, connections) == (True, [])
    attacks = [f"reid.{n}" for n in (*run.reidentification.panel, "consensus2", "consensus3")]
    others = ["agreement.ethnicity", "agreement.age_group"]
    assert [n for n in (*ROLES, *attacks, *others) if run.metrics[n].value is None] == []
    assert 0 < read_means(run.folder)["Smiling"][0] < 1
    assert len(attacks) == 6
    assert run.metrics["sid"].value > 0
    assert [name for name in (*seen, *unseen) if run.metrics[name].seen] == seen
    trusts = {name: each.trust for name, each in run.weights.items()}
    assert (trusts["model.pt"], trusts["vgg_face_weights.pth"]) == ("mismatched", "unverified")
    assert ("ddpm-celebahq-256" if parameters else "Janus-Pro-1B") in trusts
    assert str(all_weights) not in (run.folder / "result.json").read_text()


def test_unverified_weights_are_labelled_and_their_hash_is_in_the_protocol(
    quick_weights, photos, root, cli, monkeypatch
):
    suite = (root / "bench/suites/embedded.toml").read_text()
    Path("suite.toml").write_text(
        suite.replace('emotion = "embedded-judge"', 'emotion = "deepface-emotion"')
    )
    name = manifest.DEEPFACE_EMOTION.name
    done = cli("run", "--method", "none", "--data", photos, "--suite", "suite.toml")
    assert f"Unverified weights, whose hash is not known: {name}." in done.stdout
    state = torch.load(quick_weights / name, weights_only=True)
    state["fc_3.bias"] += 1
    torch.save(state, name)
    monkeypatch.setenv("BENCH_WEIGHTS", ".")
    assert bench.run("none", photos, suite="suite.toml").protocol not in done.stdout


PEAK_MEMORY = """
import sys
import bench

parameters = {"opt_steps": 1}
options = {"limit": 1, "offline": True, "allow_mismatched_weights": True}
run = bench.run("fluid-tangent", sys.argv[1], suite="suite.toml", parameters=parameters, **options)
assert run.complete
print(next(line for line in open("/proc/self/status") if "VmHWM" in line).split()[1])
""".strip()


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's count of memory")
def test_with_checkpointing_one_image_fits_in_6_gb(all_weights, photos, root):
    """FLUID's models are the paper's, and the judges the small ones."""
    suite = (root / "bench/suites/embedded.toml").read_text().partition("identity_loss")[0]
    paper = (root / "bench/suites/paper.toml").read_text()
    Path("suite.toml").write_text(suite + paper[paper.index("identity_loss") :])
    job = [sys.executable, "-c", PEAK_MEMORY, photos]
    gigabytes = int(subprocess.check_output(job)) * 1024 / 1e9
    print(f"peak memory: {gigabytes:.2f} GB")
    assert gigabytes < 6


@pytest.mark.slow
def test_the_real_arcface_reaches_98_percent_on_lfw(real_weights, data, cli):
    done = cli(
        "validate", "--suite", "paper", "--data", data / "lfw", "--every", 5, "--offline", "--json"
    )
    if "Put what you fetch" in done.stderr:
        pytest.skip("not all of the suite's real files are on this machine")
    arcface = json.loads(done.stdout)["checks"]["identity"][0]
    assert arcface["value"] >= 0.98


@pytest.mark.slow
@pytest.mark.parametrize("method", ["fluid-noedit", "template"])
def test_the_real_prior_and_generator_draw_a_face(real_weights, photos, method):
    paper = load_suite("paper").models
    parameters = (
        {"generator": paper.generator}
        if method == "template"
        else {"prior": paper.prior, "frame": "whole"}
    )
    try:
        run = bench.run(method, photos, parameters=parameters, limit=1, offline=True)
    except bench.UsageError as error:
        if "Put what you fetch" not in str(error):
            raise
        pytest.skip("its folder is not on this machine")
    assert run.metrics["detect"].value == 1
