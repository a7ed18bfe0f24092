"""The one error that the public API raises on purpose."""

from collections.abc import Iterator
from contextlib import contextmanager


class UsageError(Exception):
    """Wrong usage, unusable input or a missing model. The message names the cause and remedy."""


@contextmanager
def as_usage_errors() -> Iterator[None]:
    from facemodels.errors import FileError, ModelError
    from methods.base import ParameterError

    try:
        yield
    except (FileError, ModelError, ParameterError) as error:
        raise UsageError(str(error)) from error
