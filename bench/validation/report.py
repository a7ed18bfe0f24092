"""The measurements that `bench validate` prints, and the values that they must reach."""

from numpy.typing import ArrayLike
from pydantic import BaseModel, computed_field
from tabulate import tabulate

import metrics


class Measurement(BaseModel):
    model: str
    measure: str
    value: float
    n: int
    interval: tuple[float, float] | None = None
    at_least: float | None = None
    at_most: float | None = None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def met(self) -> bool | None:
        if self.at_least is not None:
            return self.value >= self.at_least
        return None if self.at_most is None else self.value <= self.at_most

    def cells(self) -> list[str]:
        bounds = {"at least": self.at_least, "at most": self.at_most}
        return [
            self.model,
            self.measure,
            f"{self.value:.3f}",
            "{:.3f}-{:.3f}".format(*self.interval) if self.interval else "",
            str(self.n),
            "".join(f"{word} {bound:g}" for word, bound in bounds.items() if bound is not None),
            {True: "met", False: "MISSED", None: ""}[self.met],
        ]


def share(
    model: str, measure: str, findings: ArrayLike, at_least: float | None = None
) -> Measurement:
    rate = metrics.rate(findings)
    interval = (rate.low, rate.high)
    return Measurement.model_validate(
        {"model": model, "measure": measure, "value": rate.value, "n": rate.n}
        | {"interval": interval, "at_least": at_least}
    )


class Report(BaseModel):
    suite: str
    fingerprints: dict[str, str]
    checks: dict[str, list[Measurement]]
    remarks: list[str]
    """What was not measured, and what was adjusted."""

    @property
    def all_met(self) -> bool:
        return not any(
            each.met is False for measurements in self.checks.values() for each in measurements
        )

    def as_text(self) -> str:
        rows = [
            [check * (index == 0), *measurement.cells()]
            for check, measurements in self.checks.items()
            for index, measurement in enumerate(measurements)
        ]
        header = ["Check", "Model", "Measure", "Value", "95%", "n", "Target", ""]
        return "\n".join([tabulate(rows, header, disable_numparse=True), *self.remarks])
