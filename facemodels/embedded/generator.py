"""The embedded text-to-image model: a small UNet, conditioned on a text's words and word pairs."""

import json
import re
from collections.abc import Sequence
from itertools import pairwise

import torch
from diffusers import DDPMScheduler
from PIL import Image
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from facemodels.class_names import ATTRIBUTES, EMOTIONS, ETHNICITIES, GENDERS
from facemodels.embedded import WEIGHTS
from facemodels.embedded.diffusion import CELL, PATCH, TIME_WIDTH, make_unet, schedule
from facemodels.embedded.reagent_2 import SecondEmbeddedReagent
from facemodels.embedded.restorer import SCALE, EmbeddedRestorer
from facemodels.errors import ModelError
from facemodels.generators import Sampling
from facemodels.imaging.alignment import HEAD, PORTRAIT, Placement
from facemodels.imaging.tensors import to_images
from facemodels.util.fingerprint import hash_file, hash_values

NAME = "generator-2"
PATH = WEIGHTS / f"{NAME}.safetensors"
SIZE = 72
OUTPUT_SIZE = 256
TRAITS = len(ATTRIBUTES) + len(GENDERS) + len(EMOTIONS) + len(ETHNICITIES) + 1
STEPS, GUIDANCE = 20, 2.3
STEERED_TIMES, STEERING = range(120, 850), 0.045
USUAL_STRANGENESS, GENDER_WEIGHT = 0.7, 0.8
MOST_UNKNOWN = 0.1  # the share of a text's words that may be ignored without a caveat


def tokens(text: str) -> list[str]:
    """Words and stops. A number stands for its five-year band."""
    found = re.findall(r"[0-9]{1,3}|[^\W\d_]+|[,.]", text.lower())
    return [f"#{int(each) // 5}" if each.isdecimal() else each for each in found]


def terms(text: str) -> set[str]:
    """Pairs tell "no smile" from "broad smile"."""
    words = tokens(text)
    return {*words, *map(" ".join, pairwise(words))}


class GeneratorNetwork(nn.Module):
    """Text gives traits, which are 0 for the average face and stand for no text in guidance.

    The traits also give a sketch, the mean face that has them. With it a short training suffices.
    """

    def __init__(self, lexicon: Sequence[str]) -> None:
        super().__init__()
        self.lexicon = {term: index for index, term in enumerate(lexicon)}
        self.reader = nn.Linear(len(lexicon), TRAITS, bias=False).requires_grad_(False)
        self.sketcher = nn.Linear(TRAITS, 3 * SIZE**2).requires_grad_(False)
        self.embedder = nn.Linear(TRAITS, TIME_WIDTH, bias=False)
        self.unet = make_unet(SIZE, in_channels=2 * CELL, class_embed_type="identity")

    def present(self, texts: Sequence[str]) -> Tensor:
        """For each text, 1 for each term of the lexicon that it has."""
        present = torch.zeros(len(texts), len(self.lexicon))
        for row, text in zip(present, texts, strict=True):
            row[[self.lexicon[term] for term in terms(text) if term in self.lexicon]] = 1
        return present

    def forward(self, noisy_cells: Tensor, times: Tensor, traits: Tensor) -> Tensor:
        sketch = functional.pixel_unshuffle(self.sketcher(traits).view(-1, 3, SIZE, SIZE), PATCH)
        inputs = torch.cat([noisy_cells, sketch], dim=1)
        velocity: Tensor = self.unet(inputs, times, self.embedder(traits)).sample
        return velocity


def load_network() -> GeneratorNetwork:
    try:
        with safe_open(PATH, "pt") as file:
            network = GeneratorNetwork(json.loads(file.metadata()["lexicon"]))
        network.load_state_dict(load_file(PATH))
    except (OSError, SafetensorError, RuntimeError) as error:
        raise ModelError(f"{PATH} is missing or damaged. Reinstall deidbench.") from error
    return network


class EmbeddedGenerator:
    """A second network steers each step towards a usual face, and the restorer sharpens it."""

    def __init__(self, sampling: Sampling, device: torch.device) -> None:
        self._network = load_network().eval().requires_grad_(False)
        self._network.to(device).to(memory_format=torch.channels_last)
        self._device = device
        self._guidance = sampling.guidance or GUIDANCE
        self._scheduler, steps = DDPMScheduler(**schedule()), sampling.steps or STEPS
        # Listed, since diffusers' own spacing ends at -1 for some counts, which gives noise.
        self._scheduler.set_timesteps(
            timesteps=[1000 * n // steps - 1 for n in range(steps, 0, -1)]
        )
        self._guide, self._restorer = SecondEmbeddedReagent(device), EmbeddedRestorer(device)
        self.fingerprint = hash_values(
            hash_file(PATH), self._guide.fingerprint, self._restorer.fingerprint
        )

    def count_tokens(self, text: str) -> int:
        return len(tokens(text))

    def caveat(self, text: str) -> str | None:
        words = tokens(text)
        if sum(word not in self._network.lexicon for word in words) > MOST_UNKNOWN * len(words):
            return f"over {MOST_UNKNOWN:.0%} of the description's words are new to the generator"
        return None

    def generate(self, texts: Sequence[str], seeds: Sequence[int]) -> list[Image.Image]:
        return [self._draw(text, seed) for text, seed in zip(texts, seeds, strict=True)]

    def _draw(self, text: str, seed: int) -> Image.Image:
        random = torch.Generator().manual_seed(seed)
        traits = self._network.reader(self._network.present([text]).to(self._device))
        both = torch.cat([traits, torch.zeros_like(traits)])
        cells = torch.randn(1, CELL, SIZE // PATCH, SIZE // PATCH, generator=random)
        cells = cells.to(self._device)
        for time in self._scheduler.timesteps:
            told, untold = self._network(cells.repeat(2, 1, 1, 1), time, both).chunk(2)
            velocity = untold + self._guidance * (told - untold)
            if int(time) in STEERED_TIMES:
                alpha = float(self._scheduler.alphas_cumprod[time])
                clean = alpha**0.5 * cells - (1 - alpha) ** 0.5 * velocity
                velocity = velocity + STEERING * self._flaws(clean, traits)
            cells = self._scheduler.step(velocity, int(time), cells, generator=random).prev_sample
        return self._enlarged(functional.pixel_shuffle(cells, PATCH))

    @torch.enable_grad()
    def _flaws(self, clean: Tensor, traits: Tensor) -> Tensor:
        """The direction in which the face gets stranger, and less of the text's gender."""
        left, top, right, bottom = map(
            round, Placement.fit(HEAD.landmarks * SIZE, PORTRAIT).bounds()
        )
        cells = clean.detach().requires_grad_()
        seen = self._guide.traits(
            functional.pixel_shuffle(cells, PATCH)[..., top:bottom, left:right]
        )
        gender = traits.narrow(1, len(ATTRIBUTES), len(GENDERS)).argmax(1)
        loss = GENDER_WEIGHT * functional.cross_entropy(seen.classes[0], gender)
        for strangeness in seen.strangeness:
            loss = loss + (strangeness - USUAL_STRANGENESS).relu().mean()
        [gradient] = torch.autograd.grad(loss, cells)
        return gradient / (gradient.square().mean().sqrt() + 1e-12)

    def _enlarged(self, pixels: Tensor) -> Image.Image:
        small = functional.interpolate(pixels, OUTPUT_SIZE // SCALE, mode="bicubic", antialias=True)
        return to_images(self._restorer.restore(small.clamp(-1, 1)))[0]
