"""`bench.run` and `bench.score`. The commands of the same names call these."""

import os
import uuid
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from pathlib import Path

from PIL import Image

from bench import defaults
from bench.attackers import parse_attackers
from bench.cache import Cache
from bench.datasets import load_dataset
from bench.errors import UsageError, as_usage_errors
from bench.observe import Observer, scoring_models
from bench.outputs import FolderOutputs, MethodOutputs
from bench.result import MethodRecord, Run
from bench.runner import execute
from bench.siblings import ROOT
from bench.suite import load_suite
from facemodels.catalogue import Catalogue
from facemodels.fingerprint import hash_file, hash_values
from facemodels.needs import Needs
from methods.base import Context, Parameters
from methods.baselines import EachPhoto
from methods.registry import find_method

PathLike = str | os.PathLike[str]
ImageFunction = Callable[[Image.Image], Image.Image]


def run(
    method: str | ImageFunction,
    data: PathLike | None = None,
    *,
    parameters: Mapping[str, object] | None = None,
    new_layout: bool = False,
    out: PathLike | None = None,
    suite: PathLike = defaults.SUITE,
    attackers: Sequence[PathLike] | PathLike = (),
    labels: PathLike | None = None,
    limit: int | None = None,
    seed: int | None = None,
    device: str = defaults.DEVICE,
    batch_size: int | None = None,
    offline: bool = False,
    allow_mismatched_weights: bool = False,
    cache: bool = True,
    progress: bool = True,
) -> Run:
    """De-identify a folder of photos, or the built-in sample, and score the outputs.

    `method` is a name from `bench list`, or a function from one PIL image to another; pass
    `new_layout` if that function moves the face. `parameters` are the `-p` values. Wrong usage
    raises `UsageError`. Trouble with single images does not: check `complete` and `samples`.
    """
    given = dict(parameters or {})
    seed = _seed(seed, given.pop("seed", None))
    _check_counts(limit, batch_size)
    with as_usage_errors(), closing(Cache(cache)) as store:
        chosen = load_suite(os.fspath(suite))
        settings = chosen.parameters(method, given) if isinstance(method, str) else Parameters()
        if given and not isinstance(method, str):
            raise UsageError("A function takes no parameters. Bind them with functools.partial.")
        if new_layout and isinstance(method, str):
            raise UsageError("new_layout is for functions. The built-in methods declare their own.")
        dataset = load_dataset(_path(data), _path(labels), limit)
        extras, roles = parse_attackers(_texts(attackers), chosen), chosen.models.model_dump()
        catalogue = Catalogue(device, offline, allow_mismatched_weights)
        catalogue.require(settings.needs(roles).and_models(*scoring_models(chosen, extras)))
        observer = Observer(chosen, catalogue, store, extras)
        context = Context(catalogue, roles, seed, batch_size or chosen.batch_size)
        outputs = (
            _built_in(method, settings, context)
            if isinstance(method, str)
            else _function(method, new_layout)
        )
        return execute(
            dataset, outputs, observer, catalogue, suite_name=chosen.name, out=_path(out),
            seed=seed, batch_size=context.batch_size, progress=progress,
        )  # fmt: skip


def score(
    originals: PathLike,
    outputs: PathLike,
    *,
    name: str | None = None,
    new_layout: bool = False,
    out: PathLike | None = None,
    suite: PathLike = defaults.SUITE,
    attackers: Sequence[PathLike] | PathLike = (),
    labels: PathLike | None = None,
    limit: int | None = None,
    seed: int | None = None,
    device: str = defaults.DEVICE,
    batch_size: int | None = None,
    offline: bool = False,
    allow_mismatched_weights: bool = False,
    cache: bool = True,
    progress: bool = True,
) -> Run:
    """Score outputs that were made elsewhere, paired with their originals by name.

    Pass `new_layout` if the method makes a new picture, so that faces are not where they were.
    """
    seed = _seed(seed, None)
    _check_counts(limit, batch_size)
    with as_usage_errors(), closing(Cache(cache)) as store:
        chosen = load_suite(os.fspath(suite))
        dataset = load_dataset(Path(originals), _path(labels), limit)
        files = FolderOutputs(
            Path(outputs), dataset, name or Path(outputs).resolve().name, new_layout
        )
        extras = parse_attackers(_texts(attackers), chosen)
        catalogue = Catalogue(device, offline, allow_mismatched_weights)
        catalogue.require(Needs().and_models(*scoring_models(chosen, extras)))
        return execute(
            dataset, files, Observer(chosen, catalogue, store, extras), catalogue,
            suite_name=chosen.name, out=_path(out), seed=seed,
            batch_size=batch_size or chosen.batch_size, progress=progress,
        )  # fmt: skip


def _texts(given: Sequence[PathLike] | PathLike) -> list[str]:
    several = [given] if isinstance(given, str | os.PathLike) else given
    return [os.fspath(each) for each in several]


def _path(path: PathLike | None) -> Path | None:
    return None if path is None else Path(path)


def _seed(option: int | None, parameter: object) -> int:
    """The paper counts the seed among its hyperparameters, so `-p seed=N` means `--seed N`."""
    given = {str(each) for each in (option, parameter) if each is not None} or {str(defaults.SEED)}
    if len(given) > 1:
        raise UsageError("--seed and -p seed disagree. Give one of them.")
    if not (seed := given.pop()).isdecimal():
        raise UsageError(f"The seed must be a whole number from 0, not {seed}.")
    return int(seed)


def _check_counts(limit: int | None, batch_size: int | None) -> None:
    for option, count in (("--limit", limit), ("--batch-size", batch_size)):
        if count is not None and count < 1:
            raise UsageError(f"{option} must be 1 or more, not {count}.")


def _built_in(name: str, settings: Parameters, context: Context) -> MethodOutputs:
    entry = find_method(name)
    method = entry.build(settings, context)
    # A result names no path of the machine that made it; `models` has the fingerprint.
    recorded = {
        key: Path(value).name if isinstance(value, str) and Path(value).is_absolute() else value
        for key, value in settings.model_dump(mode="json").items()
    }
    record = MethodRecord(
        name=name, parameters=recorded, models=dict(method.models), seen=list(method.seen)
    )
    code = [path for each in ("methods", "facemodels") for path in (ROOT / each).rglob("*.py")]
    return MethodOutputs(
        method, record, hash_values(sorted(map(hash_file, code))), entry.new_layout
    )


def _function(function: ImageFunction, new_layout: bool) -> MethodOutputs:
    if not callable(function):
        raise UsageError("`method` must be a name from `bench list`, or a function.")
    name = getattr(function, "__name__", type(function).__name__)
    record = MethodRecord(name=name, parameters={"new_layout": new_layout}, models={}, seen=[])
    # What a function depends on can't be known, so its earlier outputs are never taken up again.
    method = EachPhoto(lambda photo: function(photo.image))
    return MethodOutputs(method, record, uuid.uuid4().hex, new_layout)
