import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import bench
from facemodels.embedded.models import EmbeddedRecogniser
from facemodels.loader import ModelLoader

A = "embedded-recogniser"
KINDS = ("verify_fmr1", "rank1", "rank5", "link_rank1", "link_auc")


@pytest.fixture(scope="module")
def attacked(people, tmp_path_factory):
    folder = tmp_path_factory.mktemp("attacked")
    options = {"limit": 24, "only": [*KINDS, "sid"]}
    return {
        name: bench.run(name, people, out=folder / name, **options) for name in ("none", "mask")
    }


def test_none_is_fully_exposed(people):
    only = [*KINDS, *(f"clean_{kind}" for kind in KINDS), "verify_fmr01"]
    run = bench.run("none", people, only=only)
    for kind in KINDS:
        assert run.metrics[f"{kind}.{A}"] == run.metrics[f"clean_{kind}.{A}"]
        assert run.metrics[f"{kind}.{A}"].value > 0.5
    gallery = run.galleries[A]
    assert (gallery.photos, gallery.people, gallery.impostor_pairs) == (60, 30, 1740)
    assert gallery.chance["rank1"] == pytest.approx(1 / 59)
    assert gallery.cmc[4] == pytest.approx(run.metrics[f"rank5.{A}"].value)
    assert gallery.thresholds["verify_fmr01"] is None
    assert "needs 10,000 pairs" in run.metrics[f"verify_fmr01.{A}"].reason


def test_mask_is_near_chance(attacked):
    run = attacked["mask"]
    for kind in ("rank1", "rank5", "link_rank1", "link_auc"):
        assert run.metrics[f"{kind}.{A}"].value < run.galleries[A].chance[kind] + 0.15


def test_a_method_that_fools_a_recogniser_in_a_fixed_way_is_caught(people, monkeypatch):
    """A mark in the corner pushes this recogniser's embedding aside, and hides nothing."""
    embed = EmbeddedRecogniser.embed

    def fooled(self, faces):
        marked = [face.image.getpixel((0, 0)) == (255, 0, 255) for face in faces]
        return embed(self, faces) + 8 * np.outer(marked, np.ones(128) / 128**0.5)

    def mark(image):
        image.putpixel((0, 0), (255, 0, 255))
        return image

    monkeypatch.setattr(EmbeddedRecogniser, "embed", fooled)
    # No other test has marked photos, so the cache stays true.
    run = bench.run(mark, people, limit=12, only=["reid", "privacy", "link_auc"])
    assert run.metrics[f"reid.{A}"].value < 0.2
    assert run.metrics["privacy"].value == 0
    assert run.metrics[f"link_auc.{A}"].value > 0.85


def test_without_other_photos_the_figures_are_null(photos):
    run = bench.run("none", photos)
    assert (run.galleries, run.metrics[f"rank1.{A}"].value) == ({}, None)
    assert "--labels" in run.metrics[f"rank1.{A}"].reason


def test_the_figures_reach_the_board_and_the_report(cli, people):
    none, mask = (bench.run(name, people, limit=12).folder for name in ("none", "mask"))
    cli("leaderboard", "--new-board", "--add", none, "--add", mask)
    cli("report", none, mask, "--no-images")
    [board] = Path("leaderboards").glob("*/README.md")
    for page in (board, Path("report.html")):
        assert f"Attacks with other photos, by {A}" in page.read_text()
    assert (board.parent / f"cmc-{A}.svg").is_file()
    checked = cli("leaderboard", "--check")
    assert (checked.exit_code, "rank1" in checked.stdout) == (0, False)


def test_the_figures_reach_the_gate(cli, attacked):
    none, mask = (run.folder for run in attacked.values())
    gate = ("--gate", "rank1", "--gate", "link_auc", "--json")
    assert json.loads(cli("compare", mask, none, *gate).stdout)["verdict"] == "fail"
    assert json.loads(cli("compare", none, mask, *gate).stdout)["verdict"] == "pass"


