"""The models that a suite can name, each loaded once and only when it is needed."""

from pathlib import Path
from pkgutil import resolve_name
from typing import TypeVar

from facemodels.errors import ModelError
from facemodels.generators import Sampling
from facemodels.hub import TRANSFORMERS_WEIGHTS, Hub, require_transformers
from facemodels.language import Decoding
from facemodels.names import unknown_name
from facemodels.protocols import DiffusionPrior, LanguageModel, Model, TextToImage

# Each is called with the device.
MODELS = {
    "dlib-hog": "facemodels.detectors:DlibHog",
    "mtcnn": "facemodels.detectors:Mtcnn",
    "embedded-recogniser": "facemodels.embedded.models:EmbeddedRecogniser",
    "embedded-recogniser-2": "facemodels.embedded.models:SecondEmbeddedRecogniser",
    "embedded-judge": "facemodels.embedded.models:EmbeddedJudge",
    "embedded-reagent": "facemodels.embedded.models:EmbeddedReagent",
    "embedded-prior": "facemodels.prior:UNetPrior.embedded",
}
EMBEDDED_GENERATOR = "embedded-generator"
OLLAMA = "ollama:"

Role = TypeVar("Role", bound=Model)


class Catalogue:
    def __init__(
        self, device: str = "cpu", offline: bool = False, downloads: Path | None = None
    ) -> None:
        from facemodels.devices import resolve_device  # torch takes seconds to import

        self.device = resolve_device(device)
        self.hub = Hub(offline, downloads)
        self._loaded: dict[str, Model] = {}

    def get(self, name: str, role: type[Role]) -> Role:
        if name not in MODELS:
            raise ModelError(unknown_name("model", name, MODELS))
        if name not in self._loaded:
            self._loaded[name] = resolve_name(MODELS[name])(self.device)
        model = self._loaded[name]
        if not isinstance(model, role):
            raise ModelError(f"The model {name} is no {role.__name__}. Give the role to another.")
        return model

    def prior(self, name: str) -> DiffusionPrior:
        """A model of the catalogue, a diffusers folder or a hub id."""
        if name in MODELS:
            return self.get(name, DiffusionPrior)
        from facemodels.prior import WEIGHT_FILES, UNetPrior

        return UNetPrior(self.hub.folder(name, WEIGHT_FILES), self.device)

    def generator(self, name: str, sampling: Sampling) -> TextToImage:
        """The embedded one, or the folder or hub id of Janus-Pro or of a diffusers pipeline."""
        if name == EMBEDDED_GENERATOR:
            from facemodels.embedded.generator import EmbeddedGenerator

            return EmbeddedGenerator(sampling, self.device)
        require_transformers("Any generator but the embedded one")
        folder = self.hub.folder(name)
        if (folder / "model_index.json").is_file():
            from facemodels.generators.pipeline import PipelineGenerator, download

            if folder != Path(name).expanduser():
                folder = download(name, self.hub)
            return PipelineGenerator(folder, sampling, self.device)
        from facemodels.generators.janus import JanusGenerator

        return JanusGenerator(self.hub.folder(name, TRANSFORMERS_WEIGHTS), sampling, self.device)

    def language_model(self, name: str, decoding: Decoding) -> LanguageModel:
        """`ollama:MODEL`, or the folder or hub id of a transformers model."""
        if name.startswith(OLLAMA):
            from facemodels.language.ollama import Ollama

            return Ollama(name.removeprefix(OLLAMA), decoding, self.hub.offline)
        require_transformers("A language model outside Ollama")
        from facemodels.language.local import LocalLanguageModel

        folder = self.hub.folder(name, TRANSFORMERS_WEIGHTS)
        return LocalLanguageModel(folder, decoding, self.device)
