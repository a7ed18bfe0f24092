"""Where an attribute model's scores lie for faces with and without each attribute."""

import logging
from bisect import bisect_right
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, model_validator

from facemodels.class_names import ATTRIBUTES
from facemodels.errors import FileError
from facemodels.util.config_files import load_settings
from facemodels.util.suggestions import unknown_name
from methods.template.vocabulary import LEVELS

SHIPPED = Path(__file__).with_name("calibrations")
FEWEST_EXAMPLES = 5

log = logging.getLogger("deidbench")

Score = Annotated[float, Field(ge=0, le=1)]


class Means(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    negative: Score
    positive: Score

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.positive <= self.negative:
            raise ValueError("The positive mean must be above the negative one.")
        return self

    @property
    def delta(self) -> float:
        return self.positive - self.negative

    def level(self, score: float) -> int:
        """From 0 below the negative mean to 4 from the positive one, and evenly in between."""
        cuts = np.linspace(self.negative, self.positive, LEVELS - 1).round(9)
        return bisect_right(cuts.tolist(), score)


# Level boundaries at 0.2, 0.4, 0.6 and 0.8.
EVEN_LEVELS = Means(negative=0.2, positive=0.8)


class Calibration(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    format_version: Literal[1]
    model: str
    fingerprint: str
    images: int
    means: dict[str, Means]

    @model_validator(mode="after")
    def _attributes_exist(self) -> Self:
        for name in self.means:
            if name not in ATTRIBUTES:
                raise ValueError(unknown_name("attribute", name, ATTRIBUTES))
        return self


def fit_means(scores: NDArray[np.float64], present: NDArray[np.bool_]) -> dict[str, Means]:
    """Leaves out an attribute with too few examples, or one that the model doesn't separate."""
    means = {}
    for name, column, has in zip(ATTRIBUTES, scores.T, present.T, strict=True):
        if min(has.sum(), (~has).sum()) >= FEWEST_EXAMPLES:
            negative, positive = (round(float(column[part].mean()), 4) for part in (~has, has))
            if positive > negative:
                means[name] = Means(negative=negative, positive=positive)
    return means


def warn_of_gaps(means: dict[str, Means]) -> None:
    if gaps := [name for name in ATTRIBUTES if name not in means]:
        log.warning("Not calibrated, so with even levels: %s", ", ".join(gaps))


def load_means(given: Path | str | None, model: str, fingerprint: str) -> dict[str, Means]:
    """From the given file or the shipped one, if it was fitted to exactly these weights."""
    path = Path(given).expanduser() if given else SHIPPED / f"{model}.json"
    if given or path.is_file():
        calibration = load_settings(path, Calibration)
        if calibration.fingerprint == fingerprint:
            warn_of_gaps(calibration.means)
            return calibration.means
    if given:
        raise FileError(f"{given} was fitted to other weights. Run `bench calibrate` again.")
    log.warning("%s has no calibration, so levels are even: see `bench calibrate`", model)
    return {}
