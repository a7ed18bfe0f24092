"""An attacker's strength as `bench validate` measured it on this machine."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from pydantic import BaseModel, Field, ValidationError

from bench.results.run_folder import write_atomically
from facemodels.protocols import OperatingPoint
from facemodels.util.paths import cache_home


class PairDistances(BaseModel):
    """The distances are kept, so that the rates are known at any threshold."""

    measured_on: str
    same: list[float] = Field(min_length=1)
    different: list[float] = Field(min_length=1)

    def rated(self, point: OperatingPoint) -> OperatingPoint:
        return replace(
            point,
            false_match_rate=fmean(each <= point.threshold for each in self.different),
            true_match_rate=fmean(each <= point.threshold for each in self.same),
            measured_on=self.measured_on,
        )


def _path(fingerprint: str) -> Path:
    return cache_home() / "strengths" / f"{fingerprint}.json"


def remember(fingerprint: str, distances: PairDistances) -> None:
    write_atomically(_path(fingerprint), distances.model_dump_json().encode())


def with_strength(point: OperatingPoint, fingerprint: str) -> OperatingPoint:
    if point.true_match_rate is None:
        with suppress(OSError, ValidationError):  # it is then reported as not measured
            return PairDistances.model_validate_json(_path(fingerprint).read_bytes()).rated(point)
    return point
