"""The weight store, against a server on loopback."""

import bz2
import hashlib
import io
import threading
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from facemodels.errors import ModelError
from facemodels.store.lookup import Store
from facemodels.store.manifest import WeightFile

GOOD, OTHER = bytes(range(256)) * 4000, b"other weights"
PAGE = b"\n<!DOCTYPE html><html>Sign in</html>"


class Publisher(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        reply = self.server.replies[min(len(self.server.requests), len(self.server.replies)) - 1]
        if isinstance(reply, int):
            self.send_error(reply)
            return
        body = reply if isinstance(reply, bytes) else GOOD
        self.send_response(302 if reply == "moved" else 200)
        self.send_header("Location", "/elsewhere")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: len(body) // 2])
        time.sleep(0.3 * (reply == "slow"))
        if reply != "cut":
            self.wfile.write(body[len(body) // 2 :])

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Publisher) as server:
        server.requests, server.replies = [], [GOOD]
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def file(server):
    Path("own").mkdir()
    url = f"http://127.0.0.1:{server.server_port}/w.pt"
    return WeightFile("w.pt", 1, "MIT", (url,), hashlib.sha256(GOOD).hexdigest(), folder="ckpts")


def get(*choice, offline=False, allow=False):
    return Store(Path("own"), Path("cache"), offline, allow).get(choice)


def cached():
    return [path.name for path in Path("cache").rglob("*") if path.suffix != ".lock"]


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.mark.parametrize("replies", [[GOOD], ["cut", 503, GOOD], ["moved", GOOD]])
def test_a_file_is_fetched_through_passing_trouble_and_only_once(server, file, replies):
    server.replies = replies
    found = get(file)
    assert (found.path.read_bytes(), found.sha256, found.trust) == (GOOD, file.sha256, "verified")
    assert get(file) == get(file, offline=True) == found
    assert len(server.requests) == len(replies)


@pytest.mark.parametrize(
    ("reply", "pinned", "requests", "message"),
    [
        ("cut", True, 3, "the transfer broke off"),
        ("cut", False, 3, "the transfer broke off"),
        (OTHER, True, 1, "the server sent other bytes"),
        (PAGE, True, 1, "a web page"),
        (PAGE, False, 1, "a web page"),
        (b"", False, 1, "or nothing"),
        (b"Service unavailable", False, 1, "only 19 bytes"),
        (404, True, 1, "HTTP 404"),
        (500, True, 3, "HTTP 500"),
    ],
)
def test_a_bad_download_is_named_and_leaves_nothing(server, file, reply, pinned, requests, message):
    server.replies = [reply]
    with pytest.raises(ModelError, match=rf"w.pt \(1 MB\) from {file.urls[0]}: .*{message}"):
        get(file if pinned else replace(file, sha256=None), allow=True)
    assert (cached(), len(server.requests)) == ([], requests)


def test_a_second_source_and_then_a_second_file_are_tried(server, file):
    server.replies = [404, 404, 404, GOOD]
    first, second = replace(file, name="first.pt"), replace(file, urls=file.urls * 3)
    assert get(first, second).name == "w.pt"


def test_a_server_that_is_down_is_named(server, file):
    server.shutdown()
    server.server_close()
    with pytest.raises(ModelError, match="can't be reached"):
        get(file)


def test_an_unusable_proxy_is_named(server, file, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", f"gopher://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("all_proxy", f"gopher://127.0.0.1:{server.server_port}")
    with pytest.raises(ModelError, match="check your proxy settings"):
        get(file)


def test_offline_asks_no_server(server, file):
    with pytest.raises(ModelError, match=file.urls[0]):
        get(file, offline=True)
    assert server.requests == []


def test_runs_that_start_at_once_share_one_download(server, file):
    server.replies = ["slow"]
    with ThreadPoolExecutor(4) as pool:
        contents = list(pool.map(lambda _: get(file).path.read_bytes(), range(4)))
    assert (contents, len(server.requests)) == ([GOOD] * 4, 1)


def test_what_a_killed_run_left_is_not_taken_for_the_file(server, file):
    Path("cache/.w.pt.partial").mkdir(parents=True)
    Path("cache/.w.pt.partial/w.pt").write_bytes(GOOD[:100])
    assert get(replace(file, sha256=None)).path.read_bytes() == GOOD
    assert sorted(cached()) == ["w.pt", "w.pt.sha256"]


@pytest.mark.parametrize("pinned", [True, False])
def test_a_damaged_cached_file_is_fetched_again(server, file, pinned):
    file = file if pinned else replace(file, sha256=None)
    get(file).path.write_bytes(OTHER)
    with pytest.raises(ModelError, match="the cached copy is damaged"):
        get(file, offline=True, allow=True)
    found = get(file)
    assert (found.path.read_bytes(), found.trust) == (GOOD, "verified" if pinned else "unverified")


@pytest.mark.parametrize("place", ["own/w.pt", "own/ckpts/w.pt"])
def test_the_users_file_comes_first_and_a_wrong_one_needs_their_consent(server, file, place):
    get(file)
    Path(place).parent.mkdir(exist_ok=True)
    Path(place).write_bytes(OTHER)
    with pytest.raises(ModelError, match="--allow-mismatched-weights"):
        get(file)
    found = get(file, allow=True)
    assert (found.path, found.trust) == (Path(place), "mismatched")
    assert found.sha256 == hashlib.sha256(OTHER).hexdigest()


@pytest.mark.parametrize(
    ("archive", "pack"),
    [("w.zip", lambda content: zipped({"inner/w.pt": content})), ("w.pt.bz2", bz2.compress)],
)
def test_archives_are_unpacked_and_the_users_never_passes_for_a_download(
    server, file, archive, pack
):
    file, own = replace(file, archive=archive), Path("own") / archive
    own.write_bytes(pack(GOOD)[:200])
    with pytest.raises(ModelError, match=f"{archive} is damaged"):
        get(file)
    own.write_bytes(pack(OTHER))
    assert get(file, allow=True).path.read_bytes() == OTHER
    assert list(Path("own").iterdir()) == [own]
    own.unlink()
    server.replies = [pack(OTHER), pack(GOOD)]
    with pytest.raises(ModelError, match="other bytes"):
        get(file, allow=True)
    assert get(file).path.read_bytes() == GOOD


def test_one_archive_serves_its_two_files(server, file):
    server.replies = [zipped({"w.pt": GOOD, "v.pt": GOOD})]
    names = [get(replace(file, name=name, archive="w.zip")).path.name for name in ("w.pt", "v.pt")]
    assert (names, len(server.requests)) == (["w.pt", "v.pt"], 1)
