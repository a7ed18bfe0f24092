"""ONNX Runtime on the device that was asked for. Left alone, it falls back to the CPU."""

import os
from pathlib import Path
from typing import Any

import torch

from facemodels.devices import thread_limit
from facemodels.errors import ModelError

CUDA = "CUDAExecutionProvider"
ERRORS_ONLY = 3
# By default it uses TF32, and takes whichever convolution was fastest in a trial.
EXACT_KERNELS = {"use_tf32": 0, "cudnn_conv_algo_search": "HEURISTIC"}


def open_session(path: Path, device: torch.device) -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read when the library is imported
    import onnxruntime

    no_cuda = ModelError(
        f"Device {device} was asked for, but ONNX Runtime can't use CUDA. Replace the package "
        "onnxruntime with an onnxruntime-gpu that fits your CUDA version, or use --device cpu."
    )
    on_cuda = device.type == "cuda"
    if on_cuda and CUDA not in onnxruntime.get_available_providers():
        raise no_cuda
    options = onnxruntime.SessionOptions()
    options.log_severity_level = ERRORS_ONLY
    options.intra_op_num_threads = thread_limit() or 0
    options.use_deterministic_compute = on_cuda
    cuda = CUDA, {"device_id": device.index or 0, **EXACT_KERNELS}
    provider = cuda if on_cuda else "CPUExecutionProvider"
    session = onnxruntime.InferenceSession(str(path), options, [provider], enable_fallback=0)
    if on_cuda and session.get_providers()[0] != CUDA:
        raise no_cuda
    session.disable_fallback()
    return session
