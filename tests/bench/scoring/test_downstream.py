import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import bench
from bench.data.class_labels import class_labels
from bench.data.datasets import load_dataset
from bench.data.labels import read_attributes

KEY = "downstream.light"


def tinted(image, is_warm):
    tint = Image.new("RGB", image.size, "red" if is_warm else "blue")
    return Image.blend(image.convert("RGB"), tint, 0.3)


@pytest.fixture(scope="module")
def labelled(people, tmp_path_factory):
    """`photos` of 16 people in warm or cold light, and `swapped` with the other light."""
    folder, rows = tmp_path_factory.mktemp("downstream"), ["file,identity,light,whim"]
    whims = np.random.default_rng(1).permutation(16) % 2
    for side in ("photos", "swapped"):
        (folder / side).mkdir()
    for number, person in enumerate(sorted(people.iterdir())[:16]):
        photo, is_warm = Image.open(min(person.iterdir())), number % 2
        tinted(photo, is_warm).save(folder / f"photos/{number}.png")
        tinted(photo, not is_warm).save(folder / f"swapped/{number}.png")
        rows.append(f"{number}.png,{number},{'warm' if is_warm else 'cold'},{whims[number]}")
    (folder / "photos/labels.csv").write_text("\n".join(rows))
    return folder


def scored(photos, outputs, column="light", **options):
    return bench.score(photos, outputs, downstream=column, only="downstream", **options)


def test_it_learns_from_the_outputs_and_is_tested_on_the_sources(cli, labelled):
    options = ("--downstream", "light", "--limit", 8, "--out", "run")
    done = cli("score", labelled / "photos", labelled / "swapped", *options)
    result = bench.Result.model_validate_json(Path("run/result.json").read_text())
    assert result.metrics[KEY].value < 0.2 < 0.8 < result.metrics[f"clean_{KEY}"].value
    assert KEY in done.stdout
    assert "most common one gives 0.500" in done.stdout
    assert "downstream" not in Path("run/samples.csv").read_text()
    alone = scored(labelled / "photos", labelled / "swapped", limit=8)
    assert alone.metrics == {key: result.metrics[key] for key in (KEY, f"clean_{KEY}")}


def test_a_missing_output_is_an_error_and_leaves_the_sources_figure_alone(labelled):
    shutil.copytree(labelled / "photos", "outputs")
    whole = scored(labelled / "photos", "outputs").metrics
    assert whole[KEY].value == whole[f"clean_{KEY}"].value
    for number in range(4):
        Path(f"outputs/{number}.png").unlink()
    run = scored(labelled / "photos", "outputs")
    assert (run.metrics[KEY].n, run.downstream["light"].failed) == (16, 4)
    assert run.metrics[KEY].value <= 0.75 < whole[KEY].value
    assert run.metrics[f"clean_{KEY}"] == whole[f"clean_{KEY}"]


@pytest.mark.parametrize("has_identities", [True, False])
def test_a_label_that_only_the_person_tells_is_not_learnt(labelled, has_identities):
    Path("twice").mkdir()
    rows = ["file,identity,label" if has_identities else "file,note,label"]
    for line in (labelled / "photos/labels.csv").read_text().splitlines()[1:]:
        file, person, _, whim = line.split(",")
        for copy in "ab":
            shutil.copy(labelled / "photos" / file, f"twice/{copy}{file}")
            rows.append(f"{copy}{file},{person},{whim}")
    Path("labels.csv").write_text("\n".join(rows))
    run = bench.run("none", "twice", labels="labels.csv", downstream="label", only="downstream")
    assert run.metrics["downstream.label"].value < 0.7


def test_celebas_own_list_gives_its_attributes(data):
    dataset = load_dataset(data / "celeba", None, 20)
    found, official = class_labels("smiling", dataset, None), read_attributes(data / "celeba")
    assert found == {i.file: "1" if official[i.path.stem][31] else "-1" for i in dataset.items}


@pytest.mark.parametrize(
    ("column", "cells", "message"),
    [
        ("aeg", "1 2 2", "Did you mean age"),
        ("identity", "1 2 2", "tests on other people"),
        ("age", "31 42 57", "merge the values into bands"),
        ("age", "1 1.0 NA", "the same age"),
        ("age", "NA n/a ?", "none of the images"),
    ],
)
def test_a_column_that_cannot_be_learnt_is_refused_at_once(photos, column, cells, message):
    rows = (f"{name}.png,{cell}" for name, cell in zip("abc", cells.split(), strict=True))
    (photos / "labels.csv").write_text("\n".join(["file,age", *rows]))
    with pytest.raises(bench.UsageError, match=message):
        bench.run("blur", photos, downstream=column)
    assert not Path("runs").exists()
