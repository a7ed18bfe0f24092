"""Turn a device's name into a device that exists."""

import re

import torch

from facemodels.errors import ModelError


def resolve_device(name: str) -> torch.device:
    if not re.fullmatch(r"cpu|cuda(:(0|[1-9]\d?))?", name):
        raise ModelError(f"Unknown device {name!r}. Use cpu, cuda or cuda:N.")
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise ModelError(
            f"Device {name} was asked for, but PyTorch sees {torch.cuda.device_count()} CUDA "
            "devices. Use --device cpu, or check the driver and PyTorch's build."
        )
    return device
