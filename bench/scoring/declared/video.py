"""The metrics of clips. Tracks are the units that are resampled."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from bench.results.clips import Clips, TrackRecord
from bench.results.schema import Metric
from bench.scoring.aggregation import undefined
from bench.scoring.declaration import NOT_NEGATIVE, Declaration
from metrics.summary import mean


def _video(name: str, label: str, meaning: str, **more: Any) -> Declaration:
    return Declaration(
        name=f"video.{name}",
        label=label,
        meaning=meaning,
        better="lower",
        aggregation=None,
        table=None,
        **more,
    )


_MATCH: dict[str, Any] = {"is_share": True, "per": "recogniser", "uses": "attackers"}
MISSES = [
    _video(
        "missed",
        "Missed face-frames",
        "The share of a clip's face-frames in which the output still shows the face's detail.",
        is_share=True,
    ),
    _video(
        "longest_gap_s",
        "Longest gap, s",
        "The longest time for which one face stays missed.",
        range=NOT_NEGATIVE,
    ),
    _video("tracks_missed", "Tracks with a miss", "The share of tracks with any.", is_share=True),
]
METRICS = [
    *MISSES,
    _video(
        "worst_frame",
        "Worst frame matched",
        "The share of tracks in which some output frame matches the source's mean embedding.",
        **_MATCH,
    ),
    _video(
        "track_mean",
        "Track mean matched",
        "The share of tracks whose mean output embedding matches the source's.",
        **_MATCH,
    ),
    _video(
        "flicker",
        "Flicker",
        "How much more the output changes from frame to frame, around a face, than the source.",
    ),
]


def video_metrics(clips: Clips | None, seen: Sequence[str]) -> dict[str, Metric]:
    if clips is None:
        return {}

    def is_seen(key: str) -> bool:
        if any(each.covers(key) for each in MISSES):
            return clips.shares_finder or clips.finder in seen
        return key.split(".", 2)[-1] in seen

    found = _of_tracks(clips.tracks)
    return {key: metric.model_copy(update={"seen": is_seen(key)}) for key, metric in found.items()}


def _of_tracks(tracks: Sequence[TrackRecord]) -> dict[str, Metric]:
    if not tracks:
        return {e.name: undefined("no clip has a scored face") for e in METRICS if not e.per}

    def share(flags: Sequence[bool], clusters: Sequence[int] | None = None) -> Metric:
        estimate = mean(np.array(flags, float), clusters, is_share=True)
        return Metric(**asdict(estimate), matches=sum(flags))

    frames = [(n, i < t.missed) for n, t in enumerate(tracks) for i in range(t.face_frames)]
    flickers = [track.flicker for track in tracks if track.flicker is not None]
    found = {
        "video.missed": share([missed for _, missed in frames], [n for n, _ in frames]),
        "video.longest_gap_s": Metric(
            value=max(track.longest_gap_s for track in tracks),
            low=None,
            high=None,
            n=len(tracks),
            reason="a maximum has no interval",
        ),
        "video.tracks_missed": share([track.missed > 0 for track in tracks]),
        "video.flicker": Metric(**asdict(mean(np.array(flickers))))
        if flickers
        else undefined("no track has two frames"),
    }
    for name in tracks[0].track_match:
        found[f"video.worst_frame.{name}"] = share([t.worst_frame_match[name] for t in tracks])
        found[f"video.track_mean.{name}"] = share([t.track_match[name] for t in tracks])
    return found