def test_image_quality(photos):
    def darker(image):
        return Image.eval(image, lambda level: max(0, level - 10))

    keys = ["ssim", "psnr_db", "outside_change"]
    same, masked, dark = (bench.run(e, photos, only=keys).metrics for e in ("none", "mask", darker))
    assert [same[key].value for key in keys] == [1, 100, 0]
    assert masked["ssim"].value < 0.7 < dark["ssim"].value
    assert masked["outside_change"].value == 0
    assert dark["outside_change"].value == pytest.approx(10 / 255, rel=0.2)
    assert dark["psnr_db"].value == pytest.approx(28.1, abs=0.8)
    redrawn = bench.run(darker, photos, new_layout=True, only=keys)
    assert "pixel by pixel" in redrawn.metrics["ssim"].reason


def test_groups_show_who_is_left_exposed(cli, originals, tmp_path):
    files = sorted(originals.iterdir())
    masked = bench.run("mask", originals, only="detect").folder / "images"
    outputs = {f.name: f if i < 3 else masked / f"{f.stem}.png" for i, f in enumerate(files)}
    sources = {f.name: f for f in files} | {"lawn.png": Image.new("RGB", (99, 99), "green")}
    kinds = ["exposed"] * 3 + ["hidden"] * 6
    rows = "".join(f"{name},{kind}\n" for name, kind in zip(sources, kinds, strict=True))
    Path("labels.csv").write_text(f"file,Kind\n{rows}")
    run = bench.score(sources, outputs, labels="labels.csv", group_by="kind")
    exposed, hidden = (each.metrics for each in run.groups.groups.values())
    assert (exposed[f"reid.{A}"].value, hidden[f"reid.{A}"].value) == (1, 0)
    assert (hidden["no_source_face"].matches, hidden["no_source_face"].n) == (1, 6)
    assert (run.groups.worst["sid"], run.groups.worst["detect"]) == ("exposed", "hidden")
    assert run.metrics[f"gap.reid.{A}"].value == run.metrics[f"worst.reid.{A}"].value == 1
    assert cli("compare", run.folder, run.folder, "--at-most", "worst.reid=0.1").exit_code == 1
    assert "exposed" not in (run.folder / "samples.csv").read_text()


def test_group_by_prints_the_transitions_and_knows_its_columns(cli, data):
    command = ("run", "--method", "none", "--data", data / "fairface", "--limit", 4, "--group-by")
    printed = cli(*command, "gender").stdout
    assert "none, by gender" in printed
    assert "The predicted ethnicity, from source (row) to output" in printed
    assert "Did you mean race" in cli(*command, "rase").stderr


@pytest.mark.slow
def test_lpips_fid_and_kid_are_wired_to_their_libraries(photos, tmp_path, monkeypatch, caplog):
    """On random weights, which say nothing of the figures' worth."""
    import torch
    import torch_fidelity.feature_extractor_inceptionv3 as inception
    import torchvision

    from facemodels.store import manifest

    torch.manual_seed(0)
    torch.save(
        torchvision.models.alexnet().features.state_dict(prefix="features."), manifest.ALEXNET.name
    )
    with monkeypatch.context() as patch:
        patch.setattr(inception, "load_state_dict_from_url", lambda *_, **__: {})
        patch.setattr(inception.FeatureExtractorInceptionV3, "load_state_dict", lambda *_: None)
        network = inception.FeatureExtractorInceptionV3("x", ["2048"])
    for layer in network.modules():
        if isinstance(layer, torch.nn.Conv2d):
            torch.nn.init.kaiming_normal_(layer.weight)
    torch.save(network.state_dict(), manifest.INCEPTION.name)
    monkeypatch.setenv("BENCH_WEIGHTS", str(tmp_path))
    same, masked = (
        bench.run(each, photos, metrics=["lpips", "fid", "kid"], offline=True).metrics
        for each in ("none", "mask")
    )
    assert same["lpips"].value == 0 < masked["lpips"].value
    assert abs(same["fid"].value) < 0.01 * masked["fid"].value
    assert same["kid"].value < masked["kid"].value
    assert "FID: " in caplog.text
    assert "3 images are too few" in masked["kid"].reason
    monkeypatch.setattr(ModelLoader, "_load", lambda _, name: pytest.fail(f"{name} was loaded"))
    assert bench.run("mask", photos, metrics=["lpips", "fid", "kid"]).metrics == masked
