"""An audit's findings in plain words, file by file, the worst first; and what to do about them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from bench.audit.report import Audit, CheckedFace, Place, RecognisedFace
from bench.audit.verdict import Policy
from bench.util.wording import count

HEADLINES = {
    "fail": "Do not release these files",
    "inconclusive": "Not ready to release: some checks are open",
    "pass": "Passed: the audit found nothing that stops this release",
}
COVERS = {
    "uncovered": "This place is not covered.",
    "solid": "This place has a solid cover.",
    "reversible": "This place is blurred or pixelated, which can be partly undone.",
    "replaced": "This face was replaced.",
    "spared": "Someone asked to show this person, so the face was not checked.",
    "accepted": "Someone said that this output is fine.",
    "no_face": "Someone looked, and said that this is no face.",
}
Kind = Literal["failure", "doubt", "answered", "cover"]


@dataclass(frozen=True)
class Spot:
    """A place in a picture that a person can answer about."""

    place: Place
    whole: Place
    """In a clip, all the time that the face shows, where `place` is when something is wrong."""
    kind: Kind
    text: str
    is_bare: bool
    is_sure: bool
    is_faint: bool = False

    @property
    def answers(self) -> tuple[str, ...]:
        return ("add", "show", "no_face") if self.is_bare else ("add", "accept", "show")


@dataclass
class Entry:
    """All that the page says of one file."""

    name: str
    original: str | None = None
    """If it has one, and an output."""
    problems: list[tuple[str, list[str]]] = field(default_factory=list)
    """Each with its details."""
    is_failure: bool = False
    listed: list[Spot] = field(default_factory=list)
    """These have numbers and close-ups."""
    covers: list[Spot] = field(default_factory=list)
    is_faceless: bool = False
    is_copy: bool = False

    @property
    def seriousness(self) -> tuple[bool, tuple[bool, bool, int], bool]:
        worst = max(map(_seriousness, self.listed), default=(False, False, 0))
        return self.is_failure, worst, bool(self.original)


def entries(audit: Audit, policy: Policy, copies: set[str]) -> list[Entry]:
    """`copies` are the originals whose outputs have the very same bytes."""
    files = audit.files
    by_original = {
        file: _entry(audit, policy, file, is_copy=file in copies or file in files.unchanged)
        for file in audit.outputs
    }
    by_name = {each.name: each for each in by_original.values()}

    def note(name: str, problem: str, *details: str) -> Entry:
        entry = by_name.setdefault(name, Entry(name))
        entry.problems.append((problem, list(details)))
        return entry

    for name, found in files.hidden_data.items():
        note(name, "The file holds more than its picture", *map(str, found)).is_failure = True
    for file, reason in files.unchecked.items():
        note(audit.outputs.get(file, file), "It could not be checked", reason)
    for file in files.missing:
        note(file, "This original has no output")
    for name in files.other_files:
        note(name, "A text file that was not read")
    return sorted(
        by_name.values(), key=lambda each: each.seriousness if each.problems else (), reverse=True
    )


def _entry(audit: Audit, policy: Policy, file: str, is_copy: bool) -> Entry:
    files, checked = audit.files, audit.faces.get(file, [])
    failures, doubts = files.recognisable.get(file, []), files.doubtful.get(file, [])
    wholes = {(each.box, each.time_s): each for each in checked}
    spots = [
        _found(face, wholes.pop((face.box, face.time_s), face), is_failure)
        for is_failure, faces in ((True, failures), (False, doubts))
        for face in faces
    ]
    spots += [_checked(each, policy) for each in wholes.values()]
    entry = Entry(audit.outputs[file], file, is_failure=bool(failures), is_copy=is_copy)
    entry.is_faceless = file in files.no_face
    entry.listed = sorted((s for s in spots if s.kind != "cover"), key=_seriousness, reverse=True)
    entry.covers = [spot for spot in spots if spot.kind == "cover"]
    if failures and is_copy:
        entry.problems.append(("This whole file is the original: nothing in it was covered", []))
    elif failures:
        entry.problems.append((f"{count(len(failures), 'face')} can still be recognised", []))
    if doubts:
        entry.problems.append((f"{count(len(doubts), 'place')} may show a face", []))
    if (blurred := files.reversible.get(file)) and not policy.allow_reversible:
        entry.problems.append((f"{count(blurred, 'cover')} can be partly undone", []))
        entry.is_failure = True
    return entry


def _seriousness(spot: Spot) -> tuple[bool, bool, int]:
    left, top, right, bottom = spot.place.box
    is_open = spot.kind != "answered" and not spot.is_faint
    return (
        spot.kind == "failure",
        is_open and spot.is_bare,
        is_open * (right - left) * (bottom - top),
    )


def _found(face: RecognisedFace, whole: Place, is_failure: bool) -> Spot:
    if face.is_faint:
        text = "This faintly resembles a face."
    elif face.unchanged:
        text = "This face was left uncovered." if is_failure else "This may be an uncovered face."
    elif is_failure:
        text = "This face was changed, but face recognition software still tells who it is."
    elif face.has_traces:
        text = "This face may be only faded or cut into pieces, which can be undone."
    else:
        text = "Only the less reliable software matched this face. Would someone know the person?"
    if face.seen_in:
        text += f" It is hidden from a first look, and shows in {face.seen_in}."
    if face.frames:
        text += f" It is uncovered in {count(face.frames, 'frame')}."
    kind: Kind = "failure" if is_failure else "doubt"
    return Spot(face, whole, kind, text, face.unchanged, is_failure, face.is_faint)


def _checked(face: CheckedFace, policy: Policy) -> Spot:
    is_bare = face.cover in ("uncovered", "spared", "no_face")
    kind: Kind = "answered" if face.cover in ("spared", "accepted", "no_face") else "cover"
    if face.cover == "reversible" and not policy.allow_reversible:
        kind = "failure"
    return Spot(
        face, face, kind, COVERS[face.cover], is_bare, face.is_sure or face.cover == "spared"
    )


def steps(audit: Audit, policy: Policy, telling_names: int) -> Iterator[str]:
    files, is_open = audit.files, audit.verdict != "pass"
    if files.recognisable:
        faces = count(sum(map(len, files.recognisable.values())), "face")
        yield f"{'Answer for' if is_open else 'Look at'} the {faces} that can be recognised."
        if audit.max_reid:
            yield f"Decide if you accept the limit that was set: {audit.max_reid:.1%} of faces."
    if files.metadata_leaks:
        yield (
            f"Have {count(len(files.metadata_leaks), 'file')} written again without hidden data. "
            "Saving over the old file may not remove it."
        )
    if files.reversible:
        faces = count(sum(files.reversible.values()), "face")
        yield (
            f"{'Consider' if policy.allow_reversible else 'Ask for'} a mask or a veil on the "
            f"{faces} under a blur or pixelation, which software trained for it can partly undo."
        )
    if files.doubtful:
        places = count(sum(map(len, files.doubtful.values())), "place")
        yield f"Look at the {places} marked in orange, and say what you see."
    if files.no_face:
        photos = count(len(files.no_face), "file")
        yield f"Look at the {photos} in which no face was found. Mark a face, or say there is none."
    if unread := len(files.unchecked) + len(files.missing):
        yield f"Have {count(unread, 'file')} that could not be checked repaired or left out."
    if files.other_files:
        yield f"Read or remove the {count(len(files.other_files), 'text file')} among the outputs."
    if not audit.strong_attackers:
        yield "Ask for the audit with reliable face recognition software, such as dlib."
    if audit.left_out:
        yield "Ask for the audit of all the files: this one was limited to some."
    if files.with_sound:
        yield f"Listen to the {count(len(files.with_sound), 'clip')} with sound: voices identify."
    if telling_names:
        yield f"Look at the {count(telling_names, 'file name')} that may say who is shown."
    yield "Look through every photo and clip, since a search can miss a face."
    if is_open:
        yield "Then ask for a new audit."
    else:
        yield "Read what was not checked, and release only the files that are listed at the end."
