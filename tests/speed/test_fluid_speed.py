import pytest
import torch

from bench.observation.cache import Cache
from bench.observation.detection import FaceFinder
from bench.suites.suite import load_suite
from facemodels.imaging.images import load_image
from facemodels.loader import ModelLoader
from facemodels.prior import UNetPrior
from methods.base import Context, Photo
from methods.faces.randomness import PerImageRandom
from methods.fluid.chain import Chain, Latent
from methods.fluid.method import Fluid
from methods.fluid.parameters import TangentParameters
from tests import stand_ins


def as_its_authors_run_it(prior, monkeypatch):
    """They freeze the weights too, keep PyTorch's usual memory layout, and reuse no encoding."""
    prior._unet.to(memory_format=torch.contiguous_format)
    encode = prior.encode
    prior.encode = lambda noisy, time: encode(noisy.contiguous(), time)
    monkeypatch.setattr(Chain, "_first_pass", lambda _chain, _latent: None)


@pytest.mark.benchmark(group="FLUID on the embedded prior, 8 photos")
@pytest.mark.parametrize("way", ["authors", "fluid-tangent", "fluid-fast"])
def test_fluid(timed, portraits, monkeypatch, way):
    loader, plain = ModelLoader(), way == "authors"
    suite = load_suite("embedded")
    finder = FaceFinder(suite.detectors, loader, Cache(persistent=False))
    scenes = [finder.scene(load_image(path)) for path in portraits[:8]]
    photos = [Photo(scene.image, scene.faces) for scene in scenes]
    context = Context(loader, suite.models.model_dump(), 0, 1 if plain else suite.batch_size)
    name = way if way == "fluid-fast" else "fluid-tangent"
    if plain:
        as_its_authors_run_it(loader.prior(suite.models.prior), monkeypatch)

    def run(**more):
        method = Fluid(suite.parameters(name, {"checkpointing": plain} | more), context)
        return method.deidentify(photos, lambda _share: None)

    run(opt_steps=1, inversion_steps=2)
    assert len(timed(run, rounds=2)) == len(photos)


@pytest.fixture(scope="module")
def full_size(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unet")
    stand_ins.save_ddpm(folder)
    return folder / "ddpm-celebahq-256"


@pytest.mark.benchmark(group="The full-size UNet: one step, forward and backward")
@pytest.mark.parametrize("way", ["authors", "paper-suite", "no-checkpointing", "bfloat16"])
def test_one_step(timed, full_size, monkeypatch, way):
    cpu = torch.device("cpu")
    prior, random = UNetPrior(full_size, cpu), PerImageRandom([0], cpu)
    if way == "authors":
        as_its_authors_run_it(prior, monkeypatch)
    settings = TangentParameters(
        checkpointing=way != "no-checkpointing", bfloat16=way == "bfloat16"
    )
    chain = Chain(prior, settings)
    # The chain's first step is cheaper than the other 15, so a later one stands for them.
    chain._steps = chain._steps[1:2]
    monkeypatch.setattr(Chain, "_first_pass", lambda _chain, _latent: None)
    noisy = random.normal((3, 256, 256)).requires_grad_()
    latent = Latent(noisy, torch.ones(1, 512, 8, 8), {})

    def step():
        return torch.autograd.grad(chain.decode(latent, lambda z: z).square().sum(), noisy)[0]

    assert timed(step, rounds=2).isfinite().all()
