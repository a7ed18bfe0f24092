"""A study's folder: which trials it holds, and their images under names that say nothing."""

import random
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Literal

from PIL import Image, ImageOps
from pydantic import BaseModel, ConfigDict

from bench.data.run_originals import source_photos
from bench.errors import UsageError
from bench.results.run_folder import image_path
from bench.results.schema import Run, Sample
from facemodels.errors import ImageError
from facemodels.imaging.images import encode_png, load_image
from facemodels.util.config_files import load_settings

Mode = Literal["real", "match"]
FILE = "study.json"
CONTROL = "(unprotected photos)"
SIZE = (384, 384)


class Trial(BaseModel):
    model_config = ConfigDict(extra="forbid")

    method: str
    file: str
    image: str
    choices: list[str] = []
    """The images to choose from, in `match` mode."""
    correct: int | None = None


class Study(BaseModel):
    model_config = ConfigDict(extra="forbid")

    format_version: Literal[1]
    mode: Mode
    seed: int
    trials: list[Trial]

    def order(self, participant: int) -> list[int]:
        # Only `random()` keeps its sequence from one Python release to the next.
        rng = random.Random(f"{self.seed} {participant}")
        return sorted(range(len(self.trials)), key=lambda _trial: rng.random())


def load_study(folder: Path) -> Study:
    if not (folder / FILE).is_file():
        raise UsageError(f"{folder} holds no study. Make one with `bench study create`.")
    return load_settings(folder / FILE, Study)


class _Designer:
    """No person is the subject of two trials, since one picture would give the other away."""

    def __init__(self, runs: Mapping[str, Run], data: Path | None, seed: int, images: Path) -> None:
        first = next(iter(runs.values()))
        self._photos, self._images = source_photos(first, data), images
        self._rng, self._people = random.Random(seed), defaultdict[int | str, list[Sample]](list)
        for sample in first.counted:
            self._people[sample.file if sample.person is None else sample.person].append(sample)
        self._unused = self._rng.sample(list(self._people), len(self._people))

    def trials(
        self, name: str, run: Run | None, count: int, choices: int | None
    ) -> Iterator[Trial]:
        # With the source among the choices, its background would give the answer.
        other_photo = bool(choices) and not (run and run.method.new_layout)
        fit = [who for who in self._unused if len(self._people[who]) > other_photo]
        if count and other_photo and all(len(each) == 1 for each in self._people.values()):
            controls_only = "" if run else ", or --controls 0 if all methods make new pictures"
            raise UsageError(
                "--mode match needs two photos of a person, and these runs know of nobody with "
                "two. Repeat them on such photos, with an identity column in --labels or a "
                f"folder for each person. Or use --mode real{controls_only}."
            )
        if len(self._people) < (choices or 0):
            raise UsageError(
                f"{choices} choices need as many people, and the runs have {len(self._people)}. "
                "Lower --choices, or run on more images."
            )
        if len(fit) < count:
            which = " with two photos" if other_photo else ""
            raise UsageError(
                f"{name} needs {count} people{which}, and {len(fit)} are left. Lower --per-method "
                "or --controls, or run on more images."
            )
        for who in fit[:count]:
            self._unused.remove(who)
            source, *others = self._rng.sample(self._people[who], len(self._people[who]))
            shown = image_path(run.folder, source.file) if run else self._photos[source.file]
            trial = Trial(method=name, file=source.file, image=self._copy(shown))
            if choices:
                strangers = self._rng.sample([p for p in self._people if p != who], choices - 1)
                lineup = [self._rng.choice(self._people[each]) for each in strangers]
                trial.correct = self._rng.randrange(choices)
                lineup.insert(trial.correct, others[0] if others else source)
                trial.choices = [self._copy(self._photos[each.file]) for each in lineup]
            yield trial

    def _copy(self, path: Path) -> str:
        """One size and one format for all, or those would tell the methods apart."""
        try:
            picture = ImageOps.fit(load_image(path), SIZE, Image.Resampling.LANCZOS)
        except ImageError as error:
            raise UsageError(f"{path} can't be read: {error}. Give whole run folders.") from None
        name = f"{self._rng.getrandbits(64):016x}.png"
        (self._images / name).write_bytes(encode_png(picture))
        return name


def _refuse_if_taken(folder: Path) -> None:
    if folder.is_file() or any(folder.glob("*")):
        raise UsageError(f"{folder} exists and is not empty. Choose a new folder for the study.")


def create(
    folder: Path,
    runs: Mapping[str, Run],
    data: Path | None,
    mode: Mode,
    counts: Sequence[int],
    choices: int,
    seed: int,
) -> Study:
    """`counts` are the trials of each run, and of the unprotected photos."""
    _refuse_if_taken(folder)
    for run in runs.values():
        if not run.complete:
            raise UsageError(f"{run.folder} is incomplete. Repeat its run.")
    per_method, controls = counts
    plan = [(CONTROL, None, controls), *((name, run, per_method) for name, run in runs.items())]
    plan.sort(key=lambda part: bool(part[1] and part[1].method.new_layout))  # the choosier first
    folder.parent.mkdir(parents=True, exist_ok=True)
    staged = Path(tempfile.mkdtemp(prefix=".", dir=folder.parent))  # only its owner can open it
    try:
        (staged / "images").mkdir()
        designer = _Designer(runs, data, seed, staged / "images")
        options = choices if mode == "match" else None
        trials = [trial for part in plan for trial in designer.trials(*part, options)]
        study = Study(format_version=1, mode=mode, seed=seed, trials=trials)
        (staged / FILE).write_text(study.model_dump_json(indent=2), encoding="utf-8")
        try:
            staged.replace(folder)  # of two commands, only the first can do this
        except OSError:
            _refuse_if_taken(folder)
            raise
    finally:
        shutil.rmtree(staged, ignore_errors=True)
    return study
