"""A prior in the layout of DiffusionCLIP's `celeba_hq.ckpt`. Random weights prove only wiring.

`ddpm_reference.json` holds the tensor shapes of a small network of the class in FLUID's released
code (s0823/Submission 53bd76f), and samples of what that class computes from `seeded` values.
"""

import json
import zlib
from pathlib import Path

import numpy as np
import pytest
import torch

import bench
from facemodels.errors import ModelError
from facemodels.loader import ModelLoader

REFERENCE = json.loads(Path(__file__).with_name("ddpm_reference.json").read_text())


def seeded(name, shape):
    values = np.random.RandomState(zlib.crc32(name.encode())).standard_normal(shape)
    return torch.tensor(values / np.sqrt(np.prod(shape[1:])), dtype=torch.float32)


@pytest.fixture(scope="module")
def state():
    return {name: seeded(name, shape) for name, shape in REFERENCE["shapes"].items()}


@torch.no_grad()
def test_it_computes_what_fluids_own_network_does(state):
    torch.save(state, "celeba_hq.ckpt", _use_new_zipfile_serialization=False)
    prior = ModelLoader(offline=True).prior("celeba_hq.ckpt")
    noise, bottleneck = prior.predict_noise(50 * seeded("image", (1, 3, 32, 32)), 600)
    assert prior.size == (32, 32)
    assert prior.alphas_cumprod == pytest.approx(
        np.cumprod(1 - np.linspace(1e-4, 0.02, 1000)), 1e-4
    )
    for name, tensor in (("noise", noise), ("bottleneck", bottleneck)):
        assert tensor.flatten()[::211].tolist() == pytest.approx(REFERENCE[name], abs=1e-4)


def test_fluid_runs_on_one_that_lies_in_the_folder_of_weights(state, photos, tmp_path, monkeypatch):
    Path("weights").mkdir()
    torch.save(state, "weights/celeba_hq.ckpt")
    monkeypatch.setenv("BENCH_WEIGHTS", str(tmp_path / "weights"))
    given = {"prior": "celeba_hq.ckpt", "opt_steps": 1, "denoise_steps": 3, "frame": "whole"}
    run = bench.run("fluid-linear", photos, parameters=given, limit=1, offline=True)
    assert (run.complete, run.weights["celeba_hq.ckpt"].trust) == (True, "unverified")
    assert str(tmp_path) not in run.model_dump_json()


def test_a_checkpoint_that_is_absent_incomplete_or_foreign_is_refused(state):
    torch.save({name: state[name] for name in state if name != "conv_out.bias"}, "gap.ckpt")
    torch.save({"input_blocks.0.0.weight": torch.zeros(1)}, "other.pt")
    Path("empty.ckpt").touch()
    for name, message in {
        "gap.ckpt": r"Missing.*conv_out\.bias",
        "other.pt": "lacks the layout",
        "empty.ckpt": "can't serve as the diffusion prior",
        "folder/absent.ckpt": "There is no file",
    }.items():
        with pytest.raises(ModelError, match=message):
            ModelLoader(offline=True).prior(name)
