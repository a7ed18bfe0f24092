"""An audit's findings in plain words, the worst first, and what to do about them."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from bench.audit.report import Audit, RecognisedFace

HEADLINES = {
    "fail": "Do not release these files",
    "inconclusive": "Not ready to release: some checks are open",
    "pass": "Passed: the audit found nothing that stops this release",
}


@dataclass(frozen=True)
class Finding:
    file: str
    title: str
    is_failure: bool
    original: str | None
    """The original whose photo or frame goes with it."""
    faces: list[RecognisedFace] = field(default_factory=list)
    details: list[str] = field(default_factory=list)

    @property
    def time_s(self) -> float | None:
        return self.faces[0].time_s if self.faces else None


def describe(face: RecognisedFace, is_failure: bool) -> str:
    if face.unchanged:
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
    return text


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def findings(audit: Audit) -> list[Finding]:
    files, original_of = audit.files, {output: file for file, output in audit.outputs.items()}
    leaks = [
        Finding(
            file,
            "The file holds more than its picture",
            True,
            original_of.get(file),
            details=[str(each) for each in found],
        )
        for file, found in files.hidden_data.items()
    ]
    leaks.sort(key=lambda each: -sum(found.size for found in files.hidden_data[each.file]))
    unchecked = [
        Finding(file, "It could not be checked", False, None, details=[reason])
        for file, reason in files.unchecked.items()
    ]
    missing = [Finding(file, "This original has no output", False, None) for file in files.missing]
    texts = [
        Finding(file, "A text file that was not read", False, None) for file in files.other_files
    ]
    return [
        *_faces(audit, files.recognisable, is_failure=True),
        *leaks,
        *_faces(audit, files.doubtful, is_failure=False),
        *unchecked,
        *missing,
        *texts,
    ]


def _faces(
    audit: Audit, by_file: dict[str, list[RecognisedFace]], is_failure: bool
) -> list[Finding]:
    def seriousness(face: RecognisedFace) -> tuple[bool, int]:
        return face.unchanged, (face.box[2] - face.box[0]) * (face.box[3] - face.box[1])

    pictures = defaultdict[tuple[str, float | None], list[RecognisedFace]](list)
    for file, faces in by_file.items():
        for face in sorted(faces, key=seriousness, reverse=True):
            pictures[file, face.time_s].append(face)
    found = [
        Finding(audit.outputs[file], _title(faces, is_failure), is_failure, file, faces)
        for (file, _), faces in pictures.items()
    ]
    return sorted(found, key=lambda each: seriousness(each.faces[0]), reverse=True)


def _title(faces: list[RecognisedFace], is_failure: bool) -> str:
    if is_failure:
        return f"{count(len(faces), 'face')} can still be recognised"
    return f"{count(len(faces), 'place')} may show a face"


def steps(audit: Audit) -> Iterator[str]:
    files = audit.files
    if files.recognisable:
        faces = count(sum(map(len, files.recognisable.values())), "face")
        yield f"Have the {faces} marked in red covered."
        if audit.max_reid:
            yield f"Decide if you accept the limit that was set: {audit.max_reid:.1%} of faces."
    if files.metadata_leaks:
        yield (
            f"Have {count(len(files.metadata_leaks), 'file')} with hidden data written again, as "
            "new files without metadata. Saving over the old file may not remove it."
        )
    if files.doubtful:
        places = count(sum(map(len, files.doubtful.values())), "place")
        yield f"Look at the {places} marked in orange. If one shows a face, have it covered."
    if files.no_face:
        photos = count(len(files.no_face), "file")
        yield f"Look at the {photos} in which no face was found, and mark any face that you see."
    if unread := len(files.unchecked) + len(files.missing):
        yield f"Have {count(unread, 'file')} that could not be checked repaired or left out."
    if files.other_files:
        yield f"Read or remove the {count(len(files.other_files), 'text file')} among the outputs."
    if not audit.strong_attackers:
        yield "Ask for the audit with reliable face recognition software: add --attacker dlib."
    if audit.left_out:
        yield "Ask for the audit of all the files: this one was limited to some."
    if files.reversible:
        faces = count(sum(files.reversible.values()), "face")
        yield (
            f"Consider solid covers for the {faces} under a blur or pixelation, which software "
            "trained for the purpose can partly undo."
        )
    if files.with_sound:
        yield f"Listen to the {count(len(files.with_sound), 'clip')} with sound: voices identify."
    if audit.verdict == "pass":
        yield "Read what was not checked, and release only the files that are listed at the end."
    else:
        yield "Then ask for a new audit."
