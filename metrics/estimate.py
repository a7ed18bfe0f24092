"""A metric's value with its confidence interval."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Estimate:
    """A value over `n` images, and its 95% interval. `reason` says why any of them is None."""

    value: float | None
    low: float | None
    high: float | None
    n: int
    reason: str | None = None
