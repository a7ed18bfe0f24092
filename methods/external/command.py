"""A program in any environment, described by a TOML file. No shell reads its arguments."""

import os
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Literal, Self

from PIL import Image
from pydantic import Field, model_validator

from facemodels.errors import ImageError
from facemodels.imaging.images import SUFFIXES, as_image, encode_png
from facemodels.util.config_files import load_settings
from facemodels.util.suggestions import unknown_name
from facemodels.video import VIDEO_SUFFIXES
from methods.base import Context, ParameterError, Photo
from methods.external.base import Declaration, ExternalMethod, Made
from methods.external.processes import (
    DEFAULT_TIMEOUT_S,
    ExternalError,
    kill_with_children,
    timed_out,
)
from methods.external.sources import hash_files, named_files, with_local_imports, without_logs
from methods.external.usage import Usage
from methods.external.values import parameter_values

POLL_S = 0.25
PLACEHOLDER = re.compile(r"\{(\w+)\}")
FROM_THE_RUN = ("input", "output", "seed", "device")


class CommandFile(Declaration):
    format_version: Literal[1] = 1
    command: list[str] = Field(min_length=1)
    parameters: dict[str, bool | int | float | str] = Field(default_factory=dict)
    timeout: float = Field(DEFAULT_TIMEOUT_S, gt=0)
    """Seconds for each image."""
    batch_size: int = Field(64, ge=1)
    """Images for each start of the program."""
    clips: bool = False
    """Whether the program takes a clip as a file. Otherwise it is shown the clip's faces."""

    @model_validator(mode="after")
    def _placeholders_fit(self) -> Self:
        used = PLACEHOLDER.findall(" ".join(self.command))
        for name in used:
            if name not in (known := [*FROM_THE_RUN, *self.parameters]):
                raise ValueError(unknown_name("placeholder", name, known))
        for name in ("input", *self.parameters):
            if name not in used:
                raise ValueError(f"command must use {{{name}}}.")
        for name in set(FROM_THE_RUN).intersection(self.parameters):
            raise ValueError(f"The run sets {{{name}}}. Give the parameter another name.")
        return self

    @property
    def declared_parameters(self) -> dict[str, dict[str, object]]:
        return {key: {"default": value} for key, value in self.parameters.items()}


