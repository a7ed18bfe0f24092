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

SUITE = load_suite("embedded")


def as_its_authors_run_it(prior):
    """They freeze the weights too, and keep PyTorch's usual memory layout."""
    prior._unet.to(memory_format=torch.contiguous_format)
    predict = prior.predict_noise
    prior.predict_noise = lambda noisy, *rest: predict(noisy.contiguous(), *rest)


@pytest.mark.benchmark(group="FLUID on the embedded prior, 8 photos")
@pytest.mark.parametrize("way", ["authors", "fluid-tangent", "fluid-fast"])
def test_fluid(timed, portraits, way):
    loader, plain = ModelLoader(), way == "authors"
    finder = FaceFinder(SUITE.detectors, loader, Cache(persistent=False))
    scenes = [finder.scene(load_image(path)) for path in portraits[:8]]
    photos = [Photo(scene.image, scene.faces) for scene in scenes]
    context = Context(loader, SUITE.models.model_dump(), 0, 1 if plain else SUITE.batch_size)
    name, changes = ("fluid-tangent", {"checkpointing": True}) if plain else (way, {})
    if plain:
        as_its_authors_run_it(loader.prior(SUITE.models.prior))

    def run(**more):
        method = Fluid(SUITE.parameters(name, changes | more), context)
        return method.deidentify(photos, lambda _share: None)

    run(opt_steps=1, inversion_steps=2)
    assert len(timed(run, rounds=2)) == len(photos)


@pytest.fixture(scope="module")
def full_size(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unet")
    stand_ins.save_ddpm(folder)
    return folder / "ddpm-celebahq-256"


@pytest.mark.benchmark(group="The full-size UNet: one step, forward and backward")
@pytest.mark.parametrize("way", ["authors", "paper-suite", "no-checkpointing"])
def test_one_step(timed, full_size, way):
    cpu = torch.device("cpu")
    prior = UNetPrior(full_size, cpu)
    if way == "authors":
        as_its_authors_run_it(prior)
    chain = Chain(prior, TangentParameters(checkpointing=way != "no-checkpointing"))
    chain._steps = chain._steps[:1]
    noisy = PerImageRandom([0], cpu).normal((3, 256, 256)).requires_grad_()
    latent = Latent(noisy, torch.ones(1, 512, 8, 8), {})

    def step():
        return torch.autograd.grad(chain.decode(latent, lambda z: z).square().sum(), noisy)[0]

    assert timed(step, rounds=2).isfinite().all()
