"""From each face's pixels and matches to the lists and rates of an audit."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import asdict, dataclass

import numpy as np

import metrics
from bench.audit.faces import SourceFace
from bench.audit.matching import Embedded, Match, Matcher
from bench.audit.report import ANY, Files, RecognisedFace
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
            own, is_unchanged = by_face[number, index], face.cover == "unchanged"
            listed = _listed(face, own)
            fails = face.is_sure and (is_unchanged or any(m.attacker in strong for m in own))
            if fails or own or face.cover in ("unchanged", "traces"):
                (files.recognisable if fails else files.doubtful).setdefault(file, []).append(
                    listed
                )
            elif face.cover == "blurred" and index in photo.compared:
                files.reversible[file] = files.reversible.get(file, 0) + 1
            if face.is_sure:
                found.append(Outcome(photo.item, listed.matched_by, fails or bool(own), fails))
    return found


def _listed(face: SourceFace, matches: Sequence[Match]) -> RecognisedFace:
    left, top, right, bottom = map(round, face.face.box)
    is_unchanged = face.cover == "unchanged"
    places = [face.seen_in] if is_unchanged else [match.seen_in for match in matches]
    return RecognisedFace(
        box=(left, top, right, bottom),
        matched_by=list(dict.fromkeys(match.attacker for match in matches)),
        unchanged=is_unchanged,
        has_traces=face.cover == "traces",
        time_s=face.time_s,
        frames=face.frames,
        seen_in=places[0] if places and all(places) else None,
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
