"""Examine each pair of files, on as many cores as repay it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bench.audit import clips, matching
from bench.audit.photos import PhotoChecker
from bench.audit.release_files import Pairs, Release
from bench.audit.report import Files
from bench.data.boxes import Correction
from bench.engines import map_batches
from bench.execution.options import Options
from bench.execution.session import Session, open_session
from bench.observation.clip_tracks import reference_tracks
from bench.observation.observer import Observer
from bench.util.progress import progress_display
from facemodels.protocols import Finder
from facemodels.search.search import FaceSearch
from facemodels.search.second_opinion import SecondOpinion

PHOTOS_AT_ONCE = 4
LEAST_S_PER_FILE = 0.1

Batch = tuple[Pairs, bool]
"""Some files, and whether they are clips."""
Work = Callable[[Batch], tuple[Files, list[matching.Embedded]]]


@dataclass(frozen=True)
class Examination:
    """All that another process needs to examine files as this one does."""

    options: Options
    finder_name: str
    outputs: Path
    corrections: Mapping[str, Sequence[Correction]]
    new_layout: bool

    def of_all(
        self, release: Release, session: Session, observer: Observer, files: Files
    ) -> list[matching.Embedded]:
        """What needs no recogniser is noted in `files`."""
        starts = range(0, len(release.photos), PHOTOS_AT_ONCE)
        batches = [(release.photos[start : start + PHOTOS_AT_ONCE], False) for start in starts]
        batches += [([each], True) for each in release.clips]
        total, done, photos = len(release.photos) + len(release.clips), 0, []
        work, expected_s = self._work(session, observer), LEAST_S_PER_FILE * total
        with (
            progress_display("audit", total, self.options.progress) as show,
            closing(map_batches(work, self._open, batches, session.pool(), expected_s)) as results,
        ):
            for (pairs, _), (noted, embedded) in zip(batches, results, strict=True):
                files.add(noted)
                photos += embedded
                show(done := done + len(pairs))
        return photos

    @contextmanager
    def _open(self) -> Iterator[Work]:
        with open_session(self.options) as session:
            yield self._work(session, session.observer())

    def _work(self, session: Session, observer: Observer) -> Work:
        search = session.loader.get(self.finder_name, FaceSearch)
        second = SecondOpinion(search, session.loader.device)
        finder = observer.model(self.finder_name, Finder)
        tracks_of = partial(reference_tracks, finder=finder, cache=observer.cache)

        def examine(batch: Batch) -> tuple[Files, list[matching.Embedded]]:
            (pairs, are_clips), files = batch, Files()
            checker = PhotoChecker(self.outputs, second, self.corrections, self.new_layout, files)
            photos = (
                clips.check(*pair, checker, tracks_of) if are_clips else checker.check(*pair)
                for pair in pairs
            )
            return files, [matching.embedded(photo, observer) for photo in photos if photo]

        return examine
