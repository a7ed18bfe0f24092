"""Put finished outputs in their places, and never over a file that can't be made again."""

import os
import shutil
from collections.abc import Sequence

from bench.data.datasets import hash_if_readable
from bench.errors import UsageError
from bench.release.inventory import Job
from bench.release.journal import UNFINISHED, Entry, Journal
from bench.release.report import FileReport
from bench.release.worker import Made
from facemodels.util.fingerprint import hash_file, hash_values

IN_THE_WAY = "a file that `bench apply` did not write is in its place; move it away"


class Placer:
    def __init__(self, journal: Journal, recipe: str) -> None:
        self._journal, self._recipe = journal, recipe
        self._recipes: dict[Job, str] = {}
        self.reports: list[FileReport] = []
        self.warnings: list[str] = []

    def pending(self, jobs: Sequence[Job], together: bool) -> list[Job]:
        """Those with no output that is still right. `together`: each depends on all sources."""
        sources = {job.source.resolve() for job in jobs}
        for job in jobs:
            if job.target.resolve() in sources:  # through a link
                raise UsageError(f"{job.target} is an original. Give another place to write to.")
        for folder in {job.target.parent for job in jobs}:
            for leftover in folder.glob(f".*{UNFINISHED}"):  # a killed run's
                leftover.unlink()
        inputs = {
            job: [hash_if_readable(job.source), [each.model_dump() for each in job.corrections]]
            for job in jobs
        }
        shared = hash_values(self._recipe, list(inputs.values()) if together else None)
        pending = []
        for job in jobs:
            self._recipes[job] = hash_values(shared, job.file, inputs[job])
            entry = self._journal.entry(job.target)
            if entry and entry.recipe == self._recipes[job] and self._is_intact(job, entry):
                self.reports.append(entry.report.model_copy(update={"status": "kept"}))
            else:
                pending.append(job)
        return pending

    def place(self, job: Job, made: Made) -> None:
        self._clear_own(job)  # a stale output may show the face that a new box is for
        if made.path is None:
            self.reports.append(made.report)
            return
        if not made.path.is_file():
            raise UsageError(f"A worker can't write to {job.target.parent}. Share that folder.")
        with made.path.open("rb+") as file:
            os.fsync(file.fileno())
        content = hash_file(made.path)
        if os.path.lexists(job.target) and hash_if_readable(job.target) != content:
            made.path.unlink()
            refused = {"status": "failed", "reason": IN_THE_WAY, "faces": [], "masked": {}}
            self.reports.append(made.report.model_copy(update=refused))
            return
        name, recipe = self._journal.name_of(job.target), self._recipes[job]
        self._journal.add(Entry(target=name, recipe=recipe, content=content, report=made.report))
        made.path.replace(job.target)
        self.reports.append(made.report)

    def _is_intact(self, job: Job, entry: Entry) -> bool:
        return job.target.is_file() and hash_file(job.target) == entry.content

    def _clear_own(self, job: Job) -> None:
        if not ((entry := self._journal.entry(job.target)) and job.target.is_file()):
            return
        if self._is_intact(job, entry):
            job.target.unlink()
            return
        aside = self._journal.set_aside / hash_file(job.target)[:12] / job.target.name
        aside.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(job.target, aside)
        self.warnings.append(f"{job.file} had changed since it was written. That is now {aside}.")
