import json
from pathlib import Path

import pytest
from PIL import Image

from bench.data.labels import read_attributes
from methods.template.vocabulary import DEFAULT_VOCABULARY


def test_a_description_follows_its_record_and_is_the_same_each_time(cli, photos):
    first, second = (cli("describe", photos / "a.png", "--json") for _ in range(2))
    printed = json.loads(first.stdout)
    record, description = printed["record"], printed["description"]
    assert (first.exit_code, first.stdout) == (0, second.stdout)
    assert first.stderr == "", "the shipped calibration must fit the shipped judge"
    assert len(record["attributes"]) == 40
    assert sum(record["ethnicity"].values()) == pytest.approx(100, abs=0.1)
    assert (
        f"{record['age']}-year-old {max(record['gender'], key=record['gender'].get)},"
        in description
    )
    assert cli("describe", photos / "a.png").stdout.endswith(f"}}\n\n{description}\n")


def test_a_model_without_a_calibration_says_so(cli, photos, monkeypatch, tmp_path):
    monkeypatch.setattr("methods.template.calibration.SHIPPED", tmp_path)
    done = cli("describe", photos / "a.png")
    assert (done.exit_code, "levels are even" in done.stderr) == (0, True)


def test_a_picture_without_a_face_is_refused(cli):
    Image.new("RGB", (99, 99)).save("blank.png")
    done = cli("describe", "blank.png")
    assert (done.exit_code, "no detector found a face" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("old", "new", "status", "message"),
    [
        ('"A profile portrait of', '"A sketch of', 0, "A sketch of a"),
        ("scalar.Smiling", "scalar.Smilling", 2, "Did you mean Smiling"),
        ("scalar.Smiling", "scalar.Young", 2, "Young is listed twice"),
        ("otherwise =", "otherwize =", 2, "Did you mean otherwise"),
        ("{skin}", "{skn}", 2, "Did you mean skin"),
        ("{skin}", "{skin", 2, "words.toml: "),
        ('"no smile", ', "", 2, "at least 5 items"),
        ('man = "man"\n\n', "", 2, "no word for the gender 'man'"),
    ],
)
def test_the_vocabulary_can_be_replaced_and_is_checked(cli, photos, old, new, status, message):
    Path("words.toml").write_text(DEFAULT_VOCABULARY.read_text().replace(old, new))
    done = cli("describe", photos / "a.png", "--vocabulary", "words.toml")
    assert done.exit_code == status
    assert message in done.output


def test_calibrate_fits_what_has_enough_examples_and_binds_it_to_the_weights(cli, data, photos):
    fit = ["calibrate", "--data", data / "celeba", "--out", "fit.json", "--limit", 40]
    done, fitted = cli(*fit), json.loads(Path("fit.json").read_text())
    assert done.exit_code == 0
    assert (
        fitted["means"]["Smiling"]["negative"]
        < 0.35
        < 0.65
        < fitted["means"]["Smiling"]["positive"]
    )
    assert "Bald" not in fitted["means"]
    assert "Bald" in done.stderr
    assert cli(*fit).exit_code == 2
    assert cli("describe", photos / "a.png", "--calibration", "fit.json").exit_code == 0
    Path("fit.json").write_text(json.dumps(fitted | {"fingerprint": "other"}))
    assert "other weights" in cli("describe", photos / "a.png", "--calibration", "fit.json").stderr


def test_celebas_text_and_csv_forms_agree(data, tmp_path):
    _, header, *rows = (data / "celeba/list_attr_celeba.txt").read_text().splitlines()
    lines = [",".join(line.split()) for line in (f"image_id {header}", *rows)]
    Path("list_attr_celeba.csv").write_text("\r\n".join(lines))
    labels = read_attributes(tmp_path)
    assert len(labels) == 1000
    assert labels == read_attributes(data / "celeba")


def test_calibrate_needs_labels(cli, photos):
    done = cli("calibrate", "--data", photos, "--out", "fit.json")
    assert (done.exit_code, "has no list_attr_celeba.txt" in done.stderr) == (2, True)
