"""Files from the Hugging Face hub, against a mirror on loopback."""

import hashlib
import os
import subprocess
import sys
import threading
from argparse import Namespace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import torch

from facemodels.errors import ModelError
from facemodels.published.checkpoints import load_network
from facemodels.store import manifest
from facemodels.store.lookup import Store, Weights

GOOD = bytes(range(256)) * 100_000  # more than two of the client's chunks
COMMIT = "1" * 40
SHA256 = hashlib.sha256(GOOD).hexdigest()
FETCH = f"""
import sys
from pathlib import Path
from facemodels.errors import ModelError
from facemodels.store.lookup import Store
from facemodels.store.manifest import HubFile, WeightFile

for path in sys.argv[1:]:
    hub = HubFile("owner/net", path, "{COMMIT}")
    file = WeightFile(Path(path).name, 26, "MIT", hub=hub, sha256="{SHA256}")
    try:
        print(Store(None, Path("cache"), False, False).get((file,)).trust)
    except ModelError as error:
        print(error)
"""


class Mirror(BaseHTTPRequestHandler):
    """It cuts each transfer that starts at the beginning."""

    def do_HEAD(self):
        name = self.path.removeprefix(f"/owner/net/resolve/{COMMIT}/")
        if (body := {"ckpts/good.pt": GOOD, "other.pt": GOOD[::-1]}.get(name)) is None:
            self.send_error(404)
            return None
        start = int(self.headers.get("Range", "bytes=0-")[6:].partition("-")[0])
        self.send_response(206 if start else 200)
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("ETag", hashlib.sha256(body).hexdigest())
        self.send_header("Content-Length", str(len(body) - start))
        if start:
            self.send_header("Content-Range", f"bytes {start}-{len(body) - 1}/{len(body)}")
        self.end_headers()
        return body[start:] if start else body[: len(body) // 2]

    def do_GET(self):
        if body := self.do_HEAD():
            self.server.ranges.append(self.headers.get("Range"))
            self.wfile.write(body)

    def log_message(self, *_):
        pass


def test_a_mirror_serves_the_pinned_commit_and_a_broken_transfer_is_resumed(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Mirror) as server:
        server.ranges = []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        mirror = {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "no_proxy": "127.0.0.1"}
        mirror |= {"HF_HOME": str(tmp_path), "HF_HUB_OFFLINE": "0", "HF_TOKEN": ""}
        names = ["ckpts/good.pt", "ckpts/good.pt", "other.pt", "absent.pt"]
        done = subprocess.run(  # the hub's client reads the variables when it is imported
            [sys.executable, "-c", FETCH, *names],
            env=os.environ | mirror,
            capture_output=True,
            text=True,
        )
        server.shutdown()
    assert done.returncode == 0, done.stderr
    first, again, other, absent = done.stdout.splitlines()
    assert (first, again) == ("verified", "verified")
    assert "the server sent other bytes" in other
    assert absent.endswith("HTTP 404")
    assert [bool(each) for each in server.ranges] == [False, True] * 2
    assert [path.name for path in Path("cache").rglob("*.pt")] == ["good.pt"]


def test_no_file_of_the_hub_is_fetched_by_its_url():
    files = [each for each in vars(manifest).values() if isinstance(each, manifest.WeightFile)]
    assert not [url for file in files for url in file.urls if "huggingface.co" in url]


@pytest.mark.parametrize("place", ["net.pt", "net/model.pt", "owner/net/model.pt"])
def test_the_users_copy_of_a_repository_is_found(place):
    (path := Path("own", place)).parent.mkdir(parents=True)
    path.write_bytes(b"weights")
    hub = manifest.HubFile("owner/net", "model.pt", COMMIT)
    file = manifest.WeightFile("net.pt", 1, "MIT", hub=hub)
    assert Store(Path("own"), Path("cache"), True, False).get((file,)).path == path


@pytest.mark.parametrize(("trust", "damaged"), [("verified", False), ("unverified", True)])
def test_the_publishers_own_checkpoint_is_never_called_damaged(trust, damaged):
    torch.save({"arguments": Namespace()}, "w.pt")
    weights = Weights("w.pt", Path("w.pt"), "", trust)
    with pytest.raises(ModelError) as refusal:
        load_network(torch.nn.Identity, weights, torch.device("cpu"))
    assert ("damaged" in str(refusal.value)) == damaged
    assert ("the publisher's file" in str(refusal.value)) != damaged
