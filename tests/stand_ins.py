"""Seeded random weights in the publishers' architectures and file formats. They prove wiring."""

import sys
from importlib import import_module
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from unittest import mock

import numpy as np
import onnx
import torch
import torchvision
from diffusers import DDPMPipeline, DDPMScheduler, UNet2DModel
from onnx import helper, numpy_helper
from torch import nn

from facemodels.store import manifest
from tests import tiny_models

# What the stand-in detector always finds, as shares of a square photo's side.
FIXED_BOX = np.array([0.25, 0.2, 0.75, 0.85])
FIXED_LANDMARKS = np.array([[0.37, 0.46], [0.63, 0.48], [0.5, 0.6], [0.39, 0.72], [0.6, 0.74]])


def _save_graph(path, nodes, input_shape, outputs, constants):
    graph = helper.make_graph(
        nodes,
        path.stem,
        [helper.make_tensor_value_info("input", onnx.TensorProto.FLOAT, input_shape)],
        [helper.make_tensor_value_info(n, onnx.TensorProto.FLOAT, s) for n, s in outputs.items()],
        [numpy_helper.from_array(value, name) for name, value in constants.items()],
    )
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), path
    )
    return path


def save_onnx_recogniser(path, size=112, batch="N", scale=1.0):
    """A random projection of the coarse picture."""
    matrix = scale * np.random.default_rng(0).normal(size=(3 * (size // 4) ** 2, 512))
    nodes = [
        helper.make_node("AveragePool", ["input"], ["coarse"], kernel_shape=[4, 4], strides=[4, 4]),
        helper.make_node("Flatten", ["coarse"], ["flat"]),
        helper.make_node("MatMul", ["flat", "matrix"], ["embedding"]),
    ]
    shapes, constants = {"embedding": [batch, 512]}, {"matrix": matrix.astype(np.float32)}
    return _save_graph(path, nodes, [batch, 3, size, size], shapes, constants)


def save_onnx_detector(path, score=0.9):
    """SCRFD's nine outputs for any input size, with one face at the first anchor of stride 8."""
    first = {"score": [score], "box": FIXED_BOX * [-1, -1, 1, 1], "points": FIXED_LANDMARKS.ravel()}
    nodes = [
        helper.make_node("Shape", ["input"], ["size"], start=2, end=3),
        helper.make_node("Cast", ["size"], ["side"], to=onnx.TensorProto.FLOAT),
        helper.make_node("Mul", ["size", "size"], ["pixels"]),
    ]
    constants, outputs = {"start": np.array([0]), "unit": np.ones(1, np.float32)}, {}
    for kind, values in first.items():
        for stride in (8, 16, 32):
            name = f"{kind}{stride}"
            table = np.zeros((2 * (640 // stride) ** 2, len(values)), np.float32)
            table[0] = np.array(values) / (1 if kind == "score" else stride) * (stride == 8)
            constants |= {f"{name}.table": table, f"{name}.cell": np.array([stride**2 // 2])}
            nodes += [
                helper.make_node("Div", ["pixels", f"{name}.cell"], [f"{name}.count"]),
                helper.make_node(
                    "Slice", [f"{name}.table", "start", f"{name}.count"], [f"{name}.rows"]
                ),
                helper.make_node(
                    "Mul", [f"{name}.rows", "unit" if kind == "score" else "side"], [name]
                ),
            ]
            outputs[name] = [f"anchors{stride}", len(values)]
    return _save_graph(path, nodes, [1, 3, "height", "width"], outputs, constants)


def _randomised(build, size=None, channels=3):
    """With statistics and biases that matter, and weights that let the input reach the output."""
    torch.manual_seed(0)
    network = build()
    with torch.no_grad():
        for layer in network.modules():
            if isinstance(layer, nn.Conv2d | nn.Linear) and size:
                nn.init.normal_(layer.weight, std=(2 / layer.weight[0].numel()) ** 0.5)
            if isinstance(layer, nn.LayerNorm | nn.modules.batchnorm._BatchNorm):
                for tensor in (layer.weight, layer.bias):
                    if tensor is not None:
                        tensor += 0.1 * torch.randn_like(tensor)
                layer.momentum = 1.0
        if any(isinstance(layer, nn.BatchNorm2d) for layer in network.modules()):
            coarse = 2 * torch.rand(8, channels, 8, 8) - 1
            network.train()(nn.functional.interpolate(coarse, size, mode="bicubic"))
    return network.eval()


def save_deepface(folder, *files):
    from deepface.models.demography.pytorch import Age, Emotion, Gender, Race
    from deepface.models.facial_recognition.pytorch import ArcFace, Facenet, VGGFace

    networks = {
        manifest.DEEPFACE_AGE: (Age.base_model, 224),
        manifest.DEEPFACE_GENDER: (Gender.base_model, 224),
        manifest.DEEPFACE_RACE: (Race.base_model, 224),
        manifest.DEEPFACE_EMOTION: (Emotion.base_model, 48),
        manifest.DEEPFACE_VGG_FACE: (VGGFace.base_model, 224),
        manifest.DEEPFACE_FACENET512: (lambda: Facenet.InceptionResNetV1(512), 160),
        manifest.DEEPFACE_ARCFACE: (ArcFace.base_model, 112),
    }
    for file in files or networks:
        torch.save(_randomised(*networks[file]).state_dict(), folder / file.name)


def save_facenet(folder):
    from facenet_pytorch import InceptionResnetV1

    network = _randomised(lambda: InceptionResnetV1(classify=True, num_classes=8631), 160)
    path = folder / manifest.FACENET.name
    torch.save(network.state_dict(), path, _use_new_zipfile_serialization=False)


def upstream_facexformer():
    # Only the network's own package is imported: the one around it needs undeclared packages.
    [package] = find_spec("facexformer_pipeline").submodule_search_locations
    spec = spec_from_file_location("upstream_network", f"{package}/network/models/__init__.py")
    sys.modules.setdefault(spec.name, module_from_spec(spec))
    facexformer = import_module("upstream_network.facexformer")

    with mock.patch.object(facexformer, "swin_b", return_value=torchvision.models.swin_b()):
        return facexformer.FaceXFormer().eval()


def save_facexformer(folder):
    network = _randomised(upstream_facexformer)
    for name, weight in network.face_decoder.named_parameters():
        if weight.ndim == 2 and "_token." not in name:  # or the image would hardly matter
            nn.init.normal_(weight, std=(2 / weight.shape[1]) ** 0.5)
    (folder / "ckpts").mkdir()
    torch.save({"state_dict_backbone": network.state_dict(), "epoch": 1}, folder / "ckpts/model.pt")


def save_l2cs(folder):
    state = _randomised(torchvision.models.resnet50, 128).state_dict()
    del state["fc.weight"], state["fc.bias"]
    heads = {"yaw_gaze": (2048, 90), "pitch_gaze": (2048, 90), "finetune": (2051, 3)}
    for name, shape in heads.items():
        state |= nn.Linear(*shape).state_dict(prefix=f"fc_{name}.")
    torch.save(state, folder / manifest.L2CS.name, _use_new_zipfile_serialization=False)


def save_ddpm(folder):
    """The CelebA-HQ 256 architecture, whole."""
    torch.manual_seed(0)
    unet = UNet2DModel(
        sample_size=256, block_out_channels=(128, 128, 256, 256, 512, 512), layers_per_block=2,
        down_block_types=("DownBlock2D",) * 4 + ("AttnDownBlock2D", "DownBlock2D"),
        up_block_types=("UpBlock2D", "AttnUpBlock2D") + ("UpBlock2D",) * 4,
        attention_head_dim=None, downsample_padding=0, flip_sin_to_cos=False, freq_shift=1,
        norm_eps=1e-6,
    )  # fmt: skip
    assert sum(weight.numel() for weight in unet.parameters()) == 113_673_219
    DDPMPipeline(unet, DDPMScheduler()).save_pretrained(folder / "ddpm-celebahq-256")


def save_quick(folder):
    """Those that take seconds."""
    save_onnx_recogniser(folder / manifest.ARCFACE.name)
    save_onnx_detector(folder / manifest.SCRFD.name)
    save_deepface(
        folder, manifest.DEEPFACE_EMOTION, manifest.DEEPFACE_FACENET512, manifest.DEEPFACE_ARCFACE
    )
    save_facenet(folder)
    save_l2cs(folder)


def save_large(folder):
    save_deepface(
        folder, manifest.DEEPFACE_AGE, manifest.DEEPFACE_GENDER, manifest.DEEPFACE_RACE,
        manifest.DEEPFACE_VGG_FACE,
    )  # fmt: skip
    save_facexformer(folder)
    save_ddpm(folder)
    tiny_models.save_janus(folder / "Janus-Pro-1B", window=4000)
