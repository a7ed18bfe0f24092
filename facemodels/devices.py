"""Check that a device exists, and recognise out-of-memory errors."""

import re

from facemodels.errors import ModelError

# PyTorch's on a GPU and on the CPU, and ONNX Runtime's.
OUT_OF_MEMORY = re.compile("out of memory|can't allocate memory|failed to allocate", re.IGNORECASE)


def check_device(name: str) -> None:
    if not re.fullmatch(r"cpu|cuda(:(0|[1-9]\d?))?", name):
        raise ModelError(f"Unknown device {name!r}. Use cpu, cuda or cuda:N.")
    if name == "cpu":
        return
    import torch  # slow to import, and a run from the cache doesn't need it

    if (torch.device(name).index or 0) >= torch.cuda.device_count():
        raise ModelError(
            f"Device {name} was asked for, but PyTorch sees {torch.cuda.device_count()} CUDA "
            "devices. Use --device cpu, or check the driver and PyTorch's build."
        )


def is_out_of_memory(error: BaseException) -> bool:
    return isinstance(error, MemoryError) or bool(OUT_OF_MEMORY.search(str(error)))
