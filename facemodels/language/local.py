"""An instruction model that transformers runs in this process."""

from pathlib import Path

import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer

from facemodels.errors import ModelError
from facemodels.language import Decoding
from facemodels.pretrained import load_whole, seeded
from facemodels.store.hub import hash_folder, loading


class LocalLanguageModel:
    def __init__(self, folder: Path, decoding: Decoding, device: torch.device) -> None:
        self._decoding, self._device = decoding, device
        local = {"local_files_only": True, "trust_remote_code": False}
        with loading(folder, "a language model"):
            self._config = AutoConfig.from_pretrained(folder, **local)
            self._tokenizer = AutoTokenizer.from_pretrained(folder, **local)
            two_parts = self._config.is_encoder_decoder
            kind = AutoModelForSeq2SeqLM if two_parts else AutoModelForCausalLM
            self._model = load_whole(kind, folder, device)
        self.fingerprint = hash_folder(folder)

    def reply(self, prompt: str, seed: int) -> tuple[str, bool]:
        inputs, limit = self._inputs(prompt), self._decoding.max_tokens
        echoed = 1 if self._config.is_encoder_decoder else inputs["input_ids"].shape[1]
        context = getattr(self._config, "max_position_embeddings", None)
        if context and echoed + limit > context:
            raise ModelError(
                f"The language model reads {context} tokens, and the prompt takes {echoed}. "
                "Lower -p llm_max_tokens, or choose another model."
            )
        temperature = self._decoding.temperature
        sampling = {"temperature": temperature} if temperature else {}
        with seeded(seed, self._device):
            made = self._model.generate(
                **inputs, max_new_tokens=limit, do_sample=bool(sampling), **sampling
            )
        tokens = made[0, echoed:]
        return self._tokenizer.decode(tokens, skip_special_tokens=True), len(tokens) < limit

    def _inputs(self, prompt: str) -> dict[str, torch.Tensor]:
        if self._tokenizer.chat_template:
            chat = [{"role": "user", "content": prompt}]
            inputs = self._tokenizer.apply_chat_template(
                chat,
                add_generation_prompt=True,
                enable_thinking=False,
                return_dict=True,
                return_tensors="pt",
            )
        else:
            inputs = self._tokenizer(prompt, return_tensors="pt", verbose=False)
        return dict(inputs.to(self._device))
