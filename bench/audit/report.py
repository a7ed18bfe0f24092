"""An audit's findings, and its verdict in words."""

from typing import Literal

from pydantic import BaseModel

from bench.audit.containers.ledger import HiddenData
from bench.reporting.tables import cell, number
from bench.results.schema import AttackerRecord, Metric
from bench.util.table_formats import Table, one_line

ANY = "any"


class RecognisedFace(BaseModel):
    box: tuple[int, int, int, int]
    """In the upright original: left, top, right, bottom."""
    matched_by: list[str]


class Files(BaseModel):
    recognisable: dict[str, list[RecognisedFace]] = {}
    unchanged: list[str] = []
    metadata_leaks: dict[str, list[str]] = {}
    """By the output's own name. The other lists go by the original's."""
    hidden_data: dict[str, list[HiddenData]] = {}
    """The same findings, each with its place and size."""
    missing: list[str] = []
    unchecked: dict[str, str] = {}
    """With the reason. Each keeps the audit from passing."""
    no_face: list[str] = []
    other_files: list[str] = []
    """In the outputs' folder, and plain text."""
    with_sound: list[str] = []
    """Clips whose sound was not listened to."""


class Audit(BaseModel):
    format_version: Literal[1] = 1
    verdict: Literal["pass", "fail", "inconclusive"]
    reasons: list[str]
    photos: int
    max_reid: float
    attackers: dict[str, AttackerRecord]
    strong_attackers: list[str]
    """Those that reach 98% on LFW."""
    matched: dict[str, Metric]
    """The share of faces that each attacker matches, and under `any`, that some attacker does."""
    strangers: dict[str, float | None]
    """The same for other photos' outputs."""
    identities_known: bool
    groups: dict[str, Metric]
    """With `--group-by`: the share of each group's faces that some attacker matches."""
    files: Files

    def as_text(self) -> str:
        files = self.files
        recognisable = (
            f"{file}: "
            + "; ".join(
                f"the face at {face.box}, by {', '.join(face.matched_by)}" for face in faces
            )
            for file, faces in files.recognisable.items()
        )
        lists = {
            "Still recognisable": list(recognisable),
            "Unchanged": files.unchanged,
            "Metadata leaks": [
                f"{file}: {'; '.join(map(str, found))}" for file, found in files.hidden_data.items()
            ],
            "Missing": files.missing,
            "Not checked": [f"{file}: {why}" for file, why in files.unchecked.items()],
            "No face was found, so look at these yourself": files.no_face,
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
        return Table(f"Matches in {self.photos} photos", header, rows, notes)
