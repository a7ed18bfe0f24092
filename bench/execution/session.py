"""The options that every scoring command takes, and the suite, models and cache that they name."""

import math
import os
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import TypedDict

from bench import defaults
from bench.attackers import parse_attackers
from bench.cache import Cache
from bench.datasets import Dataset, load_dataset
from bench.errors import UsageError, as_usage_errors
from bench.observe import Observer, scoring_models
from bench.quality import quality_models
from bench.suite import load_suite
from facemodels.catalogue import Catalogue
from facemodels.names import unknown_name
from facemodels.needs import Needs
from methods.base import Context

PathLike = str | os.PathLike[str]
ENGINES = ("local", "ray")


class Options(TypedDict, total=False):
    """The command-line options of the same names."""

    suite: PathLike
    attackers: Sequence[PathLike] | PathLike
    labels: PathLike | None
    group_by: str | None
    quality: Sequence[str]
    limit: int | None
    seed: int | None
    device: str
    batch_size: int | None
    engine: str
    workers: int | None
    timeout: float | None
    keep_going: bool
    offline: bool
    allow_mismatched_weights: bool
    cache: bool
    progress: bool


class Session:
    def __init__(self, options: Options, cache: Cache) -> None:
        self.options, self.cache = options, cache
        self.seed = defaults.SEED if (seed := options.get("seed")) is None else seed
        self.suite = load_suite(os.fspath(options.get("suite", defaults.SUITE)))
        self.batch_size = options.get("batch_size") or self.suite.batch_size
        self.progress = options.get("progress", True)
        self.engine = options.get("engine", defaults.ENGINE)
        attackers = options.get("attackers", ())
        several = [attackers] if isinstance(attackers, str | os.PathLike) else attackers
        self._attackers = [os.fspath(each) for each in several]
        self.extras = parse_attackers(self._attackers, self.suite)
        self.catalogue = Catalogue(
            options.get("device", defaults.DEVICE),
            options.get("offline", False),
            options.get("allow_mismatched_weights", False),
        )

    def dataset(self, root: PathLike | None, without: Path | None = None) -> Dataset:
        """`without` is a folder of outputs, which may lie inside it."""
        labels, limit = self.options.get("labels"), self.options.get("limit")
        return load_dataset(
            as_path(root), as_path(labels), limit, self.options.get("group_by"), without
        )

    def observer(self, also: Needs | None = None) -> Observer:
        """Names every missing model at once, those of `also` too."""
        quality = quality_models(self.options.get("quality", ()))
        judges = scoring_models(self.suite, self.extras)
        self.catalogue.require((also or Needs()).and_models(*judges, *quality))
        return Observer(self.suite, self.catalogue, self.cache, self.extras)

    def context(self) -> Context:
        roles, timeout = self.suite.models.model_dump(), self.options.get("timeout")
        return Context(self.catalogue, roles, self.seed, self.batch_size, timeout)

    def command(self, *words: object) -> str:
        """`words`, and the options that shape a result. Files go by their names alone."""
        options = self.options
        pairs: list[tuple[str, object]] = [
            ("--suite", Path(options.get("suite", defaults.SUITE)).name),
            *(("--attacker", Path(each).name) for each in self._attackers),
            ("--labels", (labels := options.get("labels")) and Path(labels).name),
            ("--group-by", options.get("group_by")),
            *(("--quality", each) for each in options.get("quality", ())),
            ("--limit", options.get("limit")),
            ("--seed", self.seed),
        ]
        usual = [("--suite", defaults.SUITE), ("--seed", defaults.SEED)]
        flags = [
            word for pair in pairs if pair[1] is not None and pair not in usual for word in pair
        ]
        return shlex.join(map(str, ["bench", *words, *flags]))


@contextmanager
def open_session(options: Options) -> Iterator[Session]:
    _check(options)
    with as_usage_errors(), closing(Cache(options.get("cache", True))) as cache:
        yield Session(options, cache)


def as_path(path: PathLike | None) -> Path | None:
    return None if path is None else Path(path)


def take_seed(parameters: Mapping[str, object] | None, options: Options) -> dict[str, object]:
    """The paper counts the seed among its hyperparameters, so `-p seed=N` means `--seed N`."""
    given = dict(parameters or {})
    seeds = {
        str(each) for each in (options.get("seed"), given.pop("seed", None)) if each is not None
    }
    if len(seeds) > 1:
        raise UsageError("--seed and -p seed disagree. Give one of them.")
    for seed in seeds:
        options["seed"] = _whole_seed(seed)
    return given


def _whole_seed(seed: object) -> int:
    if not str(seed).isdecimal():
        raise UsageError(f"The seed must be a whole number from 0, not {seed}.")
    return int(str(seed))


def _check_engine(options: Options) -> None:
    if (engine := options.get("engine", defaults.ENGINE)) not in ENGINES:
        raise UsageError(unknown_name("engine", engine, ENGINES))
    if engine == "local":
        if options.get("workers") is not None:
            raise UsageError("--workers needs --engine ray.")
        return
    if find_spec("ray") is None:
        raise UsageError("--engine ray needs Ray. Install deidbench's `ray` extra.")
    if options.get("device", defaults.DEVICE).startswith("cuda:"):
        raise UsageError("Ray gives each worker its GPU: pass --device cuda, without a number.")


def _check(options: Options) -> None:
    for name in options:
        if name not in Options.__annotations__:
            raise TypeError(unknown_name("keyword", name, Options.__annotations__))
    if options.get("seed") is not None:
        _whole_seed(options["seed"])
    for flag, count in (
        ("--limit", options.get("limit")),
        ("--batch-size", options.get("batch_size")),
        ("--workers", options.get("workers")),
    ):
        if count is not None and count < 1:
            raise UsageError(f"{flag} must be 1 or more, not {count}.")
    _check_engine(options)
    if (timeout := options.get("timeout")) is not None and not 0 < timeout < math.inf:
        raise UsageError(f"--timeout must be a number of seconds above 0, not {timeout}.")
