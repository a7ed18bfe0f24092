"""What `--device cuda` switches, which can be seen without a GPU, and running out of memory."""

from functools import partial
from pathlib import Path

import onnxruntime
import pytest
import torch

from bench.execution.options import Options
from bench.execution.session import open_session
from bench.execution.setup import versions
from facemodels.published import onnx_sessions
from facemodels.util.adaptive_batch import AdaptiveBatch


def kernel_settings():
    return {
        "tf32": (torch.backends.cudnn.allow_tf32, torch.backends.cuda.matmul.allow_tf32),
        "benchmark": torch.backends.cudnn.benchmark,
        "deterministic": torch.are_deterministic_algorithms_enabled(),
    }


def test_a_cuda_run_uses_exact_kernels_and_gives_the_program_its_own_back(monkeypatch, request):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    for backend, flag in (
        (torch.backends.cuda.matmul, "allow_tf32"),
        (torch.backends.cudnn, "benchmark"),
    ):
        setattr(backend, flag, True)
        request.addfinalizer(partial(setattr, backend, flag, False))
    own = {"tf32": (True, True), "benchmark": True, "deterministic": False}
    exact = {"tf32": (False, False), "benchmark": False, "deterministic": True}
    for device, expected in (("cpu", own), ("cuda", exact)):
        with open_session(Options(device=device)) as session:
            assert session.loader.device.type == device
            assert kernel_settings() == expected
        assert kernel_settings() == own


def test_onnx_runtime_is_asked_for_exact_cuda_kernels(monkeypatch):
    def refuse(_path, options, providers, **_):
        raise LookupError(options, providers)

    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [onnx_sessions.CUDA])
    monkeypatch.setattr(onnxruntime, "InferenceSession", refuse)
    with pytest.raises(LookupError) as asked:
        onnx_sessions.open_session(Path("a.onnx"), torch.device("cuda:1"))
    options, [(_, settings)] = asked.value.args
    assert options.use_deterministic_compute
    assert settings == {"device_id": 1, "use_tf32": 0, "cudnn_conv_algo_search": "HEURISTIC"}


def test_the_gpu_build_of_onnx_runtime_is_among_the_recorded_versions(tmp_path, monkeypatch):
    (installed := tmp_path / "onnxruntime_gpu-1.2.3.dist-info").mkdir()
    (installed / "METADATA").write_text("Name: onnxruntime-gpu\nVersion: 1.2.3\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert versions.__wrapped__()["onnxruntime-gpu"] == "1.2.3"


def failing_on_two(message):
    def work(batch):
        if len(batch) > 1:
            raise RuntimeError(message)
        return batch

    return work


@pytest.mark.parametrize(
    "message",
    [
        "CUDA out of memory. Tried to allocate 2.00 GiB",
        "DefaultCPUAllocator: can't allocate memory: you tried to allocate 8 bytes",
        "DefaultCPUAllocator: not enough memory: you tried to allocate 8 bytes.",
        "CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`",
        "cuDNN error: CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED",
        "Available memory of 0 is smaller than requested bytes of 256",
        "std::bad_alloc",
    ],
)
def test_a_batch_shrinks_however_the_lack_of_memory_is_worded(message):
    assert AdaptiveBatch("net").map(failing_on_two(message), [1, 2, 3]) == [1, 2, 3]


def test_another_error_is_not_taken_for_a_lack_of_memory():
    with pytest.raises(RuntimeError, match="illegal memory access"):
        AdaptiveBatch("net").map(failing_on_two("CUDA error: an illegal memory access"), [1, 2])
