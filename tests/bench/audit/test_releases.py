"""From `bench apply` to `bench audit`: names, defaults and the boxes file."""

import json
import re
import shlex
import shutil
import time

import pytest
from PIL import Image
from skimage.data import coffee

import bench
from bench.audit import examination
from bench.engines import local_pool
from bench.util import resources
from facemodels.imaging.images import load_image
from tests.clips import save_clip


def boxes_file(folder, *boxes):
    (path := folder / "boxes.json").write_text(json.dumps({"format_version": 2, "boxes": boxes}))
    return path


def test_the_readmes_two_lines_pass_as_written(cli, root, photos, audit_weights, monkeypatch):
    monkeypatch.setenv("BENCH_WEIGHTS", str(audit_weights))
    event = photos.rename(photos.with_name("event"))
    save_clip(event / "talk.mp4", [load_image(event / "a.png").resize((128, 128))] * 3)
    readme = (root / "README.md").read_text("utf-8")
    lines = [re.search(f"^bench ({each} event/.*)", readme, re.M)[1] for each in ("apply", "audit")]
    done = [cli(*shlex.split(line, comments=True)) for line in lines]
    assert [each.exit_code for each in done] == [0, 0], done[-1].output
    assert "dlib matched 0 of 4 faces" in done[-1].stdout
    assert "Passed" in event.with_name("audit.html").read_text("utf-8")


def test_without_dlibs_weights_it_says_where_to_get_them(cli, photos, outputs, yunet_weights):
    done = cli("audit", photos, outputs, "--offline")
    assert (done.exit_code, "Verdict: inconclusive" in done.stdout) == (1, True)
    assert re.search("dlib.net/files/.*BENCH_WEIGHTS", done.stdout)


def test_what_apply_wrote_is_paired(audit_of, photos, tmp_path):
    (event := tmp_path / "event").mkdir()
    first, second = (load_image(photos / name).resize((128, 128)) for name in ("a.png", "b.png"))
    first.save(event / "IMG.jpg"), second.save(event / "IMG.png")
    first.save(event / "GX.THM", "JPEG"), save_clip(event / "GX.MP4", [first] * 2)
    save_clip(event / "old.wmv", [second] * 2, codec="wmv2")
    (event / "IMG.cr2").write_bytes(b"raw")
    bench.apply(event, release := tmp_path / "release")
    found = audit_of(event, release)
    names = {name: name for name in ("IMG.jpg", "IMG.png", "GX.THM", "GX.MP4")}
    assert (found["verdict"], found["outputs"]) == ("pass", names | {"old.wmv": "old.wmv.mp4"})
    assert "IMG.cr2" in found["notes"][0]

    (release / "IMG.png").unlink(), (release / "old.wmv.mp4").unlink(), (event / "GX.MP4").unlink()
    found = audit_of(event, release)
    assert (found["verdict"], found["files"]["no_source"]) == ("inconclusive", ["GX.MP4"])
    assert sorted(found["files"]["missing"]) == ["IMG.png", "old.wmv"]


def test_a_video_under_any_name_is_missed_or_has_no_original(audit, photos, outputs):
    clip = save_clip(photos / "a.mp4", [Image.new("RGB", (64, 64))] * 2)
    shutil.copy(clip, outputs / "old.dat")
    clip.rename(photos / "low.LRV")
    files = audit()["files"]
    assert (files["missing"], files["no_source"]) == (["low.LRV"], ["old.dat"])


def test_a_box_is_read_as_apply_reads_it(audit, cli, photos, outputs, tmp_path):
    box = {"action": "add", "box": [0, 200, 45, 250]}
    found = audit("--boxes", boxes_file(tmp_path, box | {"file": ".\\b.png"}))
    assert list(found["files"]["recognisable"]) == ["b.png"]
    done = cli("audit", photos, outputs, "--boxes", boxes_file(tmp_path, box | {"file": "bb.png"}))
    assert (done.exit_code, "bb.png" in done.stderr) == (2, True)


@pytest.mark.parametrize("suffix", ["png", "mp4"])
def test_an_answer_is_about_one_face(audit_of, photos, tmp_path, suffix):
    """A child is held in front of an adult, within the adult's box."""
    both = load_image(photos / "a.png").resize((384, 384))
    both.paste(load_image(photos / "b.png").resize((80, 80)), (215, 255))
    for side in ("in", "out"):
        (path := tmp_path / side / f"a.{suffix}").parent.mkdir()
        both.save(path) if suffix == "png" else save_clip(path, [both] * 2)

    def failing(action):
        box = {"file": path.name, "action": action, "box": [85, 70, 305, 350]}
        boxes = boxes_file(tmp_path, box)
        found = audit_of(tmp_path / "in", tmp_path / "out", "--boxes", boxes, attacker=None)
        return sorted(each["box"][0] > 200 for each in found["files"]["recognisable"][path.name])

    assert failing("show") == failing("spare") == [True]
    assert failing("accept") == [False, True]


def test_a_marks_first_and_last_frames_pass(audit_of, photos, tmp_path):
    (event := tmp_path / "event").mkdir()
    scene = Image.fromarray(coffee()).resize((192, 96))
    scene.paste(load_image(photos / "a.png").resize((80, 80)))
    save_clip(event / "a.mp4", [scene] * 6)
    mark = {"file": "a.mp4", "action": "add", "box": [120, 30, 160, 70]}
    boxes = boxes_file(tmp_path, mark | {"start_s": 0.2, "end_s": 0.4})
    bench.apply(event, release := tmp_path / "release", boxes=boxes)
    assert audit_of(event, release, "--boxes", boxes)["verdict"] == "pass"
    longer = boxes_file(tmp_path, mark | {"start_s": 0.2, "end_s": 0.5})
    [face] = audit_of(event, release, "--boxes", longer)["files"]["recognisable"]["a.mp4"]
    assert (face["start_s"], face["end_s"]) == (0.5, 0.5)


def test_another_process_finds_the_same(audit, photos, outputs, monkeypatch, caplog):
    shutil.copy(photos / "b.png", outputs)
    (outputs / "c.png").write_bytes((outputs / "c.png").read_bytes() + b"left over")
    alone = audit()

    def leave_it_to_the_worker(board, awaited, take=local_pool._Board.take_unless_finished):
        deadline = time.monotonic() + 200
        while awaited and awaited not in board.results and time.monotonic() < deadline:
            assert "worker" not in caplog.text
            time.sleep(0.05)
        return take(board, awaited)

    monkeypatch.setattr(examination, "PHOTOS_AT_ONCE", 1)
    monkeypatch.setattr(resources, "cores", lambda: 2)
    monkeypatch.setattr(resources, "free_memory_gb", lambda: 8)
    monkeypatch.setattr(local_pool, "WORKER_START_S", 1e-6)
    monkeypatch.setattr(local_pool._Board, "take_unless_finished", leave_it_to_the_worker)
    shared = audit()
    assert "dlib" in shared["files"]["recognisable"]["b.png"][0]["matched_by"]
    assert (shared["files"], shared["faces"]) == (alone["files"], alone["faces"])
