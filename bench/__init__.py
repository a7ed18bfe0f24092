"""deidbench: how much identity a face de-identification method removes, and what else it keeps."""

from importlib import import_module
from typing import TYPE_CHECKING

from bench._import_guard import check_siblings

check_siblings()

from bench.errors import UsageError  # noqa: E402

if TYPE_CHECKING:
    from bench.api import run, score
    from bench.results.schema import Result, Run, Sample

__all__ = ["Result", "Run", "Sample", "UsageError", "run", "score"]


def __getattr__(name: str) -> object:
    # Imported on first use, so that `bench --help` doesn't wait for PyTorch.
    if name not in __all__:
        raise AttributeError(f"module 'bench' has no attribute {name!r}")
    return getattr(
        import_module("bench.api" if name in ("run", "score") else "bench.results.schema"), name
    )


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
