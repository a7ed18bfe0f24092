"""An audit's findings, and its verdict in words."""

from collections.abc import Mapping, Sequence
from typing import Literal

from pydantic import BaseModel, Field

from bench.audit.containers.ledger import HiddenData
from bench.data.boxes import Waypoint
from bench.reporting.cells import cell, number
from bench.results.attacks import AttackerRecord
from bench.results.schema import Metric
from bench.util.table_formats import Table, one_line
from bench.util.wording import count

ANY = "any"
Became = Literal["uncovered", "solid", "reversible", "replaced", "spared", "accepted", "no_face"]
"""`solid` is a mask or a smooth fill. The last three are what `--boxes` said of the face."""


class Place(BaseModel):
    box: tuple[int, int, int, int]
    """In the upright original: left, top, right, bottom."""
    time_s: float | None = None
    """In a clip: of the frame that the box is in."""
    start_s: float | None = None
    end_s: float | None = None
    path: list[Waypoint] = Field([], exclude=True)
    """In a clip: its box at rising times, from `start_s` to `end_s`."""


class CheckedFace(Place):
    cover: Became
    is_sure: bool
    """If not, it may be a hand, an ear or a pattern."""


class RecognisedFace(Place):
    """If it is unchanged in a clip, its times are those of the frames in which it is."""

    matched_by: list[str]
    unchanged: bool = False
    """Whether its pixels are the original's, but for levels, noise, compression and order."""
    has_traces: bool = False
    """Whether its cover seems to be made of the face, faint or in pieces."""
    seen_in: str | None = None
    """Where it shows, if not in the picture as it is."""
    frames: int | None = None
    """In a clip: in how many frames it is unchanged."""
    is_faint: bool = False
    """Whether it only faintly resembles a face, and is listed because it lies in a crowd."""

    def __str__(self) -> str:
        causes = ["unchanged"] if self.unchanged else []
        causes += [f"matched by {', '.join(self.matched_by)}"] if self.matched_by else []
        causes += ["perhaps only faded or shuffled"] if self.has_traces else []
        where = f", in {self.seen_in}" if self.seen_in else ""
        when = "" if self.time_s is None else f" at {self.time_s:.2f} s"
        frames = f" ({count(self.frames, 'frame')})" if self.frames else ""
        noun = "faint find" if self.is_faint else "face"
        return f"the {noun} at {self.box}{when} is {' and '.join(causes)}{where}{frames}"


class Files(BaseModel):
    recognisable: dict[str, list[RecognisedFace]] = {}
    """Unchanged, or matched by a strong attacker."""
    doubtful: dict[str, list[RecognisedFace]] = {}
    """Matched by weak attackers alone, or with traces, or unchanged and perhaps no face."""
    reversible: dict[str, int] = {}
    """How many of its faces are under a blur, a pixelation or the like."""
    spared: dict[str, int] = {}
    """How many faces `--boxes` kept out of the audit."""
    unchanged: list[str] = []
    metadata_leaks: dict[str, list[str]] = {}
    """By the output's own name. The other lists go by the original's."""
    hidden_data: dict[str, list[HiddenData]] = {}
    """The same findings, each with its place and size."""
    missing: list[str] = []
    unchecked: dict[str, str] = {}
    """With the reason. Each keeps the audit from passing."""
    no_source: list[str] = []
    """The photos and clips among those that have no original."""
    no_face: list[str] = []
    other_files: list[str] = []
    """In the outputs' folder, and plain text."""
    with_sound: list[str] = []
    """Clips whose sound was not listened to."""

    def add(self, others: "Files") -> None:
        for name, found in others:
            own = getattr(self, name)
            (own.extend if isinstance(own, list) else own.update)(found)


def _lines(found: Mapping[str, Sequence[object]]) -> list[str]:
    return [f"{file}: {'; '.join(map(str, each))}" for file, each in found.items()]


def _counts(faces: Mapping[str, int]) -> list[str]:
    return [f"{file}: {count(number, 'face')}" for file, number in faces.items()]


class Audit(BaseModel):
    format_version: Literal[1] = 1
    verdict: Literal["pass", "fail", "inconclusive"]
    reasons: list[str]
    photos: int
    left_out: int = 0
    """By `--limit`."""
    max_reid: float
    search: str = ""
    """The model that looked for faces."""
    notes: list[str] = []
    attackers: dict[str, AttackerRecord]
    strong_attackers: list[str]
    """Those that reach 98% on LFW."""
    matched: dict[str, Metric]
    """The share of faces that each attacker matches, and under `any`, that some attacker does."""
    strangers: dict[str, float | None]
    """The same for other photos' outputs."""
    false_alarms: dict[str, Metric] = {}
    """By group: the share of faces that would fail if compared with a stranger's output."""
    identities_known: bool
    groups: dict[str, Metric]
    """With `--group-by`: the share of each group's faces that some attacker matches."""
    outputs: dict[str, str] = {}
    """Each original's output."""
    files: Files
    faces: dict[str, list[CheckedFace]] = {}
    """By original: every face that was found or added, and what became of it."""

    def as_text(self) -> str:
        files = self.files
        lists = {
            "Still recognisable": _lines(files.recognisable),
            "May show a face, so look at these yourself": _lines(files.doubtful),
            "Blurred or pixelated, which can be partly undone": _counts(files.reversible),
            "Unchanged": files.unchanged,
            "Metadata leaks": _lines(files.hidden_data),
            "Missing": files.missing,
            "Not checked": [f"{file}: {why}" for file, why in files.unchecked.items()],
            "No face was found, so look at these yourself": files.no_face,
            "Spared by --boxes": _counts(files.spared),
            "With sound, which was not checked": files.with_sound,
            "Other files, whose text was not checked": files.other_files,
        }
        parts = [
            "\n".join([f"{title} ({len(lines)}):", *(f"  {one_line(line)}" for line in lines)])
            for title, lines in lists.items()
            if lines
        ]
        parts.append(self._shares().text())
        if self.groups:
            rows = [[name, f"{m.matches} of {m.n}", cell(m)] for name, m in self.groups.items()]
            parts.append(Table("By group", ["Group", "Faces", "Share"], rows).text())
        if self.false_alarms:
            rows = [
                [name, f"{m.matches} of {m.n}", cell(m)] for name, m in self.false_alarms.items()
            ]
            note = "Each face was also tested against a stranger's output."
            parts.append(Table("False alarms", ["Group", "Faces", "Share"], rows, [note]).text())
        parts += self.notes
        verdict = [f"Verdict: {self.verdict}.", *self.reasons]
        return "\n\n".join([*parts, "\n".join(verdict)])

    def _shares(self) -> Table:
        rows = []
        for name, share in self.matched.items():
            point = self.attackers.get(name)
            figures = [share.value, share.high, self.strangers[name]]
            figures += [point.threshold, point.true_match_rate] if point else []
            rows.append([name, f"{share.matches} of {share.n}", *map(number, figures)])
        header = [
            "Attacker",
            "Faces",
            "Share",
            "Upper bound",
            "Strangers",
            "Threshold",
            "True-match rate",
        ]
        notes = [
            "The bound is the top of a 95% interval. "
            "Strangers: the share that other photos' outputs match."
        ]
        notes += ["Without --labels those may show the same people."] * (not self.identities_known)
        return Table(f"Matches in {count(self.photos, 'file')}", header, rows, notes)
