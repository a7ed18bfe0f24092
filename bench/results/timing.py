"""The time that a method took, summed over every attempt at a run."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from bench.results.run_folder import write_atomically

FILE = ".effort.json"


@dataclass(frozen=True)
class Timing:
    """The method's time for the images that it made."""

    seconds: float = 0.0
    images: int = 0

    def __add__(self, other: "Timing") -> "Timing":
        return Timing(self.seconds + other.seconds, self.images + other.images)

    @property
    def seconds_per_image(self) -> float | None:
        return self.seconds / self.images if self.images else None


def load_timing(run: Path) -> Timing:
    try:
        stored = json.loads((run / FILE).read_bytes())
        return Timing(float(stored["seconds"]), int(stored["images"]))
    except (OSError, ValueError, LookupError, TypeError):
        return Timing()


def save_timing(run: Path, timing: Timing) -> None:
    write_atomically(run / FILE, json.dumps(asdict(timing)).encode())
