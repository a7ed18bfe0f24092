import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest

import bench
from facemodels.language.ollama import server_url
from tests import tiny_models

PROSE = "A smiling woman with blond hair."
ANSWER = {"response": f" {PROSE}\n", "done": True, "done_reason": "stop"}
QUICK = {"steps": 2}


@pytest.fixture
def ollama(monkeypatch):
    """A server on loopback. It gives `answers` in turn, and then the last one for ever."""
    state = SimpleNamespace(answers=[(200, ANSWER)], requests=[], digest="abc", listed={})
    released = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            assert self.path == "/api/tags"
            model = {"name": "mistral:latest", "digest": state.digest} | state.listed
            self.reply(200, {"models": [model]})

        def do_POST(self):
            assert self.path == "/api/generate"
            state.requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            answer = state.answers.pop(0) if len(state.answers) > 1 else state.answers[0]
            if answer == "silence":
                released.wait()
            elif answer != "hang up":
                self.reply(*answer)

        def reply(self, status, body):
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("OLLAMA_HOST", f"127.0.0.1:{server.server_port}")
        yield state
        released.set()
        server.shutdown()


def test_the_templates_record_goes_to_mistral_and_its_prose_to_the_generator(ollama, photos):
    run = bench.run("template-llm", photos, parameters=QUICK, seed=5, only="detect")
    by_template = bench.run("template", photos, parameters=QUICK, only="detect")
    record = json.loads((by_template.folder / "records/a.png/combined.json").read_text())
    request = ollama.requests[0]
    assert json.dumps(record) in request["prompt"]
    assert (request["model"], request["stream"], request["think"]) == ("mistral", False, False)
    assert request["options"].items() >= {"seed": 5, "temperature": 0, "num_predict": 512}.items()
    assert (run.folder / "records/a.png/description.txt").read_text() == f"{PROSE}\n"
    assert len({path.read_bytes() for path in (run.folder / "images").iterdir()}) == 1
    assert run.complete


def test_a_tag_that_has_moved_is_another_run(ollama, photos):
    bench.run("template-llm", photos, parameters=QUICK, limit=1, out="run")
    ollama.digest = "newer"
    with pytest.raises(bench.UsageError, match="different run"):
        bench.run("template-llm", photos, parameters=QUICK, limit=1, out="run")


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        ((500, {"error": "out of memory"}), "HTTP 500: out of memory"),
        ((404, {"error": "model not found"}), "model not found"),
        ((200, b"<html>"), "is not Ollama's"),
        ((200, ANSWER | {"done": False}), "no finished response"),
        ((200, ANSWER | {"response": " "}), "description is empty"),
        ((200, ANSWER | {"response": "", "thinking": "Hm."}), "Raise -p llm_max_tokens"),
        ("silence", "silent for 1 s"),
        ("hang up", "Can't reach Ollama"),
    ],
)
def test_a_bad_answer_costs_one_image_and_a_repeat_makes_it(ollama, photos, answer, reason):
    ollama.answers.insert(0, answer)
    options = {
        "parameters": QUICK | {"llm_timeout": 1},
        "limit": 2,
        "batch_size": 1,
        "only": "detect",
    }
    run = bench.run("template-llm", photos, **options)
    assert (run.complete, run.counts.failed) == (False, 1)
    assert reason in run.samples[0].reason
    assert not (run.folder / "images/a.png").exists()
    assert bench.run("template-llm", photos, **options).complete
    assert len(ollama.requests) == 3


def test_prose_that_is_cut_short_or_foreign_is_reported_also_after_a_resume(ollama, photos, cli):
    ollama.answers[0] = (
        200,
        ANSWER | {"response": "Eine lächelnde " * 300, "done_reason": "length"},
    )
    for _ in range(2):
        done = cli("run", "--method", "template-llm", "-p", "steps=1", "--data", photos, "--json")
        assert list(json.loads(done.stdout)["warnings"].values()) == [3, 3, 3]
        for warning in ("stopped at llm_max_tokens=512", "paper's 512 tokens", "new to the gen"):
            assert warning in done.stderr
    assert len(ollama.requests) == 3


