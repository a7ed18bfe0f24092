"""deidbench: how much identity a face de-identification method removes, and what else it keeps."""

from importlib import import_module
from typing import TYPE_CHECKING

from bench._import_guard import check_siblings

check_siblings()

from bench.errors import UsageError  # noqa: E402
from bench.util.callers_state import random_states_kept  # noqa: E402

if TYPE_CHECKING:
    from bench.api import run, score
    from bench.applying.command import apply
    from bench.applying.report import Release
    from bench.results.schema import Result, Run, Sample
    from bench.scorer import Scorer, Scores

__all__ = [
    "Release",
    "Result",
    "Run",
    "Sample",
    "Scorer",
    "Scores",
    "UsageError",
    "apply",
    "run",
    "score",
]
_HOMES = {
    "run": "bench.api",
    "score": "bench.api",
    "Scorer": "bench.scorer",
    "Scores": "bench.scorer",
    "apply": "bench.applying.command",
    "Release": "bench.applying.report",
}


def __getattr__(name: str) -> object:
    # Imported on first use, so that `bench --help` doesn't wait for PyTorch.
    if name not in __all__:
        raise AttributeError(f"module 'bench' has no attribute {name!r}")
    with random_states_kept():
        return getattr(import_module(_HOMES.get(name, "bench.results.schema")), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
