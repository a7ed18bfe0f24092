"""`metrics` and `methods` are common names, so a user's own module may hide ours."""

import sys
from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def check_siblings() -> None:
    if sys.argv and Path(sys.argv[0]).stem == "bench" and not sys.argv[0].endswith(".py"):
        sys.path.insert(0, str(ROOT))  # the command's own process, perhaps with PYTHONPATH=.
    for name in ("facemodels", "methods", "metrics"):
        if name in sys.modules:
            origin = getattr(sys.modules[name], "__file__", None)
        else:
            origin = getattr(find_spec(name), "origin", None)
        if origin is None or Path(origin).resolve() != (ROOT / name / "__init__.py").resolve():
            raise ImportError(
                f"deidbench needs its own package `{name}`, but `import {name}` gives "
                f"{origin or 'another'}. Rename that module, or use the `bench` command."
            )
