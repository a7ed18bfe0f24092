"""A source clip's faces, which scoring and the audit ask about. They are found once."""

import json
from base64 import b64decode, b64encode
from collections.abc import Callable

import numpy as np

from bench.observation.cache import Cache
from bench.observation.lazy_model import LazyModel
from facemodels.protocols import Finder
from facemodels.util.fingerprint import hash_file, hash_values
from facemodels.video import tracking
from facemodels.video.reading import Clip
from facemodels.video.tracks import SIGHTING, Track

SEARCH_EVERY = 8  # frames: more often than for covering, so that a face which that misses can show


def reference_tracks(
    clip: Clip,
    finder: LazyModel[Finder],
    cache: Cache,
    progress: Callable[[float], None] = lambda _share: None,
) -> list[Track]:
    def find() -> bytes:
        tracks = tracking.track_faces(clip, finder.model, progress, SEARCH_EVERY)
        packed = [b64encode(track.sightings.tobytes()).decode() for track in tracks]
        return json.dumps(packed).encode()

    key = hash_values("tracks", tracking.VERSION, SEARCH_EVERY, finder.fingerprint)
    stored = json.loads(cache.get_or_make(hash_values(key, hash_file(clip.path)), find))
    return [
        Track.through(rows, range(rows["frame"][0], rows["frame"][-1] + 1), smoothing=0)
        for rows in (np.frombuffer(b64decode(each), SIGHTING) for each in stored)
    ]
