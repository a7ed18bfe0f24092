"""Draw the sample's synthetic faces from the embedded prior: `python -m recipes.sample`."""

import torch
from PIL import Image

from bench.datasets import SYNTHETIC
from facemodels.detectors import DlibHog, Mtcnn
from facemodels.prior import UNetPrior
from facemodels.tensors import to_images
from methods.fluid.chain import Chain, Latent, time_grid
from methods.fluid.parameters import ChainParameters
from methods.fluid.randomness import PerImageRandom

FACES = 4
CANDIDATES = 16
LAST_TIME = 999
STEPS = 60


def draw(prior: UNetPrior, seeds: list[int]) -> list[Image.Image]:
    parameters = ChainParameters.model_validate(
        {"t_start": LAST_TIME, "t_boost": LAST_TIME, "denoise_steps": STEPS}
    )
    random, shape = PerImageRandom(seeds, torch.device("cpu")), (3, *reversed(prior.size))
    noise = {time: random.normal(shape) for time in time_grid(LAST_TIME, STEPS)}
    start = Latent(random.normal(shape), z=torch.empty(0), boost_noise=noise)
    return to_images(Chain(prior, parameters).decode(start))


def main() -> None:
    cpu = torch.device("cpu")
    detectors = DlibHog(cpu), Mtcnn(cpu)
    drawn = draw(UNetPrior.embedded(cpu), list(range(CANDIDATES)))
    faces = [image for image in drawn if all(len(each.detect(image)) == 1 for each in detectors)]
    print(f"Both detectors find a face in {len(faces)} of {len(drawn)} draws")
    if len(faces) < FACES:
        raise SystemExit("That is too few for the sample: train the prior further.")
    SYNTHETIC.mkdir(exist_ok=True)
    for number, image in enumerate(faces[:FACES], start=1):
        image.save(SYNTHETIC / f"synthetic-{number}.png", optimize=True)


if __name__ == "__main__":
    main()
