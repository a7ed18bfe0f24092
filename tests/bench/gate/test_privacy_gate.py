"""The default gate guards privacy."""

import json
from pathlib import Path

import pytest

import bench
from bench.gate.rules import Rules
from bench.gate.verdicts import compare
from bench.results.run_folder import load_run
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
    run = bench.run("graft", people, limit=10)
    status, found = checks(cli, run.folder, altered(people, run, Path("corner"), with_a_thumbnail))
    assert (status, found["risk.unchanged"]) == (1, "fail")
    assert found["privacy"] != "pass"  # five people don't settle it


@pytest.mark.parametrize(
    ("key", "people", "rose", "fell", "verdict"),
    [
        ("emotion", 100, 3, 6, "pass"),
        ("emotion", 100, 1, 8, "inconclusive"),
        ("emotion", 100, 46, 50, "inconclusive"),
        ("emotion", 60, 1, 2, "inconclusive"),
        ("emotion", 100, 0, 30, "fail"),
        ("reid.embedded-recogniser", 100, 4, 3, "pass"),
        ("reid.embedded-recogniser", 100, 8, 1, "inconclusive"),
        ("risk.unchanged", 100, 4, 3, "inconclusive"),
    ],
)
def test_a_few_outcomes_that_flip_both_ways_pass(runs, key, people, rose, fell, verdict):
    run = load_run(runs["blur"])

    def with_ones(rows, psnr_db):
        first = run.samples[0]
        samples = [
            first.model_copy(
                update={
                    "file": f"{row}.png",
                    "person": row % people,
                    "figures": dict(first.figures) | {key: float(row in rows), "psnr_db": psnr_db},
                }
            )
            for row in range(2 * people)
        ]
        return run.model_copy(update={"samples": samples})

    outcome = compare(
        with_ones(range(fell), 30), with_ones(range(50, 50 + rose), 29), Rules(gate=[key])
    )
    assert outcome.verdict == verdict


@pytest.mark.slow
def test_on_a_hundred_people_saving_as_jpeg_passes(cli, data):
    def as_jpeg(_source, output, path):
        output.save(f"{path}.jpg", quality=95)

    photos = data / "lfw-1000/lfw"
    run = bench.run("graft", photos, limit=200)
    status, found = checks(cli, run.folder, altered(photos, run, Path("jpeg"), as_jpeg))
    assert (status, found["privacy"]) == (0, "pass")
