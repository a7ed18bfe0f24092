"""The participants' answers: saved one by one, and summed up."""

import secrets
from collections import defaultdict
from pathlib import Path
from typing import Literal

from filelock import FileLock
from pydantic import BaseModel, ConfigDict

import metrics
from bench.errors import UsageError
from bench.reporting.cells import cell, number
from bench.results.run_folder import write_atomically
from bench.results.schema import Metric
from bench.study.design import Mode, Study
from bench.util.table_formats import Table
from facemodels.util.config_files import load_settings
from metrics.summary import mean

DEIDENTIFIED = 1  # the answer in `real` mode; 0 is "a real photo"


class Sheet(BaseModel):
    """One participant's. It holds nothing about them."""

    model_config = ConfigDict(extra="forbid")

    format_version: Literal[1]
    participant: int
    answers: dict[int, int]
    """By the trial's place in study.json."""


class Sheets:
    def __init__(self, study: Path) -> None:
        self._folder, self._lock = study / "answers", study / ".lock"

    def start(self) -> str:
        """Returns the token by which the new participant's sheet is found."""
        token = secrets.token_hex(8)
        with FileLock(self._lock):
            number = 1 + max((sheet.participant for sheet in self.all()), default=0)
            self._save(token, Sheet(format_version=1, participant=number, answers={}))
        return token

    def get(self, token: str) -> Sheet | None:
        path = self._folder / f"{token}.json"
        return load_settings(path, Sheet) if path.is_file() else None

    def record(self, token: str, trial: int, choice: int) -> None:
        """The first answer stands, so that a double click or the back button changes nothing."""
        with FileLock(self._lock):
            if sheet := self.get(token):
                sheet.answers.setdefault(trial, choice)
                self._save(token, sheet)

    def all(self) -> list[Sheet]:
        return list(self._by_token().values())

    def unfinished(self, trials: int) -> list[tuple[str, Sheet]]:
        """Each with its token, the latest participant first."""
        begun = [each for each in self._by_token().items() if 0 < len(each[1].answers) < trials]
        return sorted(begun, key=lambda each: -each[1].participant)

    def _by_token(self) -> dict[str, Sheet]:
        paths = sorted(self._folder.glob("[!.]*.json"))
        return {path.stem: load_settings(path, Sheet) for path in paths}

    def _save(self, token: str, sheet: Sheet) -> None:
        write_atomically(self._folder / f"{token}.json", sheet.model_dump_json().encode())


class Summary(BaseModel):
    mode: Mode
    participants: int
    finished: int
    chance: float | None
    rates: dict[str, Metric]

    def as_text(self) -> str:
        title = (
            "Taken for de-identified" if self.mode == "real" else "Matched with the right person"
        )
        rows = [
            [name, f"{rate.matches} of {rate.n}", cell(rate)] for name, rate in self.rates.items()
        ]
        notes = [
            f"{self.participants} participants, of whom {self.finished} finished. Lower is better. "
            "With fewer than five, the 95% intervals say nothing of other people.",
            *[f"Chance is {number(self.chance)}."] * bool(self.chance),
        ]
        return Table(title, ["Method", "Answers", "Rate"], rows, notes).text()


def summarise(study: Study, folder: Path) -> Summary:
    sheets = [sheet for sheet in Sheets(folder).all() if sheet.answers]
    if not sheets:
        raise UsageError(f"{folder} has no answers yet. Collect some with `bench study serve`.")
    by_method = defaultdict(list)
    for sheet in sheets:
        for index, choice in sheet.answers.items():
            if not 0 <= index < len(study.trials):
                raise UsageError(f"{folder} holds answers to another study. Move them away.")
            trial = study.trials[index]
            wanted = DEIDENTIFIED if study.mode == "real" else trial.correct
            by_method[trial.method].append((choice == wanted, index, sheet.participant))
    choices = len(study.trials[0].choices)
    return Summary(
        mode=study.mode,
        participants=len(sheets),
        finished=sum(len(sheet.answers) == len(study.trials) for sheet in sheets),
        chance=1 / choices if choices else None,
        rates={name: _rate(answers) for name, answers in sorted(by_method.items())},
    )


def _rate(answers: list[tuple[bool, int, int]]) -> Metric:
    """Answers are alike within an image and within a participant, so both intervals must hold."""
    hits, images, people = zip(*answers, strict=True)
    by_image, by_person = metrics.rate(hits, images), mean(hits, people)
    ends = [end for e in (by_image, by_person) for end in (e.low, e.high) if end is not None]
    return Metric(
        value=by_image.value, low=min(ends), high=max(ends), n=len(hits), matches=sum(hits)
    )
