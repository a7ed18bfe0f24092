"""Put finished outputs in their places, and never lose a cover or a file in doing so."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from bench.applying.inventory import Job
from bench.applying.journal import Entry, Journal
from bench.applying.less_cover import Strength, bared_place, forgotten
from bench.applying.moving import bring_beside, set_aside
from bench.applying.report import FileReport
from bench.applying.worker import Made
from bench.data.boxes import SHOWING, Correction
from bench.data.boxes_reading import name_key
from bench.data.datasets import hash_if_readable
from bench.data.discovery import some_of
from bench.errors import UsageError
from facemodels.util.fingerprint import hash_file, hash_values

LESS_COVER = "pass --allow-less-cover"
OVERWRITE = "move it away, or pass --overwrite"


@dataclass(frozen=True)
class Consent:
    overwrite: bool
    less_cover: bool
    has_boxes: bool
    """Only a boxes file can take back a cover that was added by hand."""


@dataclass(frozen=True)
class _Place:
    """What is where a job's output goes."""

    source: str
    source_content: str
    content: str | None
    """Of the file that is there."""
    written: Entry | None
    """The record of that very file, whatever it was made from."""
    last: Entry | None
    """The record of this source's last output there, which may since have been changed."""

    @property
    def own(self) -> Entry | None:
        """The record of the file that is there, if it is this source's output."""
        return self.last if self.last and self.last.content == self.content else None


