"""The workers that a command may use."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TypeVar

Batch = TypeVar("Batch")
Result = TypeVar("Result")
Opener = Callable[[], AbstractContextManager[Callable[[Batch], Result]]]
"""Called once in each worker, to load what it needs. It gives the function for one batch."""


@dataclass(frozen=True)
class Pool:
    engine: str = "local"
    workers: int | None = None
    """Ray's. By default, one for each GPU if `on_gpus`, and otherwise for each core."""
    on_gpus: bool = False
    memory_gb: float = 0
    """What each worker needs."""
    shares_cores: bool = True
    """Whether the work may run several times on this machine without `--engine ray`."""
