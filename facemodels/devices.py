"""Whether a device exists, which kernels it may use, and whether its memory ran out."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from threadpoolctl import threadpool_limits

from facemodels.errors import ModelError

OUT_OF_MEMORY = re.compile(
    "out of memory"  # PyTorch and CUDA on a GPU
    "|can't allocate memory|not enough memory"  # PyTorch on the CPU, and the same on Windows
    "|_ALLOC(ATION)?_FAILED"  # cuBLAS and cuDNN
    "|failed to allocate|available memory of"  # ONNX Runtime and OpenCV
    "|bad[_ ]alloc",  # C++
    re.IGNORECASE,
)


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


@contextmanager
def exact_cuda_kernels() -> Iterator[None]:
    """Full float32 instead of TF32, and a deterministic kernel wherever PyTorch has one."""
    import torch

    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")  # or cuBLAS isn't deterministic
    cudnn, matmul = torch.backends.cudnn, torch.backends.cuda.matmul
    with ExitStack() as undo:
        for backend, flag in ((cudnn, "allow_tf32"), (matmul, "allow_tf32"), (cudnn, "benchmark")):
            with suppress(RuntimeError):  # it can't be read once a program has set fp32_precision
                undo.callback(setattr, backend, flag, getattr(backend, flag))
            setattr(backend, flag, False)
        undo.callback(torch.set_deterministic_debug_mode, torch.get_deterministic_debug_mode())
        torch.set_deterministic_debug_mode("warn")  # FLUID's gradients through resizing have none
        yield


def thread_limit() -> int | None:
    """Workers, schedulers and test runners set `OMP_NUM_THREADS`. ONNX Runtime ignores it."""
    threads = os.environ.get("OMP_NUM_THREADS", "")
    return int(threads) if threads.isdecimal() else None


@contextmanager
def one_torch_thread() -> Iterator[None]:
    """It doesn't import PyTorch, which a run from the cache does without."""
    with ExitStack() as undo:
        if (torch := sys.modules.get("torch")) and (threads := torch.get_num_threads()) > 1:
            undo.callback(torch.set_num_threads, threads)
            torch.set_num_threads(1)
        yield


@contextmanager
def one_thread() -> Iterator[None]:
    """While other threads or processes have the other cores. Idle BLAS threads would spin there."""
    with threadpool_limits(1, "blas"), one_torch_thread():
        yield


def is_out_of_memory(error: BaseException) -> bool:
    return isinstance(error, MemoryError) or bool(OUT_OF_MEMORY.search(str(error)))
