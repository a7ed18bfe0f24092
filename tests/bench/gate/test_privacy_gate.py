"""The default gate guards privacy."""

import json
from pathlib import Path

import pytest

import bench
from facemodels.imaging.images import load_image


def checks(cli, *arguments):
    done = cli("compare", *arguments, "--json")
    return done.exit_code, {c["figure"]: c["verdict"] for c in json.loads(done.stdout)["checks"]}


def altered(photos, run, name, change):
    """`change` gets a source and its output, and the path to save to without its suffix."""
    for sample in run.samples:
        stem = Path(sample.file).with_suffix("")
        (name / stem).parent.mkdir(parents=True, exist_ok=True)
        output = load_image(run.folder / "images" / f"{stem}.png")
        change(load_image(photos / sample.file), output, name / stem)
    return bench.score(photos, name, limit=len(run.samples)).folder


def with_a_thumbnail(source, output, path):
    output.paste(source.crop((60, 45, 190, 205)).resize((57, 70)), (0, 0))
    output.save(f"{path}.png")


def test_a_thumbnail_of_the_real_face_in_a_corner_fails(cli, people):
    run = bench.run("graft", people, limit=12)
    status, found = checks(cli, run.folder, altered(people, run, Path("corner"), with_a_thumbnail))
    assert (status, found["risk.unchanged"]) == (1, "fail")
    assert found["privacy"] != "pass"  # six people don't settle it


@pytest.mark.slow
def test_on_a_hundred_people_saving_as_jpeg_passes(cli, data):
    def as_jpeg(_source, output, path):
        output.save(f"{path}.jpg", quality=95)

    photos = data / "lfw-1000/lfw"
    run = bench.run("graft", photos, limit=200)
    status, found = checks(cli, run.folder, altered(photos, run, Path("jpeg"), as_jpeg))
    assert (status, found["privacy"]) == (0, "pass")
