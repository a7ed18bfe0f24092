"""The embedded text-to-image model: a small UNet, conditioned on a text's words and word pairs."""

import json
import re
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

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
from facemodels.errors import ModelError
from facemodels.generators import Sampling
from facemodels.imaging.tensors import to_images
from facemodels.util.fingerprint import hash_file

SIZE = 72
OUTPUT_SIZE = 256
TRAITS = len(ATTRIBUTES) + len(GENDERS) + len(EMOTIONS) + len(ETHNICITIES) + 1
STEPS = 20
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


def _path(name: str) -> Path:
    return WEIGHTS / f"{name}.safetensors"


def load_network(name: str = "generator") -> GeneratorNetwork:
    path = _path(name)
    try:
        with safe_open(path, "pt") as file:
            network = GeneratorNetwork(json.loads(file.metadata()["lexicon"]))
        network.load_state_dict(load_file(path))
    except (OSError, SafetensorError, RuntimeError) as error:
        raise ModelError(f"{path} is missing or damaged. Reinstall deidbench.") from error
    return network


class EmbeddedGenerator:
    NAME, GUIDANCE = "generator", 1.5

    def __init__(self, sampling: Sampling, device: torch.device) -> None:
        self._network = load_network(self.NAME).eval().requires_grad_(False)
        self._network.to(device).to(memory_format=torch.channels_last)
        self._device = device
        self._guidance = sampling.guidance or self.GUIDANCE
        self._scheduler, steps = DDPMScheduler(**schedule()), sampling.steps or STEPS
        # Listed, since diffusers' own spacing ends at -1 for some counts, which gives noise.
        self._scheduler.set_timesteps(
            timesteps=[1000 * n // steps - 1 for n in range(steps, 0, -1)]
        )
        self.fingerprint = hash_file(_path(self.NAME))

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
            cells = self._step(cells, velocity, int(time), traits, random)
        return self._enlarged(functional.pixel_shuffle(cells, PATCH))

    def _step(
        self, cells: Tensor, velocity: Tensor, time: int, traits: Tensor, random: torch.Generator
    ) -> Tensor:
        later: Tensor = self._scheduler.step(velocity, time, cells, generator=random).prev_sample
        return later

    def _enlarged(self, pixels: Tensor) -> Image.Image:
        return to_images(pixels)[0].resize((OUTPUT_SIZE, OUTPUT_SIZE), Image.Resampling.LANCZOS)
