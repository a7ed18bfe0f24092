"""The models that a suite can name, each loaded once and only when it is needed."""

from pathlib import Path
from pkgutil import resolve_name
from typing import TypeVar

from facemodels.errors import ModelError
from facemodels.names import unknown_name
from facemodels.protocols import DiffusionPrior, Model

# Each is called with the device.
MODELS = {
    "dlib-hog": "facemodels.detectors:DlibHog",
    "mtcnn": "facemodels.detectors:Mtcnn",
    "embedded-recogniser": "facemodels.embedded.models:EmbeddedRecogniser",
    "embedded-judge": "facemodels.embedded.models:EmbeddedJudge",
    "embedded-reagent": "facemodels.embedded.models:EmbeddedReagent",
    "embedded-prior": "facemodels.prior:UNetPrior.embedded",
}

Role = TypeVar("Role", bound=Model)


class Catalogue:
    def __init__(
        self, device: str = "cpu", offline: bool = False, downloads: Path | None = None
    ) -> None:
        from facemodels.devices import resolve_device  # torch takes seconds to import

        self.device = resolve_device(device)
        self._offline, self._downloads = offline, downloads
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
        from facemodels.prior import UNetPrior, download

        folder = Path(name).expanduser()
        if not folder.is_dir():
            folder = download(name, self._offline, self._downloads)
        return UNetPrior(folder, self.device)
