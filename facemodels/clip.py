"""CLIP (Radford et al., 2021): images and texts in one space."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from transformers import CLIPModel, CLIPProcessor

from facemodels.pretrained import load_whole
from facemodels.store.hub import hash_folder, loading


class Clip:
    def __init__(self, folder: Path, device: torch.device) -> None:
        with loading(folder, "CLIP"):
            self._model = load_whole(CLIPModel, folder, device)
            self._processor = CLIPProcessor.from_pretrained(folder, local_files_only=True)
        self._device = device
        self.window: int = self._model.config.text_config.max_position_embeddings
        self.fingerprint = hash_folder(folder)

    def count_tokens(self, text: str) -> int:
        return len(self._processor.tokenizer(text, verbose=False)["input_ids"])

    def embed(
        self, images: Sequence[Image.Image], texts: Sequence[str]
    ) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """A text is cut to `window` tokens."""
        inputs = self._processor(
            text=list(texts), images=list(images), padding=True, truncation=True,
            max_length=self.window, return_tensors="pt",
        )  # fmt: skip
        found = self._model(**inputs.to(self._device))
        return found.image_embeds.float().cpu().numpy(), found.text_embeds.float().cpu().numpy()
