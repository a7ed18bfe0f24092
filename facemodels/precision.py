"""Attacks and realism may round coarsely. The rows by which a gate knows its method may not."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_ROUGH = ContextVar("rough", default=False)


@contextmanager
def rough_answers(allowed: bool = True) -> Iterator[None]:
    """Within it, networks may run in bfloat16, which moves a cosine by about 0.001."""
    token = _ROUGH.set(allowed)
    try:
        yield
    finally:
        _ROUGH.reset(token)


def may_be_rough() -> bool:
    return _ROUGH.get()
