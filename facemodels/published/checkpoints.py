"""Load a PyTorch checkpoint without running any code that it holds."""

import pickle
import zipfile
from collections.abc import Callable
from typing import Any, TypeVar

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from facemodels.store.hub import loading
from facemodels.store.lookup import Weights

Network = TypeVar("Network", bound=nn.Module)


def load_network(
    build: Callable[[], Network],
    weights: Weights,
    device: torch.device,
    select: Callable[[Any], dict[str, Tensor]] = dict,
) -> Network:
    """`select` takes the state out of the checkpoint. It must fill the network exactly."""
    with torch.device("meta"):  # there is then no random weight that could be left in place
        network = build()
    with loading(weights.path, f"the weights of {type(network).__name__}"):
        network.load_state_dict(select(read_checkpoint(weights)), assign=True)
        return network.float().eval().requires_grad_(False).to(device)


def read_checkpoint(weights: Weights) -> Any:
    if weights.path.suffix == ".safetensors":
        return load_file(weights.path)
    try:
        mmap = zipfile.is_zipfile(weights.path)
        return torch.load(weights.path, map_location="cpu", weights_only=True, mmap=mmap)
    except pickle.UnpicklingError:  # PyTorch's own message advises loading it unsafely
        raise ValueError(_why_refused(weights)) from None


def _why_refused(weights: Weights) -> str:
    if weights.trust != "verified":
        return "it is damaged, or holds more than tensors. Delete or replace it"
    return (
        "it is the publisher's file, intact, but it holds Python objects that could run code, so "
        "PyTorch refuses it. If you trust it, save only its tensors under this name in "
        "BENCH_WEIGHTS, and pass --allow-mismatched-weights"
    )
