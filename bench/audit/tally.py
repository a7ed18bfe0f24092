"""From each face's pixels and matches to the lists and rates of an audit."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import asdict, dataclass

import numpy as np

import metrics
from bench.audit.faces import UNCHECKED, SourceFace
from bench.audit.matching import Embedded, Match, Matcher
from bench.audit.report import ANY, Became, CheckedFace, Files, Place, RecognisedFace
from bench.data.boxes import Waypoint
from bench.data.datasets import Item
from bench.results.schema import Metric

STRANGERS_TRIED = 50


@dataclass(frozen=True)
class Outcome:
    """Of one face that is surely a face."""

    item: Item
    matched_by: list[str]
    is_matched: bool
    """By any attacker, or unchanged."""
    fails: bool
    """Matched by a strong attacker, or unchanged."""


def rate(flags: Sequence[tuple[Item, bool]]) -> Metric:
    """A person's or a photo's faces are resampled together."""
    groups: list[Hashable] = [(i.identity, None if i.identity else i.file) for i, _ in flags]
    values = [flag for _, flag in flags]
    return Metric(**asdict(metrics.rate(values, groups)), matches=sum(values))


def outcomes(
    photos: Sequence[Embedded], matches: Sequence[Match], strong: Sequence[str], files: Files
) -> list[Outcome]:
    """Also lists, in `files`, the faces that fail or need a look."""
    by_face, found = defaultdict[tuple[int, int], list[Match]](list), []
    for match in matches:
        by_face[match.photo, match.face].append(match)
    for number, photo in enumerate(photos):
        file = photo.item.file
        for index, face in enumerate(photo.faces):
            if face.answer in UNCHECKED:
                continue
            own, is_unchanged = by_face[number, index], face.cover == "unchanged"
            listed, has_traces = _listed(face, own), face.cover == "traces" and not face.answer
            fails = face.is_sure and (is_unchanged or any(m.attacker in strong for m in own))
            if fails or own or is_unchanged or has_traces:
                (files.recognisable if fails else files.doubtful).setdefault(file, []).append(
                    listed
                )
            if _became(face) == "reversible":
                files.reversible[file] = files.reversible.get(file, 0) + 1
            if face.is_sure:
                found.append(Outcome(photo.item, listed.matched_by, fails or bool(own), fails))
    return found


def checked(face: SourceFace) -> CheckedFace:
    return CheckedFace(**dict(_place(face, face.path)), cover=_became(face), is_sure=face.is_sure)


def _became(face: SourceFace) -> Became:
    if face.answer in UNCHECKED:
        return "spared" if face.answer == "show" else "no_face"
    if face.cover == "unchanged":
        return "uncovered"
    if face.answer == "accept":
        return "accepted"
    if face.is_reversible:
        return "reversible"
    return "solid" if face.cover in ("empty", "blurred") else "replaced"


def _place(face: SourceFace, path: list[Waypoint]) -> Place:
    left, top, right, bottom = map(round, face.face.box)
    start_s, end_s = (path[0][0], path[-1][0]) if path else (None, None)
    box = left, top, right, bottom
    return Place(box=box, time_s=face.time_s, start_s=start_s, end_s=end_s, path=path)


def _listed(face: SourceFace, matches: Sequence[Match]) -> RecognisedFace:
    is_unchanged = face.cover == "unchanged"
    places = [face.seen_in] if is_unchanged else [match.seen_in for match in matches]
    return RecognisedFace(
        **dict(_place(face, face.uncovered_path or face.path)),
        matched_by=list(dict.fromkeys(match.attacker for match in matches)),
        unchanged=is_unchanged,
        has_traces=face.cover == "traces",
        frames=face.frames,
        seen_in=places[0] if places and all(places) else None,
        is_faint=face.is_faint,
    )


def _is_stranger(own: Item, other: Item) -> bool:
    return other is not own and (own.identity is None or other.identity != own.identity)


def strangers(
    photos: Sequence[Embedded], matcher: Matcher, names: Sequence[str]
) -> dict[str, float | None]:
    pool, shares = photos[:: max(1, len(photos) // STRANGERS_TRIED)], []
    for photo in photos:
        if others := [each for each in pool if _is_stranger(photo.item, each.item)]:
            shares += matcher.share_of_strangers(photo, others).tolist()
    means = np.mean(shares, axis=0).tolist() if shares else [None] * (len(names) + 1)
    return dict(zip([*names, ANY], means, strict=True))


def false_alarms(
    photos: Sequence[Embedded], matcher: Matcher, names: Sequence[str], limit: float
) -> dict[str, Metric]:
    """Each face is put to the same test against the output of a stranger of its own group."""
    groups, rates = defaultdict[str, list[Embedded]](list), {}
    for photo in photos:
        groups[photo.item.group].append(photo)
    for group, members in sorted(groups.items()):
        flags = []
        for index, photo in enumerate(members):
            # From the far side of the list, since neighbouring photos often show the same people.
            others = (
                members[(index + len(members) // 2 + n) % len(members)] for n in range(len(members))
            )
            if other := next(
                (each for each in others if _is_stranger(photo.item, each.item)), None
            ):
                flags += [(photo.item, f) for f in matcher.is_mistaken(photo, other, names, limit)]
        if flags:
            rates[group] = rate(flags)
    return rates
