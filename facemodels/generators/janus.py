"""Janus-Pro (Chen et al., 2025), in the form that transformers loads."""

from collections.abc import Sequence
from pathlib import Path

import torch
from PIL import Image
from transformers import JanusForConditionalGeneration, JanusProcessor

from facemodels.errors import ModelError
from facemodels.generators import Sampling, cut_to
from facemodels.imaging.tensors import to_images
from facemodels.pretrained import load_whole, seeded
from facemodels.store.hub import hash_folder, loading

GUIDANCE = 5.0


class JanusGenerator:
    def __init__(self, folder: Path, sampling: Sampling, device: torch.device) -> None:
        if sampling.steps is not None:
            raise ModelError("Janus-Pro takes one step for each image token. Leave `steps` unset.")
        self._guidance = sampling.guidance or GUIDANCE
        if self._guidance <= 1:  # transformers' sampler then never merges its two halves
            raise ModelError("Janus-Pro needs a `guidance` above 1.")
        self._device = device
        with loading(folder, "Janus-Pro"):
            self._processor = JanusProcessor.from_pretrained(folder, local_files_only=True)
            self._model = load_whole(JanusForConditionalGeneration, folder, device)
            # Guidance blanks all of the prompt but two tokens. Checkpoints may not name this one.
            start = self._processor.tokenizer.convert_tokens_to_ids(
                self._processor.image_start_token
            )
            self._model.generation_config.generation_kwargs = {"boi_token_id": start}
            config = self._model.config
            self._window: int = (
                config.text_config.max_position_embeddings
                - config.vision_config.num_image_tokens
                - self._inputs("")["input_ids"].shape[1]
            )
        self.fingerprint = hash_folder(folder)

    def count_tokens(self, text: str) -> int:
        return len(self._tokens(text))

    def caveat(self, text: str) -> str | None:
        return cut_to(self._window) if self.count_tokens(text) > self._window else None

    def generate(self, texts: Sequence[str], seeds: Sequence[int]) -> list[Image.Image]:
        return [self._draw(text, seed) for text, seed in zip(texts, seeds, strict=True)]

    def _draw(self, text: str, seed: int) -> Image.Image:
        if self.caveat(text):
            text = self._processor.tokenizer.decode(self._tokens(text)[: self._window])
        with seeded(seed, self._device):
            # As the official sampler: transformers would keep only the 50 likeliest tokens.
            tokens = self._model.generate(
                **self._inputs(text), generation_mode="image", do_sample=True,
                guidance_scale=self._guidance, temperature=1.0, top_k=0, top_p=1.0,
            )  # fmt: skip
        return to_images(self._model.decode_image_tokens(tokens).permute(0, 3, 1, 2).float())[0]

    def _tokens(self, text: str) -> list[int]:
        return list(self._processor.tokenizer.encode(text, add_special_tokens=False))

    def _inputs(self, text: str) -> dict[str, torch.Tensor]:
        chat = [{"role": "user", "content": [{"type": "text", "text": text}]}]
        prompt = self._processor.apply_chat_template(chat, add_generation_prompt=True)
        inputs = self._processor(text=prompt, generation_mode="image", return_tensors="pt")
        return dict(inputs.to(self._device))
