"""The commands that read finished runs, on as many rows as FFHQ has photos, without identities.

The rows are those of two board entries, repeated.
"""

import csv
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

from bench.results.lineup import Lineup
from bench.results.samples_csv import RESERVED, read_samples
from bench.results.schema import IN_THE_FIGURES, Counts, Result
from bench.scoring.aggregate import from_rows
from bench.scoring.declared.gallery_attacks import ATTACKS, CLEAN
from bench.scoring.declared.reidentification import panel_findings
from tests.speed.commands import BENCH, python

ROWS = int(os.environ.get("BENCH_ROWS", 70_000))


def _needs_labels(name):
    kind = name.partition(".")[0].removeprefix(CLEAN)
    return kind in ATTACKS or kind == "risk_original" or ".parrot" in name


def _repeat_rows(entry, folder):
    with (entry / "samples.csv").open(newline="") as file:
        rows = [{k: v for k, v in r.items() if not _needs_labels(k)} for r in csv.DictReader(file)]
    if "chance_risk" in rows[0]:  # without labels, every photo is searched for
        rows = [row for row in rows if row["chance_risk"]]
    noise = np.random.default_rng(0).normal(1, 1e-9, ROWS).tolist()  # so that no two are equal
    with (folder / "samples.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        for number, factor in enumerate(noise):
            row = rows[number % len(rows)] | {"file": f"{number:05}.png", "person": ""}
            reals = (k for k, v in row.items() if k not in RESERVED and len(v) > 12)
            writer.writerow(row | {name: float(row[name]) * factor for name in reals})


def enlarged(entry, folder):
    """A result with the entry's keys, and the values that the new rows give."""
    folder.mkdir()
    _repeat_rows(entry, folder)
    result = json.loads((entry / "result.json").read_text())
    result["metrics"] = {k: m for k, m in result["metrics"].items() if not _needs_labels(k)}
    result["galleries"], result["dataset"]["identities"] = {}, None
    result.get("ladder", {"attacks": {}})["attacks"].pop("parrot", None)
    samples, stated = read_samples(folder / "samples.csv"), Result.model_validate(result)
    counted = [sample for sample in samples if sample.status in IN_THE_FIGURES]
    for key, metric in from_rows(counted, Lineup.of(stated)).items():
        fields = result["metrics"][key].keys() - {"seen", "fingerprint"}
        result["metrics"][key] |= metric.model_dump(include=fields)
    panel = stated.reidentification.panel
    found = panel_findings(counted, panel | stated.reidentification.extra, list(panel))
    result["reidentification"] |= found.model_dump(exclude={"panel", "extra"})
    result["counts"] = Counts.of(samples).model_dump()
    (folder / "result.json").write_text(json.dumps(result))
    return folder


@pytest.fixture(scope="module")
def two_runs(root, tmp_path_factory):
    board, folder = root / "leaderboards/celeba-hq-200", tmp_path_factory.mktemp("rows")
    return [enlarged(board / name, folder / name) for name in ("blur", "pixelate")]


@pytest.mark.benchmark(group=f"{ROWS:,} rows: adding a second entry to a board")
def test_large_leaderboard(timed_command, two_runs, root):
    first, second = two_runs
    if not (kept := first.with_name("boards")).is_dir():
        assert python(root, BENCH, "leaderboard", "--dir", kept, "--add", first).status == 0
    shutil.copytree(kept, "leaderboards")
    assert timed_command("leaderboard", "--add", second).status == 0
    assert len(list(Path("leaderboards").glob("*/*/samples.csv"))) == 2


@pytest.mark.benchmark(group=f"{ROWS:,} rows: compare")
def test_large_compare(timed_command, two_runs):
    checks = json.loads(timed_command("compare", *two_runs, "--json").stdout)["checks"]
    assert checks
    assert all(check["interval"] for check in checks)


@pytest.mark.benchmark(group=f"{ROWS:,} rows: report")
def test_large_report(timed_command, two_runs):
    timed_command("report", *two_runs, "--no-images")
    assert f"{ROWS:,}" in Path("report.html").read_text().replace(str(ROWS), f"{ROWS:,}")
