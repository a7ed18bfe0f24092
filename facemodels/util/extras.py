"""Check for the optional packages that the extras install."""

from importlib.util import find_spec

from facemodels.errors import ModelError

EXTRAS = {"lpips": "quality", "torch_fidelity": "quality"}


def require_package(name: str) -> None:
    if find_spec(name) is None:
        extra = EXTRAS.get(name, "paper")
        raise ModelError(f"The package {name} is missing. Install deidbench's `{extra}` extra.")
