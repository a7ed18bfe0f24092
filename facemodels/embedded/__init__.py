"""The small networks that ship with the package. `recipes/` trains them."""

from pathlib import Path

WEIGHTS = Path(__file__).parent / "weights"