def test_a_missing_model_or_server_stops_the_run_before_it_starts(ollama, monkeypatch):
    with pytest.raises(bench.UsageError, match="ollama pull llama3"):
        bench.run("template-llm", parameters={"llm": "ollama:llama3"})
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        monkeypatch.setenv("OLLAMA_HOST", f"http://127.0.0.1:{unheard.getsockname()[1]}")
        with pytest.raises(bench.UsageError, match="ollama serve"):
            bench.run("template-llm")
    assert not Path("runs").exists()


def test_offline_keeps_records_on_this_machine(monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", "ollama.invalid")
    monkeypatch.delattr("httpx.request")
    with pytest.raises(bench.UsageError, match="must be this machine"):
        bench.run("template-llm", offline=True)


@pytest.mark.parametrize(
    "listed",
    [
        {"name": "mistral:latest", "remote_host": "https://cloud.invalid:443"},
        {"name": "mistral:7b-cloud"},
        {"name": "mistral:Cloud"},
    ],
)
def test_a_cloud_model_is_refused_offline_and_warned_of_otherwise(ollama, photos, cli, listed):
    ollama.listed = listed
    command = "run", "--method", "template-llm", "--data", photos, "--limit", 1, "-p", "steps=1"
    command += "-p", f"llm=ollama:{listed['name']}"
    done = cli(*command, "--offline")
    assert (done.exit_code, "would send each person's" in done.stderr) == (2, True)
    assert ollama.requests == []
    done = cli(*command)
    assert (done.exit_code, "sends each person's description" in done.stderr) == (0, True)


@pytest.mark.parametrize(
    ("host", "url"),
    [
        ("", "http://127.0.0.1:11434"),
        (":99", "http://127.0.0.1:99"),
        ("localhost:80", "http://localhost"),
        ("0.0.0.0", "http://127.0.0.1:11434"),
        ("http://0.0.0.0:99", "http://127.0.0.1:99"),
        ("::", "http://[::1]:11434"),
        ("[::]:99", "http://[::1]:99"),
        ("::1", "http://[::1]:11434"),
        ('"localhost"', "http://localhost:11434"),
        ("[::1]", "http://[::1]:11434"),
        ("https://localhost/ollama", "https://localhost/ollama"),
    ],
)
def test_the_host_may_lack_its_scheme_or_port(monkeypatch, host, url):
    monkeypatch.setenv("OLLAMA_HOST", host)
    assert str(server_url()) == url


def test_a_transformers_folder_is_seeded_and_its_limits_are_reported(photos, tmp_path):
    folder = tiny_models.save_language_model(tmp_path / "tiny")
    given = QUICK | {"llm": str(folder), "llm_max_tokens": 20, "llm_temperature": 1}
    runs = [
        bench.run(
            "template-llm",
            photos,
            parameters=given,
            limit=1,
            seed=seed,
            out=f"run{n}",
            only="detect",
        )
        for n, seed in enumerate((1, 1, 2))
    ]
    first, again, other = ((r.folder / "records/a.png/description.txt").read_text() for r in runs)
    assert first == again != other
    assert str(tmp_path) not in runs[0].model_dump_json()
    crowded = bench.run(
        "template-llm", photos, parameters=given | {"llm_max_tokens": 3900}, only="detect"
    )
    assert "Lower -p llm_max_tokens" in crowded.samples[0].reason


@pytest.mark.slow
def test_a_real_instruction_model_writes_prose(photos):
    given = {"llm": "HuggingFaceTB/SmolLM2-135M-Instruct", "llm_max_tokens": 60}
    run = bench.run("template-llm", photos, parameters=given, limit=1, only="detect")
    prose = (run.folder / "records/a.png/description.txt").read_text()
    assert run.complete
    assert len(prose.split()) > 3
    assert "face analyser's scores for one portrait. Gender" not in prose


@pytest.mark.slow
def test_a_real_model_that_is_too_small_for_the_task_gets_a_warning(photos):
    given = {"llm": "google/flan-t5-small", "llm_max_tokens": 60}
    run = bench.run("template-llm", photos, parameters=given, limit=1, only="detect")
    assert run.complete
    assert "the language model answered in under 4 words" in run.warnings
