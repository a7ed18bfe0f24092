"""FLUID with the embedded networks, on real faces."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

import bench
from bench.scoring.attribute_means import read_means
from bench.suites.suite import load_suite
from facemodels.embedded.models import EmbeddedReagent
from facemodels.imaging.alignment import PORTRAIT
from facemodels.imaging.faces import Face, FaceInImage
from facemodels.imaging.images import load_image
from facemodels.imaging.tensors import to_tensor
from facemodels.protocols import Detector, Restorer, TraitGuidance
from methods.base import Context, Photo
from methods.fluid.appearance import light, light_loss, strangeness_loss
from methods.fluid.method import Fluid
from methods.fluid.parameters import ChainParameters

QUICK = {"opt_steps": 3, "denoise_steps": 4, "inversion_steps": 4}
QUICKEST = QUICK | {"opt_steps": 2, "inversion_steps": 2}
FAITHFUL = {"opt_steps": 3, "denoise_steps": 4}  # a short inversion alone removes identity
GUIDES = ["embedded-reagent", "embedded-reagent-2"]


def pixels(run, name="a.png"):
    return np.asarray(load_image(run.folder / "images" / name), float)


@pytest.fixture(scope="module")
def control(originals, tmp_path_factory):
    out = tmp_path_factory.mktemp("control")
    return bench.run("fluid-noedit", originals, limit=3, out=out, only="sid")


@pytest.fixture(scope="module")
def plain(originals, tmp_path_factory):
    photo, out = {"a": min(originals.iterdir())}, tmp_path_factory.mktemp("plain")
    return bench.run("fluid-tangent", photo, parameters=QUICKEST, out=out, only="detect")


@pytest.mark.parametrize(
    ("method", "count", "fewer_steps"),
    [("fluid-tangent", 1, {}), ("fluid-linear", 1, {"opt_steps": 7}), ("fluid-fast", 3, {})],
)
def test_the_edit_removes_more_identity_than_reconstruction_does(
    originals, control, method, count, fewer_steps
):
    edited = bench.run(method, originals, parameters=fewer_steps, limit=count)
    unedited = np.mean([sample.figures["sid"] for sample in control.samples[:count]])
    assert control.metrics["sid"].value < 0.3
    assert edited.metrics["sid"].value > unedited + 0.35
    assert edited.metrics["detect"].value > 0.5
    assert (edited.method.seen, control.method.seen) == (GUIDES, [])
    assert not any(metric.seen for metric in edited.metrics.values())


def test_an_output_depends_on_the_seed_but_not_on_its_name_neighbours_or_batch(photos, tmp_path):
    (tmp_path / "alone").mkdir()
    shutil.copy(photos / "b.png", tmp_path / "alone/a.png")
    together = pixels(bench.run("fluid-tangent", photos, parameters=QUICK, only="detect"), "b.png")
    alone = pixels(
        bench.run("fluid-tangent", "alone", parameters=QUICK, batch_size=1, only="detect")
    )
    reseeded = pixels(
        bench.run("fluid-tangent", "alone", parameters=QUICK | {"seed": 7}, only="detect")
    )
    # A batch rounds differently. That moves a stray value by 2 here, so the maximum has room
    # for other processors, and the mean has little.
    assert np.abs(together - alone).max() <= 4
    assert np.abs(together - alone).mean() < 0.01
    assert np.abs(reseeded - alone).max() > 10


def test_every_face_of_an_ordinary_photo_is_edited_and_the_rest_is_intact(photos, tmp_path):
    photo = Image.new("RGB", (901, 400), (90, 120, 150))
    photo.paste(load_image(photos / "a.png"), (330, 70))
    photo.paste(load_image(photos / "b.png").rotate(20).resize((200, 200)), (690, 20))
    (tmp_path / "group").mkdir()
    photo.save("group/a.png")
    change = np.abs(
        pixels(bench.run("fluid-tangent", "group", parameters=QUICK, only="detect"))
        - np.asarray(photo)
    )
    assert change[170:270, 410:510].mean() > 2
    assert change[100:170, 760:830].mean() > 2
    assert change[:, :320].max() == change[345:].max() == 0


def test_the_blend_has_no_seam(photos):
    run = bench.run("fluid-tangent", photos, parameters=FAITHFUL | {"lr": 0.01}, only="detect")
    for name in ("a.png", "b.png", "c.png"):
        change = np.abs(pixels(run, name) - np.asarray(load_image(photos / name))).mean(axis=2)
        rows = change[change.any(axis=1)]
        first_changed = rows[np.arange(len(rows)), (rows > 0).argmax(axis=1)]
        assert first_changed.mean() < 1.5 < 4 < change[110:200, 90:166].mean()


@pytest.mark.parametrize(
    "change",
    [
        {"t_start": 500},
        {"t_edit": 600},
        {"t_boost": 0},
        {"boost_eta": 0.5},
        {"normalise_tangent": False},
        {"max_angle": 0.01},
        {"inversion_steps": 6},
        {"optimiser": "sgd"},
        {"lr": 0.01},
        {"init_norm": 0.5},
        {"lambda_id": 0},
        {"lambda_attr": 0},
        {"lambda_mask": 0},
        {"attr_loss": "normalised-kl"},
        {"mask_loss": "l1"},
        {"step": "symmetric"},
        {"gradient": "whole"},
        {"sharpen": False},
        {"trait_weight": 0},
        {"angle_weight": 0},
        {"light_weight": 0},
        {"strangeness_weight": 0},
        {"injection": "first"},
        {"jitter": 0.1},
        {"detach_angle": False},
        {"clip": True},
        {"frame": "whole"},
    ],
    ids=lambda change: next(iter(change)),
)
def test_a_parameter_reaches_the_output_and_the_result(photos, plain, change):
    changed = bench.run(
        "fluid-tangent", photos, parameters=QUICKEST | change, limit=1, only="detect"
    )
    assert change.items() <= changed.method.parameters.items()
    assert (pixels(plain) != pixels(changed)).any()


def test_with_no_parameter_changed_the_output_is_the_same(photos, plain):
    again = bench.run("fluid-tangent", photos, parameters=QUICKEST, limit=1, only="detect")
    assert (pixels(plain) == pixels(again)).all()


@pytest.mark.parametrize(
    ("given", "times"),
    [
        ({"t_boost": "500"}, (500, 500, 690)),
        ({"t_edit": 750}, (345, 750, 750)),
        ({"t_boost": 540, "t_start": 560}, (540, 540, 560)),
    ],
)
def test_a_given_time_moves_the_suites_later_times_along(given, times):
    p = load_suite("embedded").parameters("fluid-tangent", given)
    assert (p.t_boost, p.t_edit, p.t_start) == times


def test_an_erased_eye_is_stranger_than_a_real_one_and_has_less_contrast(loader, photos):
    finder = loader.get("mtcnn", Detector)
    images = [load_image(path) for path in sorted(photos.iterdir())]
    real = to_tensor([FaceInImage(i, finder.detect(i)[0]).aligned(PORTRAIT, 96) for i in images])
    erased = real.clone()
    erased[..., 24:40, 22:44] = real[..., 44:50, 26:34].mean((2, 3), keepdim=True)
    guide = loader.get("embedded-reagent-2", TraitGuidance)
    before, after = guide.traits(real), guide.traits(erased)
    assert (strangeness_loss(before, after) > 1.2 * strangeness_loss(before, before)).all()
    moved = light_loss(light(real), light(real.roll(1, -1)))
    # The loss is coarse by design: these faces' erased eyes cost 1.8, 3.3 and 9.2 such shifts.
    shifts = light_loss(light(real), light(erased)) / moved
    assert shifts.min() > 1.5
    assert shifts.median() > 2


def test_the_restorer_adds_detail_and_no_blue(loader, photos):
    image = load_image(photos / "a.png")
    face = FaceInImage(image, loader.get("mtcnn", Detector).detect(image)[0])
    small, large = (to_tensor([face.aligned(PORTRAIT, size)]) for size in (96, 192))
    restored = loader.get("embedded-restorer", Restorer).restore(small)
    plain = torch.nn.functional.interpolate(small, 192, mode="bicubic")
    assert (restored - large).abs().mean() < 0.08
    assert restored.diff().abs().mean() > plain.diff().abs().mean()
    blue, was_blue = (each[:, 2] - each[:, 0] for each in (restored, plain))
    assert (blue <= was_blue.relu() + 1e-6).all()


@pytest.mark.slow
def test_a_greater_strength_removes_more_identity(photos):
    weak, strong = (
        bench.run(
            "fluid-linear", photos, parameters=FAITHFUL | {"strength": value}, only="sid"
        ).metrics["sid"]
        for value in (1, 1000)
    )
    assert strong.value > weak.value + 0.05


def test_a_patch_does_not_bring_back_a_neighbours_original_face(photos, loader, monkeypatch):
    # An "edit" that blackens the middle of its crop, under a mask that takes in everything.
    def blacken(self, images, random, progress):
        images[..., 30:70, 30:66] = -1
        return images

    monkeypatch.setattr(Fluid, "edit_batch", blacken)
    monkeypatch.setattr(EmbeddedReagent, "face_mask", lambda self, x: torch.ones_like(x[:, :1]))
    context = Context(loader, load_suite("embedded").models.model_dump(), 0, 8)
    faces = [Face((100, 100, 200, 200)), Face((160, 100, 260, 200))]
    photo = Photo(Image.new("RGB", (400, 300), "white"), faces)
    [output] = Fluid(ChainParameters(frame="aligned"), context).deidentify([photo], lambda _: None)
    assert np.asarray(output)[140:160, np.r_[135:168, 192:225]].max() < 40


def test_keeping_the_best_iterate_survives_a_rate_that_is_far_too_high(photos):
    wild = FAITHFUL | {"lr": 5, "lambda_id": 0}
    last, best = (
        bench.run("fluid-linear", photos, parameters=wild | {"keep": keep}, limit=1, only="sid")
        for keep in ("last", "best")
    )
    assert best.metrics["sid"].value < last.metrics["sid"].value - 0.1


@pytest.mark.slow
def test_a_pinned_smile_shows_to_a_judge_that_fluid_never_saw(originals, cli):
    smiles = {}
    for target in (0.1, 0.9):
        pin = ["-p", f"pin.Smiling={target}", "-p", "pin.Narrow_Eyes=0.1", "-p", "opt_steps=8"]
        pin += ["-p", "denoise_steps=4", "-p", "inversion_steps=8", "--limit", 4]
        done = cli("run", "--method", "fluid-tangent", "--data", originals, *pin, "--out", target)
        assert done.exit_code == 0
        source, smiles[target] = read_means(Path(str(target)))["Smiling"]
    assert smiles[0.1] < source < smiles[0.9]
    assert smiles[0.9] > smiles[0.1] + 0.3


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_cuda_gives_what_the_cpu_gives(photos):
    cpu, cuda = (
        bench.run("fluid-tangent", photos, parameters=QUICK, device=name, out=name, cache=False)
        for name in ("cpu", "cuda")
    )
    assert (cuda.device, cuda.complete) == ("cuda", True)
    assert cuda.metrics["sid"].value == pytest.approx(cpu.metrics["sid"].value, abs=0.05)
