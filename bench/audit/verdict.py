"""What keeps a release from passing, in sentences."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.audit.matching import Embedded
from bench.audit.report import Files
from bench.audit.tally import Outcome
from bench.results.run_folder import is_run_folder
from bench.util.wording import count


@dataclass(frozen=True)
class Policy:
    """What the person who releases the files accepts."""

    max_reid: float = 0
    new_layout: bool = False
    allow_faceless: bool = False
    allow_doubtful: bool = False
    allow_text_files: bool = False
    allow_reversible: bool = False
    boxes: Path | None = None


def failures(outcomes: Sequence[Outcome], files: Files, policy: Policy) -> list[str]:
    failing, reversible = sum(each.fails for each in outcomes), sum(files.reversible.values())
    found = {
        f"Metadata or hidden data leak from {count(len(files.metadata_leaks), 'file')}.": (
            files.metadata_leaks
        ),
        f"{failing} of {count(len(outcomes), 'face')} {'is' if failing == 1 else 'are'} unchanged "
        f"or matched, over --max-reid {policy.max_reid:g}.": (
            failing and failing / len(outcomes) > policy.max_reid
        ),
        f"A blur, a pixelation or the like covers {count(reversible, 'face')}, and can be partly "
        "undone. Use bench apply --method mask or veil, or pass --allow-reversible.": (
            reversible and not policy.allow_reversible
        ),
    }
    return [failure for failure, holds in found.items() if holds]


def doubts(
    photos: Sequence[Embedded],
    outcomes: Sequence[Outcome],
    left_out: int,
    files: Files,
    policy: Policy,
) -> list[str]:
    doubtful = sum(map(len, files.doubtful.values()))
    at_worst = doubtful + sum(each.fails for each in outcomes)
    unchecked = len(files.missing) + len(files.unchecked) - len(files.no_source)
    found = {
        "No face was checked.": not any(each.faces for each in photos),
        f"Missing or not checked: {count(unchecked, 'file')}.": unchecked,
        f"The release holds {count(len(files.no_source), 'file')} with no original. Remove what "
        "was withdrawn, or audit with its original.": files.no_source,
        f"{count(doubtful, 'place')} may show a face. Look, and then cover what does, or pass "
        "--allow-doubtful.": (
            doubtful and at_worst > policy.max_reid * len(outcomes) and not policy.allow_doubtful
        ),
        f"No face was found in {count(len(files.no_face), 'file')}. Look, and then pass "
        "--allow-faceless.": files.no_face and not policy.allow_faceless,
        f"--limit left out {count(left_out, 'file')}.": left_out,
    }
    return [doubt for doubt, holds in found.items() if holds]


def unread_text(outputs: Path, files: Files, policy: Policy) -> list[str]:
    """A run's own records are only listed: its images are what would be released."""
    is_run = is_run_folder(outputs)
    listed = (name for name in files.other_files if "/" in name or not is_run)
    unread = [name for name in listed if (outputs / name).stat().st_size]
    if not unread or policy.allow_text_files:
        return []
    return [
        f"The outputs include {count(len(unread), 'text file')}. Remove what is not needed, read "
        "the rest, and pass --allow-text-files."
    ]