class Command(ExternalMethod):
    declared: CommandFile

    def __init__(self, path: Path, given: Mapping[str, object], context: Context) -> None:
        super().__init__(context)
        self.declared, self._folder = load_settings(path, CommandFile), path.absolute().parent
        self.values = parameter_values(self.declared.declared_parameters, given)
        self.batch_size, (name, *arguments) = self.declared.batch_size, self.declared.command
        beside = self._folder / Path(name).expanduser() if Path(name).name != name else name
        if (program := shutil.which(beside)) is None:
            raise ParameterError(f"{path}: the program {name} can't be found, or can't be run.")
        self._program = str(Path(program).absolute())
        files = [path, Path(self._program), *self._named_files(arguments)]
        roots = {self._folder, *(file.parent for file in files if file.suffix == ".py")}
        self.models = {"source": hash_files(with_local_imports(without_logs(files), sorted(roots)))}
        self.usage = Usage(self._folder, self._folder)
        values = [self._folder / each for each in self.values.values() if isinstance(each, str)]
        self.usage.add(("named", file) for file in [*files, *values])
        programs = [file for file in self.usage.named if file.parent.name in ("bin", "Scripts")]
        self.usage.package_folders = {
            folder
            for program in programs
            for pattern in ("lib/python*/site-packages", "Lib/site-packages")
            for folder in program.parent.parent.glob(pattern)
        }

    def restart(self) -> None:
        """Each call starts the program anew."""

    def _named_files(self, arguments: Sequence[str]) -> list[Path]:
        """As in `script.py`, `--config=a.yaml` and `-m package`."""
        filled = [PLACEHOLDER.sub(lambda m: str(self.values.get(m[1], m[0])), a) for a in arguments]
        modules = [name.partition(".")[0] for flag, name in pairwise(filled) if flag == "-m"]
        words = [
            *filled,
            *(each.partition("=")[2] for each in filled),
            *(f"{m}.py" for m in modules),
        ]
        packages = (file for module in modules for file in (self._folder / module).rglob("*.py"))
        return [*named_files(words, self._folder), *packages]

    def make(self, photos: Sequence[Photo]) -> Made:
        with tempfile.TemporaryDirectory() as scratch:
            inputs, outputs = Path(scratch, "input"), Path(scratch, "output")
            inputs.mkdir()
            outputs.mkdir()
            sources = [inputs / f"{number:06}.png" for number in range(len(photos))]
            for source, photo in zip(sources, photos, strict=True):
                source.write_bytes(encode_png(photo.image))
            written = {source: source.stat().st_mtime_ns for source in sources}
            self._run(inputs, outputs, Path(scratch, "log"), len(photos))
            # Without {output}, the program writes beside its inputs or over them.
            place = outputs if "{output}" in " ".join(self.declared.command) else inputs
            made: dict[str, list[Path]] = {source.stem: [] for source in sources}
            for path in sorted(place.rglob("*")):
                if path.suffix.lower() in SUFFIXES and written.get(path) != path.stat().st_mtime_ns:
                    made.get("".join(re.findall(r"\d{6,}", path.stem)[:1]), []).append(path)
            return [_read(paths) for paths in made.values()]

    def make_clip(self, source: Path, target: Path, frames: int) -> None:
        """The program has its time for an image for each frame."""
        with tempfile.TemporaryDirectory() as scratch:
            inputs, outputs = Path(scratch, "input"), Path(scratch, "output")
            inputs.mkdir()
            outputs.mkdir()
            given = Path(shutil.copyfile(source, inputs / f"000000{source.suffix.lower()}"))
            written = {given: given.stat().st_mtime_ns}
            self._run(inputs, outputs, Path(scratch, "log"), frames)
            place = outputs if "{output}" in " ".join(self.declared.command) else inputs
            made = [
                path
                for path in sorted(place.rglob("*"))
                if path.suffix.lower() in VIDEO_SUFFIXES | {".gif"}
                and written.get(path) != path.stat().st_mtime_ns
            ]
            if len(made) != 1:
                raise ExternalError(f"the command wrote {len(made)} clips; it must write one")
            shutil.move(made[0], target)

    def _run(self, inputs: Path, outputs: Path, log: Path, count: int) -> None:
        context = self._context
        values = self.values | {
            "input": str(inputs),
            "output": str(outputs),
            "seed": context.seed,
            "device": context.loader.device_name,
        }
        arguments = [
            PLACEHOLDER.sub(lambda match: str(values[match[1]]), each)
            for each in self.declared.command[1:]
        ]
        with log.open("wb") as file:
            process = subprocess.Popen(
                [self._program, *arguments], cwd=self._folder, stdin=subprocess.DEVNULL,
                stdout=file, stderr=file, start_new_session=True,
            )  # fmt: skip
            try:
                _wait(process, log.parent, context.timeout_s or self.declared.timeout, count)
            finally:
                kill_with_children(process)
                process.wait()
        if process.returncode:
            said = log.read_text(encoding="utf-8", errors="replace").replace(str(log.parent), "")
            last = "".join(said.strip().splitlines()[-1:])[-300:]
            raise ExternalError(f"the command exited with status {process.returncode}: {last}")


def _wait(process: subprocess.Popen[bytes], scratch: Path, each_s: float, count: int) -> None:
    """A program may write everything at its end. Once it starts, each output has a time limit."""

    def images() -> int:
        return sum(
            Path(name).suffix.lower() in SUFFIXES
            for *_, names in os.walk(scratch)
            for name in names
        )

    allowed, since, seen = each_s * count, time.monotonic(), count
    while process.poll() is None:
        with suppress(subprocess.TimeoutExpired):
            process.wait(POLL_S)
        if (now := images()) > seen:
            allowed, since, seen = each_s, time.monotonic(), now
        if process.poll() is None and time.monotonic() - since > allowed:
            raise timed_out(allowed)


def _read(paths: Sequence[Path]) -> Image.Image | Exception:
    if len(paths) != 1:
        names = ", ".join(path.name for path in paths)
        return ExternalError(f"the command wrote {names or 'no file'} for it; it must write one")
    try:
        return as_image(paths[0])
    except ImageError as error:
        return error
