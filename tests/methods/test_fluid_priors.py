"""FLUID on priors other than the embedded one."""

import json

import pytest
from diffusers import DDPMScheduler
from PIL import Image
from safetensors.torch import load_file, save_file

import bench

QUICK = {"opt_steps": 1, "denoise_steps": 3, "inversion_steps": 3, "frame": "whole"}


def run_on(prior, photos, **options):
    parameters = QUICK | {"prior": str(prior)}
    return bench.run("fluid-linear", photos, parameters=parameters, limit=1, **options)


@pytest.mark.parametrize(
    ("inside", "changes"),
    [("", {}), ("unet", {}), ("", {"sample_size": (16, 24)}), ("", {"out_channels": 6})],
)
def test_a_diffusers_folder_serves_as_the_prior(save_unet, photos, tmp_path, inside, changes):
    run = run_on(save_unet(**changes) / inside, photos)
    assert run.complete
    assert Image.open(run.folder / "images/a.png").size == (256, 256)
    assert "embedded-prior" not in run.method.models
    assert str(tmp_path) not in (run.folder / "result.json").read_text()


@pytest.mark.slow
def test_a_hub_id_serves_as_the_prior(photos):
    parameters = {"prior": "google/ddpm-cifar10-32", "frame": "whole", "denoise_steps": 24}
    run = bench.run("fluid-noedit", photos, parameters=parameters | {"t_boost": 0}, limit=1)
    source, output = (
        Image.open(folder / "a.png").convert("RGB").resize((8, 8)).tobytes()
        for folder in (photos, run.folder / "images")
    )
    assert sum(abs(a - b) for a, b in zip(source, output, strict=True)) / len(source) < 15
    assert run_on("google/ddpm-cifar10-32", photos, offline=True).complete


def test_another_noise_schedule_is_another_model(save_unet, photos):
    cosine = save_unet("other/tiny", DDPMScheduler(beta_schedule="squaredcos_cap_v2"))
    assert run_on(save_unet(), photos).method.models != run_on(cosine, photos).method.models


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"in_channels": 4, "out_channels": 4}, "4 input channels"),
        ({"num_class_embeds": 3}, "class-conditional"),
        ({"scheduler": DDPMScheduler(num_train_timesteps=100)}, "t_start must be below"),
    ],
)
def test_an_unsuitable_unet_is_refused(save_unet, photos, changes, message):
    with pytest.raises(bench.UsageError, match=message):
        run_on(save_unet(**changes), photos)


def test_a_latent_model_is_refused(save_unet, photos):
    index = save_unet() / "model_index.json"
    index.write_text(
        json.dumps(json.loads(index.read_text()) | {"vqvae": ["diffusers", "VQModel"]})
    )
    with pytest.raises(bench.UsageError, match="latent diffusion"):
        run_on(index.parent, photos)


def test_weights_with_a_gap_are_refused_and_nan_fails_the_image(save_unet, photos):
    folder = save_unet()
    path = folder / "unet/diffusion_pytorch_model.safetensors"
    weights = {key: value.clone() for key, value in load_file(path).items()}
    bias = weights.pop("conv_out.bias")
    save_file(weights, path)
    with pytest.raises(bench.UsageError, match=r"lack conv_out\.bias"):
        run_on(folder, photos)

    save_file(weights | {"conv_out.bias": bias * float("nan")}, path)
    run = run_on(folder, photos)
    assert (run.counts.failed, run.metrics["sid"].value) == (1, None)
    assert not (run.folder / "images").exists()


def test_a_prior_that_is_nowhere_is_named(photos):
    with pytest.raises(bench.UsageError, match="no/such-prior is not a folder"):
        run_on("no/such-prior", photos, offline=True)
