"""Load and sample a transformers model reproducibly, with no randomly initialised weights."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch


def load_whole(kind: Any, folder: Path, device: torch.device) -> Any:
    model, report = kind.from_pretrained(
        folder,
        dtype=torch.float32 if device.type == "cpu" else "auto",
        local_files_only=True,
        trust_remote_code=False,
        output_loading_info=True,
    )
    if report["missing_keys"]:  # transformers would leave them random
        raise ValueError(f"its weights lack {sorted(report['missing_keys'])[0]}")
    return model.eval().requires_grad_(False).to(device)


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """transformers samples from PyTorch's global generator, which the caller gets back intact."""
    with torch.random.fork_rng([device] if device.type == "cuda" else []):
        torch.manual_seed(seed)
        yield
