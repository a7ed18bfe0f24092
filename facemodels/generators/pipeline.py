"""Any diffusers text-to-image pipeline."""

import inspect
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import torch
from diffusers import AutoPipelineForText2Image, DiffusionPipeline
from diffusers.utils import logging
from PIL import Image
from torch import nn

from facemodels.generators import Sampling, cut_to
from facemodels.imaging.tensors import to_images
from facemodels.store.hub import Hub, hash_folder, loading

WITHHELD = ("nsfw_content_detected", "nsfw_detected", "watermark_detected")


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
        self._observed_windows: set[int] = set()
        self._pipeline.set_progress_bar_config(disable=True)
        self.fingerprint = hash_folder(folder)

    def count_tokens(self, text: str) -> int:
        return _length(self._windows[0][0], text)

    def caveat(self, text: str) -> str | None:
        """Ask after `generate`: only then is a window known that a pipeline keeps to itself."""
        passed = [window for part, window in self._windows if _length(part, text) > window]
        passed += [window for window in self._observed_windows if self._fewest(text) > window]
        return cut_to(min(passed)) if passed else None

    def generate(self, texts: Sequence[str], seeds: Sequence[int]) -> list[Image.Image]:
        return [self._draw(text, seed) for text, seed in zip(texts, seeds, strict=True)]

    def _draw(self, text: str, seed: int) -> Image.Image:
        random = torch.Generator().manual_seed(seed)
        with _quiet(), _tokens_read(self._pipeline) as read:
            made = self._pipeline(prompt=text, generator=random, output_type="np", **self._settings)
        self._observed_windows |= {count for count in read.values() if count < self._fewest(text)}
        # The blank picture that it gives instead would be scored as perfect privacy.
        if any(any(getattr(made, flag, None) or ()) for flag in WITHHELD):
            raise RuntimeError("the pipeline's safety checker withheld the image")
        return to_images(torch.from_numpy(made.images).permute(0, 3, 1, 2) * 2 - 1)[0]

    def _fewest(self, text: str) -> int:
        return min(_length(part, text) for part, _ in self._windows)


@contextmanager
def _tokens_read(pipeline: Any) -> Iterator[dict[nn.Module, int]]:
    """The longest row of tokens that each of a pipeline's networks is given."""
    read: dict[nn.Module, int] = {}

    def note(network: nn.Module, inputs: tuple[Any, ...], named: dict[str, Any]) -> None:
        ids = inputs[0] if inputs else named.get("input_ids")
        if isinstance(ids, torch.Tensor) and ids.ndim == 2 and not ids.is_floating_point():
            read[network] = max(read.get(network, 0), ids.shape[1])

    with ExitStack() as hooks:
        for part in pipeline.components.values():
            if isinstance(part, nn.Module):
                hooks.enter_context(part.register_forward_pre_hook(note, with_kwargs=True))
        yield read


@contextmanager
def _quiet() -> Iterator[None]:
    """diffusers logs what it cuts from a prompt, which here describes a real person."""
    level = logging.get_verbosity()
    logging.set_verbosity_error()
    try:
        yield
    finally:
        logging.set_verbosity(level)


def _length(tokenizer: Any, text: str) -> int:
    return len(tokenizer(text, verbose=False)["input_ids"])
