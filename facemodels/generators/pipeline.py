"""Any diffusers text-to-image pipeline."""

import inspect
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from diffusers import AutoPipelineForText2Image, DiffusionPipeline
from PIL import Image

from facemodels.generators import Sampling, cut_to
from facemodels.hub import Hub, hash_folder, loading
from facemodels.tensors import to_images


def download(hub_id: str, hub: Hub) -> Path:
    with hub.downloading(hub_id):
        return Path(
            DiffusionPipeline.download(hub_id, cache_dir=hub.cache, local_files_only=hub.offline)
        )


def _load(folder: Path) -> Any:
    try:
        return AutoPipelineForText2Image.from_pretrained(folder, local_files_only=True)
    except ValueError:  # its table leaves some text-to-image pipelines out
        return DiffusionPipeline.from_pretrained(folder, local_files_only=True)


class PipelineGenerator:
    def __init__(self, folder: Path, sampling: Sampling, device: torch.device) -> None:
        settings = {"num_inference_steps": sampling.steps, "guidance_scale": sampling.guidance}
        self._settings = {key: value for key, value in settings.items() if value is not None}
        with loading(folder, "a text-to-image pipeline"):
            self._pipeline = _load(folder).to(device)
            arguments = inspect.signature(self._pipeline.__call__).parameters
            for needed in ("prompt", "generator", *self._settings):
                if needed not in arguments:
                    raise ValueError(f"it takes no {needed}")
            # T5 and its like read as far as this argument says, whatever their tokenizer does.
            stated = getattr(arguments.get("max_sequence_length"), "default", None)
            self._windows = [
                (part, min(part.model_max_length, stated or part.model_max_length))
                for name, part in self._pipeline.components.items()
                if "tokenizer" in name and part is not None
            ]
            if not self._windows:
                raise ValueError("it has no tokenizer")
        self._pipeline.set_progress_bar_config(disable=True)
        self.fingerprint = hash_folder(folder)

    def count_tokens(self, text: str) -> int:
        return _length(self._windows[0][0], text)

    def caveat(self, text: str) -> str | None:
        passed = [window for part, window in self._windows if _length(part, text) > window]
        return cut_to(min(passed)) if passed else None

    def generate(self, texts: Sequence[str], seeds: Sequence[int]) -> list[Image.Image]:
        return [self._draw(text, seed) for text, seed in zip(texts, seeds, strict=True)]

    def _draw(self, text: str, seed: int) -> Image.Image:
        random = torch.Generator().manual_seed(seed)
        made = self._pipeline(prompt=text, generator=random, output_type="np", **self._settings)
        # The black picture that it gives instead would be scored as perfect privacy.
        if any(getattr(made, "nsfw_content_detected", None) or ()):
            raise RuntimeError("the pipeline's safety checker withheld the image")
        return to_images(torch.from_numpy(made.images).permute(0, 3, 1, 2) * 2 - 1)[0]


def _length(tokenizer: Any, text: str) -> int:
    return len(tokenizer(text, verbose=False)["input_ids"])