class Placer:
    def __init__(self, journal: Journal, recipe: str, strength: Strength, consent: Consent) -> None:
        self._journal, self._recipe = journal, recipe
        self._strength, self._consent = strength, consent
        self._places: dict[Path, _Place] = {}
        self._recipes: dict[Path, str] = {}
        self._taken: dict[str, Job] = {}
        self.reports: list[FileReport] = []
        self.warnings: list[str] = []

    def with_earlier_covers(self, jobs: Sequence[Job]) -> list[Job]:
        """Call it first. It refuses, before anything is written, what would do harm."""
        sources = {job.source.resolve() for job in jobs}
        for job in jobs:
            if job.target.resolve() in sources:  # through a link
                raise UsageError(f"{job.target} is an original. Give another place to write to.")
            own = self._places.setdefault(job.source, self._look_at(job)).own
            shortfall = own and self._strength.shortfall(own.strength)
            if shortfall and not self._consent.less_cover:
                raise UsageError(
                    f"{job.target} would be less covered than it is: {shortfall}. Write to another "
                    f"folder, or {LESS_COVER}."
                )
        if files := [job.file for job in jobs if self._hides_again(job)]:
            self.warnings.append(
                f"Faces that an earlier boxes file showed are covered again in {some_of(files)}."
            )
        if self._consent.less_cover and self._consent.has_boxes:
            return list(jobs)
        lacking = {job: self._forgotten(job) for job in jobs}
        if files := [job.file for job in jobs if lacking[job]]:
            self.warnings.append(
                f"Covers from an earlier boxes file are kept in {some_of(files)}. To remove them, "
                f"give --boxes a file without them, and {LESS_COVER}."
            )
        return [replace(job, corrections=(*job.corrections, *lacking[job])) for job in jobs]

    def pending(self, jobs: Sequence[Job], together: bool) -> list[Job]:
        """Those with no output that is still right. `together`: each depends on all sources."""
        inputs = {job: [self._places[job.source].source_content, _shaping(job)] for job in jobs}
        shared = hash_values(self._recipe, list(inputs.values()) if together else None)
        pending = []
        for job in jobs:
            place = self._places[job.source]
            self._recipes[job.source] = hash_values(shared, inputs[job])
            if (own := place.own) and own.recipe == self._recipes[job.source]:
                report = own.report.model_copy(update={"file": job.file, "status": "kept"})
                self._record(job, report, own.content)  # either folder may have been moved
                self.reports.append(report)
            else:
                pending.append(job)
        return pending

    def place(self, job: Job, made: Made) -> None:
        place = self._look_at_target(job, self._places[job.source])  # as it is by now
        if made.path is None:
            if place.own and not self._twin(job):  # it may show the face that a new box is for
                self._set_aside(job, "could not be made again")
            self.reports.append(made.report)
            return
        if not made.path.is_file():
            raise UsageError(f"A worker can't write to {job.target.parent}. Share that folder.")
        try:
            content = hash_file(made.path)
            if obstacle := self._obstacle(job, place, made.report, made.path, content):
                refused = {"status": "failed", "reason": obstacle, "faces": [], "masked": {}}
                self.reports.append(made.report.model_copy(update=refused))
                return
            self._replace(job, place, made.report, made.path, content)
        finally:
            made.path.unlink(missing_ok=True)
        self.reports.append(made.report)

    def _look_at(self, job: Job) -> _Place:
        source = job.source.resolve().as_uri(), hash_if_readable(job.source) or ""
        return self._look_at_target(job, _Place(*source, None, None, None))

    def _look_at_target(self, job: Job, place: _Place) -> _Place:
        content = hash_if_readable(job.target) if job.target.is_file() else None
        written = self._journal.of(job.target, content) if content else None
        records = (
            entry
            for entry in (written, self._journal.last_at(job.target))
            if entry
            and (entry.source == place.source or entry.source_content == place.source_content)
        )
        return replace(place, content=content, written=written, last=next(records, None))

    def _forgotten(self, job: Job) -> list[Correction]:
        last = self._places[job.source].last
        return forgotten(last.added, job.corrections) if last else []

    def _hides_again(self, job: Job) -> bool:
        own = self._places[job.source].own
        showed = own is not None and any(face.outcome == "spared" for face in own.report.faces)
        return showed and not any(each.action in SHOWING for each in job.corrections)

    def _twin(self, job: Job) -> Job | None:
        """The job whose output is in this one's place, on a disk that ignores letter case."""
        twin = self._taken.get(name_key(str(job.target)))
        return twin if twin and job.target.exists() and job.target.samefile(twin.target) else None

    def _obstacle(
        self, job: Job, place: _Place, report: FileReport, made: Path, content: str
    ) -> str | None:
        if twin := self._twin(job):
            return f"its output would take the place of {twin.file}'s; rename one"
        if any(each.is_file() for each in job.target.parents) or job.target.is_dir():
            return "a file and a folder would have the same name; move the one that is there"
        if not os.path.lexists(job.target) or place.content == content:
            return None
        if not (place.own or self._consent.overwrite):
            return f"{_stranger(place)}; {OVERWRITE}"
        if self._consent.less_cover or (place.own and _is_safe(place.own, place, report)):
            return None
        where = bared_place(job.source, job.target, made, job.corrections, bool(place.own))
        return where and (
            f"the file in its place covers {where}, and the new one would not; add a box for "
            f"that, or {LESS_COVER}"
        )

    def _replace(
        self, job: Job, place: _Place, report: FileReport, made: Path, content: str
    ) -> None:
        beside = bring_beside(made, job.target)
        try:
            can_be_remade = place.own and place.own.source_content == place.source_content
            if os.path.lexists(job.target) and not (can_be_remade or place.content == content):
                self._set_aside(job, "has changed" if place.own else "overwrites another file")
            self._record(job, report, content)
            beside.replace(job.target)
        finally:
            beside.unlink(missing_ok=True)

    def _record(self, job: Job, report: FileReport, content: str) -> None:
        place = self._places[job.source]
        entry = Entry(
            source=place.source,
            source_content=place.source_content,
            recipe=self._recipes[job.source],
            content=content,
            strength=self._strength,
            added=[each for each in job.corrections if each.action == "add"],
            report=report.model_copy(update={"status": "written"}),
        )
        if entry != self._journal.last_at(job.target):
            self._journal.add(job.target, entry)
        self._taken[name_key(str(job.target))] = job

    def _set_aside(self, job: Job, why: str) -> None:
        aside = set_aside(job.target)
        self.warnings.append(f"{job.file} {why}. What was in its output's place is now {aside}.")


def _shaping(job: Job) -> list[str]:
    """The corrections that shape the output, in any order and under any spelling of its name."""
    shaping = (each for each in job.corrections if each.action in ("add", *SHOWING))
    return sorted({each.model_dump_json(exclude={"file"}) for each in shaping})


def _stranger(place: _Place) -> str:
    if place.written:
        return "another original's output is in its place"
    if place.last:
        return "its output has been edited since it was written, and is left as it is"
    return "a different file, of which `bench apply` has no record, is in its place"


def _is_safe(own: Entry, place: _Place, new: FileReport) -> bool:
    """Whether the search found all that it did before, or its source is another by now."""
    before, now = (
        {(face.box, face.start_s, face.end_s) for face in each.faces if face.score is not None}
        for each in (own.report, new)
    )
    return before <= now or own.source_content != place.source_content
