"""`bench score PHOTOS RUN` scores a run again: the same method, on the same photos."""

import json
import shutil
from pathlib import Path

import pytest

import bench
from facemodels.imaging.images import load_image

ADAPTER = """
from PIL import ImageFilter

class Method:
    name, seen = "tuned", ["embedded-recogniser"]

    def __init__(self, radius=2):
        self.radius = radius

    def deidentify(self, images):
        return [image.filter(ImageFilter.GaussianBlur(self.radius)) for image in images]
"""


def test_it_keeps_the_runs_name_parameters_seed_and_seen_models(photos):
    Path("mine.py").write_text(ADAPTER)
    first = bench.run("mine.py:Method", photos, parameters={"radius": 3}, seed=7, out="first")
    for outputs in ("first", "first/images"):
        again = bench.score(photos, outputs)
        assert (again.method, again.seed, again.metrics) == (first.method, 7, first.metrics)
    assert (again.method.label, again.metrics["sid"].seen) == ("tuned radius=3", True)
    named = bench.score(photos, "first", name="other", seen="dlib").method
    assert (named.name, named.seen) == ("other", ["embedded-recogniser", "dlib"])


def test_a_plain_folder_declares_what_it_has_seen(cli, photos):
    done = cli("score", photos, photos, "--seen", "embedded-recogniser", "--json")
    result = json.loads(done.stdout)
    assert (result["metrics"]["sid"]["seen"], result["metrics"]["pose"]["seen"]) == (True, False)
    assert "--seen embedded-recogniser" in result["command"]
    with pytest.raises(bench.UsageError, match="embedded-recogniser"):
        bench.score(photos, photos, seen=["embedded-recognizer"])


@pytest.mark.parametrize("limit", [None, 2])
def test_other_photos_under_the_same_names_are_refused(photos, originals, limit):
    run = bench.run("blur", photos)
    shutil.copyfile(sorted(originals.iterdir())[-1], photos / "b.png")
    with pytest.raises(bench.UsageError, match=r"other photos with the same names: b\.png\."):
        bench.score(photos, run.folder, limit=limit)


def test_a_part_of_the_photos_in_another_format_is_accepted(photos):
    run = bench.run("blur", photos)
    again = bench.score({"b": load_image(photos / "b.png")}, run.folder)
    alone, among = again.samples[0].figures, run.samples[1].figures
    assert "sid" in alone
    assert alone == pytest.approx({name: among[name] for name in alone}, abs=0.02)


def test_a_run_of_the_first_release_is_checked_too(root, originals):
    shutil.copytree(root / "tests/stored/format-1", "stored")
    assert bench.score("stored/photos", "stored/run", limit=1).method.name == "template"
    shutil.copyfile(next(originals.iterdir()), "stored/photos/synthetic-1.png")
    with pytest.raises(bench.UsageError, match="other photos"):
        bench.score("stored/photos", "stored/run", limit=1)


def test_an_edited_output_is_named_and_an_unfinished_run_refused(photos):
    bench.run("blur", photos, out="run")
    shutil.copyfile(photos / "a.png", "run/images/a.png")
    assert bench.score(photos, "run").warnings == {
        "the output was changed after the run that made it": 1
    }
    Path("run/result.json").unlink()
    with pytest.raises(bench.UsageError, match="unfinished"):
        bench.score(photos, "run")
