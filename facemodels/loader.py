"""Loads each model once and only when it is needed, and knows which weights were loaded."""

from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, TypeVar, cast

from facemodels.devices import check_device, exact_cuda_kernels
from facemodels.errors import ModelError
from facemodels.generators import Sampling
from facemodels.language import Decoding
from facemodels.protocols import DiffusionPrior, LanguageModel, Model, TextToImage
from facemodels.registry import EMBEDDED_GENERATORS, MODELS, OLLAMA, entry_of, is_onnx_file
from facemodels.requirements import Needs, onnx_path, require
from facemodels.store.hub import Hub
from facemodels.store.lookup import Store, Weights
from facemodels.util.fingerprint import hash_values
from facemodels.util.paths import cache_home, own_weights
from facemodels.util.software_hash import shipped_weights_hash, software_hash

if TYPE_CHECKING:
    import torch

Role = TypeVar("Role", bound=Model)


class ModelLoader:
    def __init__(
        self, device: str = "cpu", offline: bool = False, allow_mismatched_weights: bool = False
    ) -> None:
        check_device(device)
        self.device_name, own = device, own_weights()
        self.hub = Hub(offline, cache_home() / "hub", own)
        self.store = Store(own, cache_home() / "weights", offline, allow_mismatched_weights)
        self.weights: dict[str, Weights] = {}
        """Third-party files and folders that are in use, by name."""
        self.devices: dict[str, str] = {}
        """Where each model in use runs."""
        self._loaded: dict[str, Model] = {}
        self._undo = ExitStack()

    @cached_property
    def device(self) -> "torch.device":
        import torch  # slow to import, and a run from the cache doesn't need it

        if self.device_name != "cpu":
            self._undo.enter_context(exact_cuda_kernels())
        return torch.device(self.device_name)

    def close(self) -> None:
        """Gives the calling program its own choice of CUDA kernels back."""
        self._undo.close()

    def inputs_hash(self, name: str) -> str:
        """A hash of everything that `get` would build the model from. It loads nothing."""
        weights = [(each.sha256, each.trust) for each in self._weights_of(name)]
        return hash_values(entry_of(name).factory, weights, self._shipped, software_hash())

    def require(self, needs: Needs) -> None:
        require(needs, self.store, self.hub)

    def get(self, name: str, role: type[Role]) -> Role:
        """A model of the registry, or the path of an ONNX recogniser."""
        if name not in self._loaded:
            self._loaded[name] = self._load(name)
        model = self._loaded[name]
        if not isinstance(model, role):
            raise ModelError(f"{name} can't serve as {role.__name__}. Choose another model.")
        return model

    def prior(self, name: str) -> DiffusionPrior:
        """A model of the registry, a diffusers folder, a hub id or a DDPM checkpoint."""
        if name in MODELS:
            return self.get(name, DiffusionPrior)
        from facemodels.prior import UNetPrior

        folder = self._folder(Needs(prior=name))
        return self._recorded(name, folder, UNetPrior(folder, self.device))

    def generator(self, name: str, sampling: Sampling) -> TextToImage:
        """The embedded one, or the folder or hub id of Janus-Pro or of a diffusers pipeline."""
        if name in EMBEDDED_GENERATORS:
            self.devices[name] = self.device_name
            embedded: TextToImage = resolve_name(EMBEDDED_GENERATORS[name])(sampling, self.device)
            return embedded
        folder = self._folder(Needs(generator=name))
        if (folder / "model_index.json").is_file():
            from facemodels.generators.pipeline import PipelineGenerator

            return self._recorded(name, folder, PipelineGenerator(folder, sampling, self.device))
        from facemodels.generators.janus import JanusGenerator

        return self._recorded(name, folder, JanusGenerator(folder, sampling, self.device))

    def language_model(self, name: str, decoding: Decoding) -> LanguageModel:
        """`ollama:MODEL`, or the folder or hub id of a transformers model."""
        if name.startswith(OLLAMA):
            from facemodels.language.ollama import Ollama

            return Ollama(name.removeprefix(OLLAMA), decoding, self.hub.offline)
        folder = self._folder(Needs(language_model=name))
        from facemodels.language.local import LocalLanguageModel

        return self._recorded(name, folder, LocalLanguageModel(folder, decoding, self.device))

    @cached_property
    def _shipped(self) -> str:
        return shipped_weights_hash()

    def _weights_of(self, name: str) -> list[Weights]:
        self.require(Needs((name,)))
        entry = entry_of(name)
        weights = [self.store.get(choice) for choice in entry.files]
        if is_onnx_file(name):
            from facemodels.published.onnx_files import onnx_weights

            weights = [onnx_weights(onnx_path(name))]
        self.weights |= {each.name: each for each in weights}
        self.devices[Path(name).name] = "cpu" if entry.cpu_only else self.device_name
        return weights

    def _load(self, name: str) -> Model:
        weights = self._weights_of(name)
        try:
            factory = resolve_name(entry_of(name).factory)
        except ImportError as error:  # such as OpenCV's, on a server without libGL
            raise ModelError(
                f"{name} can't be imported: {error}. Install what it names."
            ) from error
        if not entry_of(name).uses_torch:
            return cast(Model, factory(self.device_name, *weights))
        import torch

        with torch.random.fork_rng([]):  # a new network's first weights are drawn, on the CPU
            model: Model = factory(self.device, *weights)
        return model

    def _folder(self, need: Needs) -> Path:
        self.require(need)
        [get] = need.folders().values()
        return get(self.hub)

    def _recorded(self, name: str, folder: Path, model: Role) -> Role:
        name = Path(name).name
        self.weights[name] = Weights(name, folder, model.fingerprint, "unverified")
        self.devices[name] = self.device_name
        return model
