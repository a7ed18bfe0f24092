"""One batch's way from source files to rows: read, de-identify, save, observe, compare."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from bench.data.datasets import Item
from bench.data.run_originals import HASH_DIGITS
from bench.execution.output_sources import Failure, FolderOutputs, MethodOutputs, Outputs, Source
from bench.execution.undetected import Undetected
from bench.observation.detection import Scene
from bench.observation.observer import Observation, Observer
from bench.observation.picture_files import PictureFiles
from bench.results.run_folder import RunFolder
from bench.results.schema import Sample
from bench.results.timing import Timing
from bench.scoring import other_faces
from bench.scoring.checks.likeness import Likeness
from bench.scoring.declaration import Keep, Pair, Target
from bench.scoring.inspection import Inspection, inspect
from bench.scoring.scorer import Scorer
from bench.scoring.subject import Look, look_at
from facemodels.devices import is_out_of_memory
from facemodels.errors import ImageError
from facemodels.imaging.faces import Face
from facemodels.imaging.images import NO_MEMORY, count_pixels, encode_png
from methods.base import Progress

LARGE_PHOTO_PIXELS = 20_000_000


@dataclass
class Outcome:
    """Of a batch, or of several."""

    samples: list[Sample] = field(default_factory=list)
    observed: list[tuple[Observation, Observation]] = field(default_factory=list)
    """Before and after, for the samples that count. No row holds these predictions about people."""
    kept: dict[Keep, list[Any]] = field(default_factory=dict)
    timing: Timing = field(default_factory=Timing)
    likenesses: list[Likeness] = field(default_factory=list)
    targets: dict[str, Target] = field(default_factory=dict)
    """By file."""
    copy_of: Mapping[str, str] = field(default_factory=dict)
    """Once the whole run is screened: for each later copy of a photo, the first one's file."""

    def add(self, other: "Outcome") -> None:
        self.samples += other.samples
        self.observed += other.observed
        self.likenesses += other.likenesses
        self.targets |= other.targets
        for keep, values in other.kept.items():
            self.kept.setdefault(keep, []).extend(values)
        self.timing += other.timing


def _unseen(_share: float) -> None:
    pass


def _likeness(pair: Pair, inspection: Inspection) -> Likeness:
    source, output = inspection.source_thumbnail, inspection.output_thumbnail
    return Likeness(source, output, pair.before, pair.after, any(pair.look.detected.values()))


