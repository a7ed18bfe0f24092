"""A program written against commit b04521b keeps working."""

import json
import socketserver
import threading
from importlib import import_module
from pathlib import Path

import httpx
import pytest

import bench
from tests.release import calls, surface

RELEASED = json.loads(calls.RELEASED.read_text())


@pytest.fixture
def _files(tmp_path, dlib_weights):
    calls.lay_out(tmp_path)


def test_every_released_name_argument_and_field_is_there():
    assert sorted(set(RELEASED["python"]) - set(surface.python_facts())) == []


def test_every_released_command_and_flag_is_there():
    assert sorted(set(RELEASED["flags"]) - set(surface.command_facts())) == []


def test_the_calls_use_every_released_argument_and_flag():
    given = {f"bench.{name}": own | calls.OPTIONS for name, own in calls.FUNCTIONS.items()}
    given |= {f"metrics.{name}": arguments for name, arguments in calls.METRICS.items()}
    used = {f"{name} takes {argument}" for name, each in given.items() for argument in each}
    for words in map(str.split, [*calls.COMMANDS, *calls.REFUSED, calls.SERVE]):
        command = " ".join(words[: 2 if words[0] in ("models", "study") else 1])
        used |= {f"bench {command} takes {word}" for word in words}
    wanted = {fact for fact in RELEASED["python"] + RELEASED["flags"] if " takes " in fact}
    assert sorted(wanted - used) == []


@pytest.mark.parametrize("name", calls.METRICS)
def test_a_metric_gives_the_released_answer(name):
    today = calls.call_metric(name)
    assert list(surface.differences(RELEASED["metrics"][name], today, values=True)) == []


@pytest.mark.usefixtures("_files")
@pytest.mark.parametrize("name", calls.FUNCTIONS)
def test_a_function_takes_every_released_argument(name):
    run = getattr(bench, name)(**calls.FUNCTIONS[name], **calls.OPTIONS)
    assert isinstance(run, bench.Run)
    assert (run.complete, run.folder.name, run.seed, run.suite.name) == (True, "o", 7, "mine")
    assert (run.method.name, run.groups.column, run.dataset.identities) == ("blur", "half", 1)
    assert [sample.file for sample in run.counted] == ["synthetic-1a.jpg", "synthetic-1b.jpg"]
    assert run.samples[0].figures["distance.dlib"] == pytest.approx(0.6493, abs=1e-3)
    with pytest.raises(bench.UsageError):
        getattr(bench, name)(**calls.FUNCTIONS[name], limit=0)


@pytest.mark.usefixtures("_files")
@pytest.mark.parametrize("command", calls.COMMANDS, ids=lambda command: command[:32])
def test_a_command_ends_as_it_did_and_prints_the_released_keys(cli, command):
    done, released = cli(*command.split()), RELEASED["commands"][command]
    assert (done.exit_code, bool(done.stdout)) == (released["status"], True), done.output
    if released["json"]:
        today = json.loads(done.stdout)
        if command.startswith("audit"):
            # The release took blurred faces for matches, so its keys are sought on visible ones.
            visible = cli(*command.replace("run/images", "photos").split())
            today["files"]["recognisable"] = json.loads(visible.stdout)["files"]["recognisable"]
        assert list(surface.differences(released["json"], today)) == []


@pytest.mark.usefixtures("_files")
@pytest.mark.parametrize("command", calls.REFUSED)
def test_a_flag_that_can_not_be_served_is_refused_for_its_own_reason(cli, command):
    done = cli(*command.split())
    assert (done.exit_code, "Usage:" in done.stderr) == (2, False), done.output
    assert calls.REFUSED[command] in done.stderr


@pytest.mark.usefixtures("_files")
def test_the_stored_study_is_served(cli, monkeypatch):
    serve, images = socketserver.BaseServer.serve_forever, sorted(Path("study/images").iterdir())
    served = []

    def briefly(server):
        threading.Thread(target=serve, args=[server, 0.01], daemon=True).start()
        with httpx.Client(base_url=server.url, trust_env=False) as client:
            served.extend(client.get(f"images/{path.name}").content for path in images)
        server.shutdown()

    monkeypatch.setattr(socketserver.BaseServer, "serve_forever", briefly)
    assert cli(*calls.SERVE.split()).stdout.startswith("http://127.0.0.1:")
    assert served == [path.read_bytes() for path in images]


@pytest.mark.usefixtures("_files")
def test_a_package_offers_a_method_in_the_released_group(tmp_path, monkeypatch):
    (info := Path("kit-1.dist-info")).mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: kit\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[deidbench.methods]\nsoften = mine:deidentify\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    run = bench.run("soften", "photos", limit=1)
    assert (run.complete, run.method.name, run.counts.unchanged) == (True, "soften", 0)


@pytest.mark.filterwarnings("ignore:.*found in sys.modules")
@pytest.mark.parametrize("name", RELEASED["recipes"])
def test_a_recipe_takes_its_released_command_line(name):
    if words := RELEASED["recipes"][name]:
        assert "1" in map(str, vars(surface.parse_recipe(name, words)).values())
    else:  # it has no flags, and running it would rewrite files of the checkout
        assert callable(import_module(f"recipes.{name}").main)
