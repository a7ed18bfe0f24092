"""What a piece of work will load, and the check that all of it is there before the work starts."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from facemodels.errors import ModelError, NotHere
from facemodels.registry import (
    EMBEDDED_GENERATORS,
    MODELS,
    OLLAMA,
    REMOVED_GENERATORS,
    entry_of,
    is_onnx_file,
)
from facemodels.store.hub import DIFFUSERS_WEIGHTS, TRANSFORMERS_WEIGHTS, Hub
from facemodels.store.lookup import Store
from facemodels.util.extras import require_package

CHECKPOINT_SUFFIXES = (".ckpt", ".pt", ".pth")


@dataclass(frozen=True)
class Needs:
    models: tuple[str, ...] = ()
    prior: str | None = None
    generator: str | None = None
    language_model: str | None = None

    def and_models(self, *names: str) -> "Needs":
        return replace(self, models=tuple(dict.fromkeys((*names, *self.models))))

    def folders(self) -> dict[str, Callable[[Hub], Path]]:
        """By name, how to get each model that is a folder or a hub id."""
        found: dict[str, Callable[[Hub], Path]] = {}
        if self.prior and self.prior not in MODELS:
            found[self.prior] = partial(_prior_path, name=self.prior)
        if self.generator and self.generator not in EMBEDDED_GENERATORS:
            found[self.generator] = partial(_generator_folder, name=self.generator)
        if (name := self.language_model) and not name.startswith(OLLAMA):
            found[name] = partial(Hub.folder, name=name, weights=TRANSFORMERS_WEIGHTS)
        return found


def _prior_path(hub: Hub, name: str) -> Path:
    path = Path(name).expanduser()
    if path.suffix not in CHECKPOINT_SUFFIXES or path.is_dir():
        return hub.folder(name, DIFFUSERS_WEIGHTS)
    for file in (path, hub.own / path) if hub.own else (path,):
        if file.is_file():
            return file
    raise ModelError(f"There is no file {name}. Check the path, or put it in BENCH_WEIGHTS.")


def _generator_folder(hub: Hub, name: str) -> Path:
    if successor := REMOVED_GENERATORS.get(name):
        raise ModelError(f"{name} was removed in 0.2.0. Use {successor}.")
    if folder := hub.local(name):
        return folder
    if (hub.folder(name) / "model_index.json").is_file():
        from facemodels.generators.pipeline import download

        return download(name, hub)
    return hub.folder(name, TRANSFORMERS_WEIGHTS)


def require(needs: Needs, store: Store, hub: Hub) -> None:
    """Fetch what is missing, or name all of it in one error."""
    problems = _problems(needs, store, replace(hub, offline=True))
    # Gigabytes are not fetched for a run that can't start anyway.
    if problems and not hub.offline and all(isinstance(each, NotHere) for each in problems):
        problems = _problems(needs, store, hub)
    if not problems:
        return
    lines = list(dict.fromkeys(map(str, problems)))
    message = lines[0] if len(lines) == 1 else "\n  - ".join(["Missing or unusable:", *lines])
    if any(isinstance(each, NotHere) for each in problems):
        message += (
            "\nPut what you fetch yourself, packed or not, in "
            + (
                f"{hub.own} (BENCH_WEIGHTS)."
                if hub.own
                else "a folder, and set BENCH_WEIGHTS to it."
            )
            + " A run without --offline downloads what it can." * hub.offline
        )
    raise ModelError(message)


def _problems(needs: Needs, store: Store, hub: Hub) -> list[ModelError]:
    problems = []
    for check in _checks(needs, store, hub):
        try:
            check()
        except ModelError as error:
            problems.append(error)
    return problems


def _checks(needs: Needs, store: Store, hub: Hub) -> Iterator[Callable[[], object]]:
    entries, folders = [entry_of(name) for name in needs.models], needs.folders()
    packages = [package for entry in entries for package in entry.packages]
    if {needs.generator, needs.language_model} & folders.keys():
        packages.append("transformers")
    yield from (partial(require_package, name) for name in dict.fromkeys(packages))
    yield from (partial(onnx_path, name) for name in needs.models if is_onnx_file(name))
    for choice in dict.fromkeys(choice for entry in entries for choice in entry.files):
        yield partial(store.get, choice, download=not hub.offline)
    yield from (partial(get, hub) for get in folders.values())


def onnx_path(name: str) -> Path:
    if not (path := Path(name).expanduser()).is_file():
        raise ModelError(f"There is no file {name}. Check the path.")
    return path
