"""Each weight file under its publisher's name, with its source, licence and pinned hash."""

from dataclasses import dataclass


@dataclass(frozen=True)
class HubFile:
    """A file on the Hugging Face hub."""

    repository: str
    path: str
    revision: str
    """A commit, wherever one is known."""

    @property
    def url(self) -> str:
        return f"https://huggingface.co/{self.repository}/resolve/{self.revision}/{self.path}"


@dataclass(frozen=True)
class WeightFile:
    name: str
    megabytes: int
    licence: str
    urls: tuple[str, ...] = ()
    """Tried in order, and then `hub`. With neither, the file is fetched by hand from `page`."""
    sha256: str | None = None
    """Of the unpacked file."""
    archive: str | None = None
    """The .zip or .bz2 file that it is published in."""
    folder: str = ""
    """The subfolder in which its publisher's tools keep it."""
    page: str = ""
    hub: HubFile | None = None

    @property
    def source(self) -> str:
        return self.urls[0] if self.urls else self.hub.url if self.hub else self.page

    @property
    def downloads(self) -> list[str | HubFile]:
        return [*self.urls, self.hub] if self.hub else [*self.urls]

    @property
    def places(self) -> list[str]:
        """Where it may lie in the user's folder of weights."""
        places = [self.name, f"./{self.folder}/{self.name}"]
        if hub := self.hub:
            owner_and_name = hub.repository, hub.repository.partition("/")[2]
            places += [f"{folder}/{hub.path}" for folder in owner_and_name]
        return places


Choice = tuple[WeightFile, ...]
"""Files that can stand for each other, the preferred one first."""


def _buffalo(name: str, megabytes: int, sha256: str) -> WeightFile:
    url = "https://github.com/deepinsight/insightface/releases/download/model-zoo/buffalo_l.zip"
    licence = "Non-commercial research"
    return WeightFile(name, megabytes, licence, (url,), sha256, "buffalo_l.zip", "buffalo_l")


def _deepface(name: str, megabytes: int) -> WeightFile:
    url = f"https://github.com/serengil/deepface_models/releases/download/v1.0/{name}"
    hub = HubFile("serengil/deepface", name, "main")
    return WeightFile(name, megabytes, "That of the model DeepFace converted", (url,), hub=hub)


def _dlib(name: str, megabytes: int, sha256: str) -> WeightFile:
    places = "https://dlib.net/files", "https://github.com/davisking/dlib-models/raw/master"
    urls = tuple(f"{place}/{name}.bz2" for place in places)
    return WeightFile(name, megabytes, "Public domain", urls, sha256, f"{name}.bz2")


ARCFACE = _buffalo(
    "w600k_r50.onnx", 174, "4c06341c33c2ca1f86781dab0e829f88ad5b64be9fba56e56bc9ebdefc619e43"
)
SCRFD = _buffalo(
    "det_10g.onnx", 17, "5838f7fe053675b1c7a08b633df49e7af5495cee0493c7dcf6697200b85b5b91"
)
ALEXNET = WeightFile(
    "alexnet-owt-7be5be79.pth",
    244,
    "That of torchvision and ImageNet",
    ("https://download.pytorch.org/models/alexnet-owt-7be5be79.pth",),
)
INCEPTION = WeightFile(
    "weights-inception-2015-12-05-6726825d.pth",
    96,
    "That of the TensorFlow model that torch-fidelity converted",
    (
        "https://github.com/toshas/torch-fidelity/releases/download/v0.2.0/"
        "weights-inception-2015-12-05-6726825d.pth",
    ),
)
DEEPFACE_AGE = _deepface("age_model_weights.pth", 540)
DEEPFACE_GENDER = _deepface("gender_model_weights.pth", 540)
DEEPFACE_RACE = _deepface("race_model_single_batch.pth", 540)
DEEPFACE_EMOTION = _deepface("facial_expression_model_weights.pth", 6)
DEEPFACE_VGG_FACE = _deepface("vgg_face_weights.pth", 580)
DEEPFACE_FACENET512 = _deepface("facenet512_weights.pth", 94)
DEEPFACE_ARCFACE = _deepface("arcface_weights.pth", 137)
DLIB_RESNET = _dlib(
    "dlib_face_recognition_resnet_model_v1.dat",
    22,
    "55533b28a95800a551ba546ba62fe69625c7e95a7061c338adffead08719da30",
)
DLIB_LANDMARKS = _dlib(
    "shape_predictor_5_face_landmarks.dat",
    9,
    "c4b1e9804792707d3a405c2c16a80a20269e6675021f64a41d30fffafbc41888",
)
FACENET = WeightFile(
    "20180402-114759-vggface2.pt",
    112,
    "Not confirmed; trained on VGGFace2",
    (
        "https://github.com/timesler/facenet-pytorch/releases/download/v2.2.9/"
        "20180402-114759-vggface2.pt",
    ),
    "281cebca8662831adb987a874bdcb36e73f5b1c6dc5ee5878f305e985625d99b",
)
FACEXFORMER = WeightFile(
    "model.pt",
    1105,
    "Not confirmed; its code is MIT",
    hub=HubFile("kartiknarayan/facexformer", "ckpts/model.pt", "main"),
    sha256="327a755849ba64d336fb96589ff87b27e84a12be1ecf8bcfaa503d66f803286d",
    folder="ckpts",
)
L2CS = WeightFile(
    "L2CSNet_gaze360.pkl",
    92,
    "Not confirmed; assume research only",
    page="https://github.com/Ahmednull/L2CS-Net (its link is reported dead)",
)
L2CS_PORT = WeightFile(
    "l2cs_gaze360_resnet50.safetensors",
    92,
    L2CS.licence,
    hub=HubFile("py-feat/l2cs", "l2cs_gaze360_resnet50.safetensors", "main"),
)
DINOV2_SMALL = WeightFile(
    "dinov2-small.safetensors",
    88,
    "Apache-2.0",
    hub=HubFile(
        "facebook/dinov2-small", "model.safetensors", "ed25f3a31f01632728cabb09d1542f84ab7b0056"
    ),
    sha256="ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
)
YUNET = WeightFile(
    "yunet_n_dynamic.onnx",
    1,
    "Apache-2.0; trained on WIDER FACE",
    (
        "https://raw.githubusercontent.com/ShiqiYu/libfacedetection.train/"
        "0047ac24afb1a50a0c6105001c89d1b5b805dbf1/onnx/yunet_n_dynamic.onnx",
    ),
    "104ee26c71d5c270ce79a6b3dced91c91013260d29a6bf18f9296c5b8c4c2b12",
)
# Models that are whole folders on the Hugging Face hub. No hash of theirs is known.
FOLDER_LICENCES = {
    "google/ddpm-celebahq-256": "Not confirmed; trained on CelebA-HQ",
    "deepseek-community/Janus-Pro-1B": "DeepSeek Model License",
}
FOLDER_REVISIONS = {"google/ddpm-celebahq-256": "cd5c944777ea2668051904ead6cc120739b86c4d"}
