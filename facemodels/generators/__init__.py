"""Text-to-image models. Each makes one image at a time, so that a text and a seed fix it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Sampling:
    """None is the generator's own default."""

    steps: int | None = None
    guidance: float | None = None


def cut_to(window: int) -> str:
    return f"the description was cut to the {window} tokens that the generator reads"
