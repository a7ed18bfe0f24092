"""The suites' networks in PyTorch, as we run them, and in other runtimes. One thread, float32.

OpenVINO is no dependency: its rows need `pip install openvino`.
"""

import io
import sys
import warnings

import numpy as np
import pytest
import torch
from facenet_pytorch import ONet, PNet, RNet

from facemodels.devices import one_torch_thread
from facemodels.errors import ModelError
from facemodels.fused import FusedConvolution
from facemodels.loader import ModelLoader
from facemodels.protocols import Model

BATCH = 8
INPUTS = {
    "mtcnn-1": (1, 3, 131, 107),
    "mtcnn-2": (48, 3, 24, 24),
    "mtcnn-3": (6, 3, 48, 48),
    "embedded-recogniser": (BATCH, 3, 64, 64),
    "embedded-recogniser-2": (BATCH, 3, 48, 48),
    "embedded-recogniser-3": (BATCH, 3, 75, 75),
    "dlib": (BATCH, 3, 150, 150),
    "dinov2-small": (BATCH, 3, 140, 140),
}
STAGES = {"mtcnn-1": PNet, "mtcnn-2": RNet, "mtcnn-3": ONet}


class Forward(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, pixels):
        output = self.function(pixels)
        return output[0] if isinstance(output, tuple) else output


@pytest.fixture
def network(name, request, monkeypatch):
    if name in STAGES:
        return Forward(STAGES[name]().to(memory_format=torch.channels_last)).eval()
    request.getfixturevalue("real_weights" if name == "dinov2-small" else "dlib_weights")
    try:
        model = ModelLoader(offline=True).get(name, Model)
    except ModelError:
        pytest.skip(f"{name} is not on this machine: `bench models fetch --suite standard`")
    if name == "dinov2-small":
        positions = model._positions((10, 10))  # the exporter can trace neither these nor `mT`
        monkeypatch.setattr(model, "_positions", lambda _grid: positions)
        transposed = property(lambda each: each.transpose(-2, -1))
        monkeypatch.setattr(torch.Tensor, "mT", transposed)
        return Forward(model.class_tokens)
    return Forward(model._network.forward if name == "dlib" else model._network).eval()


def exported(network, pixels, monkeypatch):
    file = io.BytesIO()
    monkeypatch.setattr(FusedConvolution, "forward", FusedConvolution.unfused)
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(network, (pixels,), file, dynamo=False, input_names=["pixels"])
    return file.getvalue()


def in_pytorch(network, pixels, _monkeypatch):
    return lambda: network(pixels).numpy()


def in_onnx_runtime(network, pixels, monkeypatch):
    monkeypatch.setenv("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    options, inputs = onnxruntime.SessionOptions(), {"pixels": pixels.contiguous().numpy()}
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(exported(network, pixels, monkeypatch), options)
    return lambda: session.run(None, inputs)[0]


def in_openvino(network, pixels, monkeypatch):
    monkeypatch.setitem(sys.modules, "openvino_telemetry", None)  # it would report its import
    core, inputs = pytest.importorskip("openvino").Core(), pixels.contiguous().numpy()
    settings = {"INFERENCE_NUM_THREADS": 1, "INFERENCE_PRECISION_HINT": "f32"}
    compiled = core.compile_model(
        core.read_model(exported(network, pixels, monkeypatch)), "CPU", settings
    )
    return lambda: compiled(inputs)[0]


@pytest.mark.parametrize("runtime", [in_pytorch, in_onnx_runtime, in_openvino])
@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=pytest.mark.benchmark(group=name)) for name in INPUTS]
)
def test_runtime(timed, network, name, runtime, monkeypatch):
    pixels = torch.rand(INPUTS[name], generator=torch.Generator().manual_seed(0)) * 2 - 1
    pixels = pixels.contiguous(memory_format=torch.channels_last)
    with one_torch_thread(), torch.no_grad():
        expected = network(pixels).numpy()
        found = timed(runtime(network, pixels, monkeypatch), rounds=5)
    assert np.abs(found - expected).max() < 1e-4 * np.abs(expected).max()
