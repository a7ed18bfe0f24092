"""A repeated command returns its finished run, and any change has it scored again."""

import json
import shutil
from pathlib import Path

import pytest
from PIL import Image, ImageFilter

import bench
from bench.execution import runner


@pytest.fixture
def scorings(monkeypatch):
    seen, scored = [], runner.scored
    monkeypatch.setattr(runner, "scored", lambda *given: seen.append(1) or scored(*given))
    return seen


def blur(photos, **options):
    return bench.run("blur", photos, **{"out": "run", "parameters": {"sigma": 0.02}} | options)


def test_the_same_command_gives_the_same_run_without_scoring(photos, scorings):
    (photos / "a.png").rename(photos / "=é, 'a'.png")
    first, again = blur(photos), blur(photos)
    assert len(scorings) == 1
    assert again.model_dump() == first.model_dump()
    assert (again.folder, again.samples) == (first.folder, first.samples)
    assert json.loads(json.dumps(again.samples[0].figures)) == first.samples[0].figures


def raise_sid(folder):
    result = json.loads((folder / "result.json").read_text())
    result["metrics"]["sid"]["value"] = 1.0
    (folder / "result.json").write_text(json.dumps(result))


@pytest.mark.parametrize(
    "damage",
    [
        raise_sid,
        lambda folder: (folder / "samples.csv").write_text(""),
        lambda folder: (folder / "means.csv").unlink(),
        lambda folder: (folder / "images/a.png").unlink(),
        lambda folder: shutil.copy(folder / "images/b.png", folder / "images/a.png"),
    ],
)
def test_a_changed_folder_is_made_whole_again(photos, scorings, damage):
    first = blur(photos)
    damage(first.folder)
    assert blur(photos).metrics == first.metrics
    assert len(scorings) == 2


def test_other_options_and_labels_are_scored(photos, scorings):
    Path("labels.csv").write_text("file,kind\na.png,x\nb.png,x\nc.png,y\n")
    grouped = {"labels": "labels.csv", "group_by": "kind"}
    assert blur(photos).groups is None
    before = blur(photos, **grouped).groups
    Path("labels.csv").write_text("file,kind\na.png,x\nb.png,y\nc.png,y\n")
    assert blur(photos, **grouped).groups != before
    assert blur(photos).groups is None
    blur(photos, cache=False)
    assert len(scorings) == 5


def test_a_changed_output_or_photo_gives_a_new_result(photos):
    made = Path(shutil.copytree(photos, "made"))
    sids = [bench.score(photos, made).metrics["sid"].value]
    for folder in (made, photos):
        Image.open(folder / "a.png").filter(ImageFilter.GaussianBlur(4)).save(folder / "a.png")
        sids.append(bench.score(photos, made).metrics["sid"].value)
    assert sids[1] > 0.001 > max(sids[0], sids[2])


def test_plugins_and_failures_are_tried_again(photos, scorings):
    answer = [1.0]

    def outside(source, output):
        return answer[0]

    assert blur(photos, metrics=outside).metrics["outside"].value == 1
    answer[0] = 2.0
    assert blur(photos, metrics=outside).metrics["outside"].value == 2
    (photos / "c.png").write_bytes(b"no picture")
    assert not any(blur(photos, out="other").complete for _ in range(2))
    assert len(scorings) == 4
