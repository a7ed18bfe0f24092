"""A user's ONNX file, whose weights may lie in other files beside it."""

from pathlib import Path

import onnx
from onnx.external_data_helper import ExternalDataInfo, uses_external_data

from facemodels.store.hub import loading
from facemodels.store.lookup import Weights
from facemodels.util.fingerprint import hash_file, hash_values


def onnx_weights(path: Path) -> Weights:
    with loading(path, "an ArcFace-style recogniser"):
        graph = onnx.load(path, load_external_data=False).graph
        constants = [attribute.t for node in graph.node for attribute in node.attribute]
        external = filter(uses_external_data, [*graph.initializer, *constants])
        beside = sorted({ExternalDataInfo(tensor).location for tensor in external})
        hashes = [hash_file(each) for each in (path, *(path.parent / name for name in beside))]
    return Weights(path.name, path, hash_values(hashes) if beside else hashes[0], "unverified")
