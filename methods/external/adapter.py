"""A Python function or object, from a file or an installed package."""

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from PIL import Image
from pydantic import ValidationError

from facemodels.errors import ImageError
from facemodels.imaging.images import as_image, hash_pixels
from facemodels.util.fingerprint import hash_values
from facemodels.util.suggestions import unknown_name
from methods.base import Context, ParameterError, Photo
from methods.external.base import Declaration, ExternalMethod, Made
from methods.external.plugins import Target
from methods.external.processes import DEFAULT_TIMEOUT_S, ExternalError, Worker
from methods.external.sources import hash_files, named_files, with_local_imports, without_logs
from methods.external.usage import Usage
from methods.external.values import parameter_values

FROM_THE_RUN = ("seed", "seeds", "device")


def load(worker: Worker, target: Target, timeout_s: float = DEFAULT_TIMEOUT_S) -> dict[str, Any]:
    roots = [str(root) for root in target.roots]
    try:
        found: dict[str, Any] = worker.ask(
            "load", target.module, target.attribute, roots, timeout_s=timeout_s
        )
    except ExternalError as error:
        raise ParameterError(f"{target.name} can't be loaded: {error}") from None
    if "offered" in found:
        problem = unknown_name("object", target.attribute, found["offered"])
        raise ParameterError(f"{Path(target.module).name}: {problem}")
    for name in FROM_THE_RUN:
        found["parameters"].pop(name, None)
    return found


def usage_of(target: Target) -> Usage:
    return Usage(target.roots[0] if target.roots else Path.cwd(), Path.cwd())


def code_of(target: Target, file: Path) -> set[Path]:
    """The source files that the object loaded from `file` may depend on."""
    code = with_local_imports([file], target.roots)
    if not target.roots:  # a plug-in, which may be installed in editable mode
        depth = target.module.count(".") - (file.name != "__init__.py")
        code |= set(file.parents[depth].rglob("*.py") if depth >= 0 else ())
    return code


class Adapter(ExternalMethod):
    def __init__(self, target: Target, given: Mapping[str, object], context: Context) -> None:
        super().__init__(context)
        self._target, self._given, self.usage = target, given, usage_of(target)
        self.models = {"source": self._start()}

    def close(self) -> None:
        self._worker.close()
        super().close()

    def restart(self) -> None:
        self._worker.close()
        if self._start() != self.models["source"]:
            self._worker.close()
            raise ExternalError("the method was edited during the run")

    def _start(self) -> str:
        """Returns the fingerprint of what was loaded."""
        self._worker, target, context = Worker(), self._target, self._context
        try:
            allowed = max(context.timeout_s or 0, DEFAULT_TIMEOUT_S)  # loading may download
            found = load(self._worker, target, allowed)
            self.values = parameter_values(found["parameters"], self._given, found["takes_any"])
            device = context.loader.device_name
            said = self._worker.ask("start", self.values, context.seed, device, timeout_s=allowed)
            self.usage.add(self._worker.ask("files_used", timeout_s=allowed))
            self.usage.add(("named", v) for v in self.values.values() if isinstance(v, str))
            self.takes_batches = said.pop("batched")
            self.declared = Declaration.model_validate({"name": target.name} | said)
            if self.declared.needs_dataset and not self.takes_batches:
                raise ExternalError("needs_dataset takes an object with a method `deidentify`")
        except BaseException as error:
            self._worker.close()
            if isinstance(error, ValidationError):
                error = ExternalError("`{loc[0]}`: {msg}".format_map(error.errors()[0]))
            if isinstance(error, ExternalError):
                raise ParameterError(f"{target.name} can't be started: {error}") from None
            raise
        return self._fingerprint(Path(found["file"]))

    def _fingerprint(self, file: Path) -> str:
        target = self._target
        files = code_of(target, file).union(without_logs(named_files(self.values.values(), Path())))
        return hash_values(hash_files(files), target.attribute, target.version)

    def make(self, photos: Sequence[Photo]) -> Made:
        if not self.takes_batches:
            return self._one_by_one(photos)
        made = self._call(photos)
        if len(photos) > 1 and not self.declared.needs_dataset and _has_repeats(photos, made):
            # A list that holds one buffer many times shows only what was written last.
            return self._one_by_one(photos)
        return made

    def _one_by_one(self, photos: Sequence[Photo]) -> Made:
        made: Made = []
        for photo in photos:
            try:
                made += self._call([photo])
            except ExternalError as error:
                made.append(error)
        return made

    def _call(self, photos: Sequence[Photo]) -> Made:
        if not self._worker.alive:
            self.restart()
        seeds = [photo.seeds(self._context.seed)[0] % 2**32 for photo in photos]
        allowed = (self._context.timeout_s or DEFAULT_TIMEOUT_S) * len(photos)
        images = [photo.image for photo in photos]
        outputs = self._worker.ask("deidentify", images, seeds, timeout_s=allowed)
        self.usage.add(self._worker.ask("files_used", timeout_s=DEFAULT_TIMEOUT_S))
        if len(outputs) != len(photos):
            raise ExternalError(f"the method returned {len(outputs)} images for {len(photos)}")
        return [_checked(output) for output in outputs]


def _has_repeats(photos: Sequence[Photo], made: Made) -> bool:
    """Whether different photos have one output."""
    outputs = [
        (photo, hash_pixels(output))
        for photo, output in zip(photos, made, strict=True)
        if isinstance(output, Image.Image)
    ]
    different = len({output for _, output in outputs})
    return different < len(outputs) and different < len({hash_pixels(p.image) for p, _ in outputs})


def _checked(output: object) -> Image.Image | Exception:
    try:
        if isinstance(output, bytes):  # a file's
            with tempfile.TemporaryDirectory() as scratch:
                (path := Path(scratch, "output")).write_bytes(output)
                return as_image(path)
        return as_image(output)
    except ImageError as error:
        return error
