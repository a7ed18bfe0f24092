"""The CSV files hold the figures of FLUID's Tables 1 and 3 to 6, and of its Tables 7 and 8."""

import csv
from pathlib import Path

import pytest

import metrics

ROUNDING = 0.0015
TAU_DEG = {"pose": metrics.POSE_TAU_DEG, "gaze": metrics.GAZE_TAU_DEG}


def read(name):
    return list(csv.DictReader(Path(__file__).with_name(name).read_text().splitlines()))


def test_every_overall_cell_follows_from_its_row():
    rows = read("fluid_scores.csv")
    assert len(rows) == 46
    for row in rows:
        attributes = metrics.hm_attr(
            *(float(row[k]) for k in ("emotion", "gender", "pose", "gaze"))
        )
        overall = metrics.overall(float(row["sid"]), float(row["detect"]), attributes)
        assert overall == pytest.approx(float(row["overall"]), abs=ROUNDING), row


def test_pose_and_gaze_follow_from_the_raw_angles_but_for_six_cells_that_contradict_them():
    table_1 = {(r["row"], r["dataset"]): r for r in read("fluid_scores.csv") if r["table"] == "1"}
    rows, disagreeing = read("fluid_angles.csv"), {}
    assert len(rows) == 36
    for row in rows:
        angles = [float(row[name]) for name in ("pitch", "yaw", "roll") if row[name]]
        score = float(metrics.angle_score(angles, TAU_DEG[row["kind"]]))
        if abs(score - float(table_1[row["row"], row["dataset"]][row["kind"]])) > ROUNDING:
            disagreeing[row["row"], row["dataset"], row["kind"]] = round(score, 3)
    assert disagreeing == {
        ("FLUID (linear)", "CelebA-HQ", "pose"): 0.633,
        ("FLUID (tangent)", "CelebA-HQ", "pose"): 0.657,
        ("FLUID (linear)", "FFHQ", "pose"): 0.551,
        ("FLUID (tangent)", "FFHQ", "pose"): 0.567,
        ("Repaint", "CelebA-HQ", "gaze"): 0.514,
        ("CIAGAN", "FFHQ", "gaze"): 0.166,
    }
