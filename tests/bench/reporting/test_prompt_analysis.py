import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from transformers import CLIPModel, CLIPProcessor

import bench
from bench.results.run_folder import image_path
from facemodels.clip import Clip
from facemodels.imaging.images import load_image
from methods.template.vocabulary import DEFAULT_VOCABULARY
from tests import tiny_models


@pytest.fixture(scope="module")
def finished(three_photos, tmp_path_factory):
    photos = shutil.copytree(three_photos, tmp_path_factory.mktemp("prompts") / "photos")
    (photos / "sub").mkdir()
    shutil.copy(photos / "a.png", photos / "sub/again.v2.png")
    return bench.run("template", photos, parameters={"steps": 3}, out=photos.parent / "run").folder


@pytest.fixture
def run(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "run")


def test_without_a_run_the_capacity_is_printed(cli):
    assert cli("prompts").stdout.endswith("total 2.21e+26\n")


def test_a_run_gives_similarity_bands_and_clips_figures(run, cli, tmp_path):
    clip = tiny_models.save_clip(tmp_path / "clip")
    found = json.loads(cli("prompts", run, "--clip", clip, "--json").stdout)
    similarity = found["similarity"]
    assert (similarity["identical"], similarity["pairs"]) == (1, 6)
    assert sum(similarity["bands"].values()) == 6
    assert (found["clip"]["cut_descriptions"], found["clip"]["window"]) == (4, 77)

    images = [load_image(path) for path in (run / "images").rglob("*.png")]
    inputs = CLIPProcessor.from_pretrained(clip)(text=["a"], images=images, return_tensors="pt")
    units = CLIPModel.from_pretrained(clip)(**inputs).image_embeds.detach()
    expected = 1 - ((units @ units.T).sum().item() - 4) / 12
    assert found["clip"]["global_separation"] == pytest.approx(expected, abs=1e-5)
    assert found["clip"]["collapse_rate"] >= 0.5
    assert "4 descriptions were cut" in cli("prompts", run, "--clip", clip).stdout


def test_each_text_is_matched_with_its_own_image(run, cli, tmp_path, monkeypatch):
    made = {
        load_image(image_path(run, file)).tobytes(): (run / "records" / file / "description.txt")
        .read_text()
        .strip()
        for file in ("a.png", "b.png", "c.png")
    }
    codes = dict(zip(made.values(), np.eye(3), strict=True))

    def perfect(self, images, texts):
        return [codes[made[image.tobytes()]] for image in images], [codes[text] for text in texts]

    monkeypatch.setattr(Clip, "embed", perfect)
    found = cli("prompts", run, "--clip", tiny_models.save_clip(tmp_path / "clip"), "--json")
    assert json.loads(found.stdout)["clip"]["top1"] == 0.75  # the two copies share their hits


def test_what_would_give_wrong_figures_is_refused(run, cli, photos):
    def error(*arguments):
        done = cli("prompts", *arguments)
        assert done.exit_code == 2
        return done.stderr

    Path("words.toml").write_text(DEFAULT_VOCABULARY.read_text().replace("profile ", ""))
    assert "another vocabulary" in error(run, "--vocabulary", "words.toml")
    assert "can't serve as CLIP" in error(run, "--clip", photos)
    assert "needs a run" in error("--clip", "any")
    assert "holds 0 descriptions" in error(bench.run("none", photos).folder)
    shutil.rmtree(run / "records/b.png")
    assert "holds 3 descriptions" in error(run)


def test_an_entry_has_the_analysis_only_if_its_run_holds_the_descriptions(cli, photos):
    made = bench.run("template", photos, parameters={"steps": 3}, out="made")
    bench.score(photos, made.folder, out="scored")
    for name in ("made", "scored"):
        assert cli("leaderboard", "--new-board", "--add", name, "--name", name).exit_code == 0
    assert [path.parent.name for path in Path("leaderboards").rglob("prompts.json")] == ["made"]