@dataclass(frozen=True)
class Pipeline:
    observer: Observer
    outputs: Outputs
    folder: RunFolder
    people: Mapping[str | None, int]
    scorer: Scorer
    batch_size: int
    undetected: Undetected
    _upcoming: list[Item] = field(default_factory=list, init=False)

    @cached_property
    def _files(self) -> PictureFiles:
        return PictureFiles(self.observer.cache)

    def read_ahead(self, upcoming: Sequence[Item]) -> None:
        """Call it as a batch begins, with the one after it."""
        self._upcoming.extend(upcoming)

    def process(self, items: Sequence[Item], progress: Progress = _unseen) -> Outcome:
        coming = {item: self.folder.image_path(item.file) for item in self._upcoming}
        self._upcoming.clear()
        self._files.advance(path for item in coming for path in (item.path, coming[item]))
        self.outputs.expect([item for item, path in coming.items() if not path.is_file()])
        return self._within_memory(lambda part: self._process(part, progress), items)

    def make(self, items: Sequence[Item], progress: Progress) -> Outcome:
        """Only save the outputs that are missing. The samples are those that failed."""
        return self._within_memory(lambda part: self._make(part, progress), items)

    def _within_memory(
        self, work: Callable[[Sequence[Item]], Outcome], items: Sequence[Item]
    ) -> Outcome:
        try:
            return work(items)
        except Exception as error:
            # Only a large photo is itself the cause. Otherwise a model doesn't fit.
            large = is_out_of_memory(error) and any(
                count_pixels(item.path) > LARGE_PHOTO_PIXELS for item in items
            )
            if not large:
                raise
        if len(items) == 1:
            return Outcome([self._failed(items[0], Failure("failed", NO_MEMORY), None)])
        whole = Outcome()
        for item in items:
            whole.add(self._within_memory(work, [item]))
        return whole

    def _make(self, items: Sequence[Item], progress: Progress) -> Outcome:
        failures: dict[Item, Failure] = {}
        missing = [item for item in items if not self.folder.image_path(item.file).is_file()]
        if sources := list(self._read_sources(missing, failures).items()):
            self._make_and_save(sources, failures, progress)
        self._undetected_outputs(failures)
        samples = [self._failed(item, why, None) for item, why in failures.items()]
        return Outcome(samples, timing=self.outputs.take_timing())

    def _process(self, items: Sequence[Item], progress: Progress) -> Outcome:
        failures: dict[Item, Failure] = {}
        sources = self._read_sources(items, failures)
        saved = self._saved_outputs(sources, failures, progress)
        undetected = self._pairs(self._undetected_outputs(failures))
        inspections = {}
        new_layout, built_in = self.outputs.record.new_layout, self.outputs.is_built_in
        for item in filter(saved.__contains__, items):  # in this order, whichever were finished
            found = inspect(sources[item], saved[item], new_layout, built_in, self.observer.cache)
            if isinstance(found, str):
                failures[item] = Failure("failed", found)
            else:
                inspections[item] = found

        pairs = self._pairs({i: (sources[i], saved[i], e.look) for i, e in inspections.items()})
        samples = {
            item: self._scored(item, pair, inspections[item]) for item, pair in pairs.items()
        }
        samples |= {i: self._failed(i, why, sources.get(i)) for i, why in failures.items()}
        for item, pair in undetected.items():
            update = {"figures": self.scorer.undetected_values(pair)}
            samples[item] = self._failed(item, failures[item], pair.source).model_copy(
                update=update
            )
        outcome = Outcome(
            [samples[item] for item in items],
            [(pair.before, pair.after) for pair in pairs.values()],
            self.scorer.kept(list(pairs.values())),
            self.outputs.take_timing(),
            [_likeness(pair, inspections[item]) for item, pair in pairs.items()],
            self.scorer.targets([*pairs.values(), *undetected.values()]),
        )
        self.observer.cache.flush()  # a killed run keeps what its finished batches saw
        return outcome

    def _pairs(self, found: Mapping[Item, tuple[Scene, Scene, Look]]) -> dict[Item, Pair]:
        before = self._observe([(source, source.faces[0]) for source, _, _ in found.values()])
        after = self._observe([(output, look.face) for _, output, look in found.values()])
        return {
            item: Pair(
                item.file,
                (item.path, self.folder.image_path(item.file)),
                *scenes_and_look,
                old,
                new,
                self.outputs.record.new_layout,
                self.observer,
            )
            for (item, scenes_and_look), old, new in zip(found.items(), before, after, strict=True)
        }

    def _scored(self, item: Item, pair: Pair, inspection: Inspection) -> Sample:
        source, output = pair.source, pair.output
        untouched = other_faces.count_untouched(
            source, output, inspection.changed_others, self.observer
        )
        return Sample(
            file=item.file,
            status="scored" if any(pair.look.detected.values()) else "no_output_face",
            person=self.people.get(item.identity),
            unchanged=source.pixel_hash == output.pixel_hash,
            figures=self.scorer.values(pair),
            warnings=[
                *self.folder.warnings(item.file),
                *inspection.doubts,
                *([other_faces.UNTOUCHED] if untouched else []),
            ],
            source_hash=source.pixel_hash[:HASH_DIGITS],
            other_faces=len(source.faces) - 1,
            untouched_faces=untouched,
        )

    def _failed(self, item: Item, failure: Failure, source: Scene | None) -> Sample:
        return Sample(
            file=item.file,
            status=failure.status,
            reason=failure.reason,
            person=self.people.get(item.identity),
            source_hash=source.pixel_hash[:HASH_DIGITS] if source else None,
        )

    def prepare(self, items: Sequence[Item]) -> None:
        """Show the dataset to a method that needs it, unless it has nothing left to make."""

        def scenes(of: Iterable[Item]) -> Iterator[Scene]:
            return (scene for item in of for scene in self._read_sources([item], {}).values())

        unfinished = (item for item in items if self._read_output(item) is None)
        if self.outputs.record.needs_dataset and any(scenes(unfinished)):
            self.outputs.prepare(scenes(items))

    def _observe(self, subjects: Sequence[tuple[Scene, Face]]) -> list[Observation]:
        starts = range(0, len(subjects), self.batch_size)
        parts = (subjects[start : start + self.batch_size] for start in starts)
        return [observation for part in parts for observation in self.observer.observe(part)]

    def _read_sources(
        self, items: Sequence[Item], failures: dict[Item, Failure]
    ) -> dict[Item, Scene]:
        sources = {}
        for item in items:
            try:
                scene = self._scene(item.path)
            except ImageError as error:
                failures[item] = Failure("unreadable", f"the source: {error}")
                continue
            if scene.faces:
                sources[item] = scene
            else:
                failures[item] = Failure("no_source_face", "no detector found a face")
        return sources

    def _saved_outputs(
        self, sources: Mapping[Item, Scene], failures: dict[Item, Failure], progress: Progress
    ) -> dict[Item, Scene]:
        """What is scored is the file, whether an interrupted run wrote it or this one does."""
        saved = {item: scene for item in sources if (scene := self._read_output(item))}
        pending = [(item, scene) for item, scene in sources.items() if item not in saved]
        for item in self._make_and_save(pending, failures, progress) if pending else ():
            try:
                saved[item] = self._scene(self.folder.image_path(item.file))
            except ImageError as error:
                failures[item] = Failure("failed", f"the saved output: {error}")
        return saved

    def _undetected_outputs(
        self, failures: Mapping[Item, Failure]
    ) -> dict[Item, tuple[Scene, Scene, Look]]:
        """Of the sources whose face only the search finds. One without an output leaks nothing."""
        found, is_given = {}, isinstance(self.outputs, FolderOutputs)
        for item in (item for item, why in failures.items() if why.status == "no_source_face"):
            scene = self._scene(item.path)
            source = self.undetected.with_face(scene, is_given and item.identity is not None)
            # A built-in method also covers finds that are too doubtful to be attacked.
            covers = isinstance(self.outputs, MethodOutputs) and self.outputs.faces_of(scene)
            if (covers or source) and not self.folder.image_path(item.file).exists():
                self._make_and_save([(item, scene if covers else source or scene)], {}, _unseen)
            if source and (output := self._read_output(item)):
                look = look_at(source, output, self.outputs.record.new_layout, built_in=True)
                found[item] = source, output, look
        return found

    def _make_and_save(
        self, sources: Sequence[Source], failures: dict[Item, Failure], progress: Progress
    ) -> list[Item]:
        """Apart, so that what was made is freed before it is read back."""
        for (item, _), output in zip(sources, self.outputs.make(sources, progress), strict=True):
            if isinstance(output, Failure):
                failures[item] = output
            else:
                self.folder.save_notes(item.file, output.notes, output.warnings)
                self.folder.save_output(item.file, encode_png(output.image))
        return [item for item, _ in sources if item not in failures]

    def _read_output(self, item: Item) -> Scene | None:
        try:
            return self._scene(self.folder.image_path(item.file))
        except ImageError:
            return None

    def _scene(self, path: Path) -> Scene:
        return self.observer.scene(self._files.read(path))
