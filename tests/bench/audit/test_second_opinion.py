"""What the audit finds when the search of `bench apply` does not."""

import csv
from collections import defaultdict

import numpy as np
import pytest
from PIL import Image

import bench
from bench.audit import examination, matching
from facemodels.imaging.faces import Face
from facemodels.imaging.images import load_image
from facemodels.search.search import FaceSearch
from facemodels.video.reading import Clip
from tests.clips import save_clip


def crowds(data, folder, chosen=slice(None)):
    """Their labelled faces, by file."""
    labelled, sizes = defaultdict(list), {}
    with (data / "wider/boxes.csv").open() as table:
        for row in csv.DictReader(table):
            sizes[row["file"]] = int(row["width"]), int(row["height"])
            sides = (float(row[side]) for side in ("left", "top", "right", "bottom"))
            labelled[row["file"]].append(Face(tuple(sides)))
    folder.mkdir()
    files = chosen if isinstance(chosen, list) else list(sizes)[chosen]
    for file in files:
        image = load_image(data / "wider/squashed" / file).resize(sizes[file])
        image.save(folder / file, quality=92)
    return {file: labelled[file] for file in files}


def attention(audit_of, photos, release, labelled):
    """For each labelled face of 20 px or more that is under 90% masked: whether it is listed."""
    bench.apply(photos, release)
    files, listed = audit_of(photos, release)["files"], []
    for file, faces in labelled.items():
        output = load_image(release / file)
        places = [*files["recognisable"].get(file, []), *files["doubtful"].get(file, [])]
        for face in faces:
            if min(np.subtract(face.box[2:], face.box[:2])) >= 20:
                black = np.asarray(output.crop(face.region(0, output.size))).max(axis=2) < 14
                if black.mean() < 0.9:
                    listed.append(any(face.overlap(Face(each["box"])) >= 0.25 for each in places))
    return listed


def test_a_face_that_lies_in_a_crowd_is_listed(audit_of, data, tmp_path):
    labelled = crowds(data, tmp_path / "in", ["0_Parade_marchingband_1_1004.jpg"])
    assert any(attention(audit_of, tmp_path / "in", tmp_path / "out", labelled))


@pytest.mark.slow
def test_half_of_the_faces_left_in_crowds_are_listed(audit_of, data, tmp_path):
    labelled = crowds(data, tmp_path / "in")
    assert np.mean(attention(audit_of, tmp_path / "in", tmp_path / "out", labelled)) >= 0.5


def test_a_face_that_the_first_search_misses_fails(audit, photos, outputs, monkeypatch):
    monkeypatch.setattr(FaceSearch, "survey", lambda *_: ([], []))
    monkeypatch.setattr(matching.Matcher, "matches", lambda *_: ([], 0))
    load_image(photos / "b.png").save(outputs / "b.jpg", quality=90)
    (outputs / "b.png").unlink()
    found = audit("--allow-faceless", attacker=None)
    assert (found["verdict"], list(found["files"]["recognisable"])) == ("fail", ["b.png"])


@pytest.mark.parametrize("turn", [0, 100, 225])
def test_a_face_that_no_track_holds_is_found(audit_of, data, photos, tmp_path, monkeypatch, turn):
    """One is there for a single frame, and one stays still for three."""
    monkeypatch.setattr(examination, "reference_tracks", lambda *_, **__: [])
    room = next(Clip(data / "clips/one-by-one.mp4").frames()).resized((256, 144))
    frames = [room.copy() for _ in range(7)]
    for name, shown, corner in (("a", frames[1:2], (20, 30)), ("b", frames[3:6], (170, 70))):
        for frame in shown:
            frame.paste(load_image(photos / f"{name}.png").rotate(turn).resize((56, 56)), corner)
    for side in ("in", "out"):
        (tmp_path / side).mkdir()
        save_clip(tmp_path / side / "a.mp4", frames)
    found = audit_of(tmp_path / "in", tmp_path / "out", attacker=None)["files"]
    spans = [(each["start_s"], each["end_s"]) for each in found["recognisable"]["a.mp4"]]
    assert (spans, found["unchanged"]) == ([(0.1, 0.1), (0.3, 0.5)], ["a.mp4"])


def test_a_group_of_clear_faces_raises_no_alarm(audit_of, originals, tmp_path):
    group = Image.new("RGB", (512, 256))
    for number, path in enumerate(sorted(originals.iterdir())):
        group.paste(load_image(path).resize((128, 128)), (number % 4 * 128, number // 4 * 128))
    (tmp_path / "in").mkdir()
    group.save(tmp_path / "in/group.jpg")
    bench.apply(tmp_path / "in", tmp_path / "out")
    assert audit_of(tmp_path / "in", tmp_path / "out")["verdict"] == "pass"
