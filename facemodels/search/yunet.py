"""YuNet (Wu, Peng and Yu, 2023), through ONNX Runtime and without PyTorch."""

import os

import numpy as np
from PIL import Image

from facemodels.devices import thread_limit
from facemodels.errors import ModelError
from facemodels.imaging.faces import Face
from facemodels.search.found import Found, suppress
from facemodels.search.search import FaceSearch, Reach
from facemodels.store.lookup import Weights

STRIDES = (8, 16, 32)
OUTPUTS = [f"{kind}_{stride}" for stride in STRIDES for kind in ("cls", "obj", "bbox", "kps")]
LEAST_SCORE = 0.2
ERRORS_ONLY = 3


class YuNet:
    # A tile of this size stays in the processor's cache: three times as fast as a whole photo.
    reach = Reach(tile_px=704, largest_face_px=160, most_zoom=2)

    def __init__(self, weights: Weights) -> None:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read when the library is imported
        import onnxruntime

        self.fingerprint = weights.sha256
        options = onnxruntime.SessionOptions()
        options.log_severity_level = ERRORS_ONLY
        options.intra_op_num_threads = thread_limit() or 0
        # Idle threads would take the cores from the decoder and the encoder.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            self._session = onnxruntime.InferenceSession(
                str(weights.path), options, ["CPUExecutionProvider"]
            )
        except Exception as error:  # ONNX Runtime's errors share no other base
            raise ModelError(f"{weights.name} can't be loaded: {error}") from error

    def candidates(self, image: Image.Image, quickly: bool = False) -> list[Found]:
        width, height = (-(-side // STRIDES[-1]) * STRIDES[-1] for side in image.size)
        bgr = np.zeros((1, 3, height, width), np.float32)
        bgr[0, :, : image.height, : image.width] = np.asarray(image).transpose(2, 0, 1)[::-1]
        outputs, rows = self._session.run(OUTPUTS, {"input": bgr}), []
        for level, stride in enumerate(STRIDES):
            face, anything, box, points = (each[0] for each in outputs[4 * level : 4 * level + 4])
            scores = np.sqrt((face * anything).clip(0, 1))[:, 0]
            [cells] = np.nonzero(scores >= LEAST_SCORE)
            corner = np.stack(np.divmod(cells, width // stride)[::-1], axis=1)
            centre, half = corner + box[cells, :2], np.exp(box[cells, 2:]) / 2
            places = np.hstack([centre - half, centre + half, points[cells] + np.tile(corner, 5)])
            rows.append(np.column_stack([scores[cells], places * stride]))
        table = np.vstack(rows)
        table = table[np.argsort(-table[:, 0], kind="stable")]
        return [
            Found(Face(tuple(row[1:5]), tuple(zip(row[5::2], row[6::2], strict=True))), row[0])
            for row in table[suppress(table[:, 1:5])].tolist()
        ]


def search(device: str, weights: Weights) -> FaceSearch:
    return FaceSearch(YuNet(weights))
