"""The packages of the `paper` extra, which the core does without."""

from importlib.util import find_spec

from facemodels.errors import ModelError


def require_package(name: str) -> None:
    if find_spec(name) is None:
        raise ModelError(f"The package {name} is missing. Install deidbench's `paper` extra.")
