"""What a run leaves: `result.json`, and a row for each image."""

import json
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self, get_args

from pydantic import BaseModel, Field, JsonValue, field_serializer

from bench.results import display
from bench.results.attacks import GalleryRecord, LadderRecord, Reidentification
from bench.results.clips import Clips
from bench.results.record import STORED
from bench.results.tasks import DownstreamRecord, PairsRecord

if TYPE_CHECKING:
    from pandas import DataFrame

Status = Literal["scored", "no_output_face", "no_source_face", "unreadable", "missing", "failed"]
Direction = Literal["higher", "lower"]
IN_THE_FIGURES: tuple[Status, ...] = ("scored", "no_output_face")
LOST: tuple[Status, ...] = ("unreadable", "missing", "failed")
"""Any of these makes a run incomplete."""


class _Record(BaseModel):
    model_config = STORED


class Sample(_Record):
    """One image. It says whether a prediction changed, and never what the prediction was."""

    file: str
    status: Status
    reason: str | None = None
    person: int | None = None
    """Equal for images of one identity."""
    unchanged: bool = False
    figures: Mapping[str, float] = {}
    warnings: list[str] = []
    source_hash: str | None = None
    """Of the source's pixels."""
    copy_group: int | None = None
    """Equal for copies of one photo, and for the other images of the people that they show."""
    other_faces: int = 0
    """Those in the source beside the subject's."""
    untouched_faces: int = 0
    """How many of those the output still shows."""

    @field_serializer("figures")
    def _as_a_dict(self, figures: Mapping[str, float]) -> dict[str, float]:
        return dict(figures)  # a stored run's are a row of a table

    @property
    def cluster(self) -> Hashable:
        """Images with equal values are resampled together."""
        if self.copy_group is not None:
            return "copies", self.copy_group
        return self.file if self.person is None else self.person

    @property
    def was_attacked(self) -> bool:
        """Of the sources whose face no detector found, those with a face and an output are too."""
        return self.status in IN_THE_FIGURES or bool(self.figures)

    def warned(self, warning: str) -> Self:
        return self.model_copy(update={"warnings": [*self.warnings, warning]})


class Metric(_Record):
    value: float | None
    low: float | None
    high: float | None
    """With `low`, the 95% interval."""
    n: int
    """The number of images behind the value."""
    reason: str | None = None
    """Why the value or the interval is null."""
    seen: bool = False
    """Whether it comes from a model that the method optimised against or followed."""
    matches: int | None = None
    """For an agreement or a re-identification rate: how many of the `n` pairs match."""
    band: str | None = None
    """For a JSD or a Wasserstein distance: the template paper's name for its size."""
    set_by: str | None = None
    """For `privacy`: the key of the worst attack."""
    fingerprint: str | None = None
    """Of its rules and models. Values are compared only where these are equal."""


class PluginRecord(_Record):
    """What a metric of `--metric` declares."""

    label: str = Field(min_length=1)
    meaning: str
    better: Direction | None
    """Null if it doesn't say."""
    range: tuple[float | None, float | None]
    fingerprint: str
    """Of its code."""


class MethodRecord(_Record):
    name: str
    parameters: dict[str, JsonValue] = {}
    overridden: list[str] = []
    """The parameters that are not the suite's or the adapter's defaults."""
    models: dict[str, str] = {}
    """The fingerprint of each model that made the outputs, or of an outside method's `source`."""
    seen: list[str] = []
    new_layout: bool = False
    """Whether it makes a new picture, whose face is not where the source's was."""
    needs_dataset: bool = False
    """Whether an output depends on the other images."""

    def settings(self, every: bool = False) -> list[str]:
        """`overridden`, or `every` parameter, as `-p` takes them."""
        values: dict[str, JsonValue] = {}
        for key in self.parameters if every else self.overridden:
            value = self.parameters.get(key)
            inner = value.items() if isinstance(value, dict) else None
            values |= {f"{key}.{k}": v for k, v in inner} if inner else {key: value}
        return [f"{k}={v if isinstance(v, str) else json.dumps(v)}" for k, v in values.items()]

    @property
    def label(self) -> str:
        return " ".join([self.name, *self.settings()])


class DatasetRecord(_Record):
    name: str
    hash: str
    """Of the names and bytes of the images in this run."""
    identities: int | None
    """How many people the labels name; null without labels."""


class BenchmarkRecord(_Record):
    name: str
    version: int
    hash: str
    """Of its version, photos, preparation, identities, folds and attacks."""
    photos: int
    """All that it has. A run with `--limit` holds fewer."""
    other_copies: int
    """The run's photos that were saved or resampled otherwise, and recognised by their content."""


class Origin(_Record):
    """The run that made the outputs. Scoring them again keeps it."""

    command: str
    device: str
    is_built_in: bool
    can_be_replayed: bool | None
    """Whether the source and the result give the same output again; null if it wasn't tried."""


class SuiteRecord(_Record):
    name: str
    detectors: list[str]
    judges: dict[str, str]
    """The model for each role."""
    fingerprints: dict[str, str]


class WeightsRecord(_Record):
    sha256: str
    """Of a file's bytes, or of the files that make up a folder's model."""
    trust: Literal["verified", "unverified", "mismatched"]
    """Whether it equals a pinned hash, has none, or contradicts one and was allowed anyway."""


class Group(_Record):
    images: int
    metrics: dict[str, Metric]


class Groups(_Record):
    column: str
    groups: dict[str, Group]
    worst: dict[str, str]
    """For each metric, the group behind `worst.METRIC`."""


class Counts(_Record):
    total: int
    scored: int
    no_output_face: int
    no_source_face: int
    unreadable: int
    missing: int
    failed: int
    unchanged: int
    """Outputs with their source's very pixels. They are also counted under a status."""

    @classmethod
    def of(cls, samples: Sequence[Sample]) -> Self:
        statuses = Counter(sample.status for sample in samples)
        return cls(
            total=len(samples),
            unchanged=sum(sample.unchanged for sample in samples),
            **{status: statuses[status] for status in get_args(Status)},
        )

    @property
    def complete(self) -> bool:
        lost = sum(getattr(self, status) for status in LOST)
        return self.scored + self.no_output_face > 0 and lost == 0


def is_complete(counts: Counts, clips: Clips | None) -> bool:
    if clips is None:
        return counts.complete
    return clips.is_whole and (counts.complete if counts.total else bool(clips.tracks))


class OtherFaces(_Record):
    """The faces in the sources beside each photo's subject. No metric covers them."""

    found: int
    untouched: int


class Result(_Record):
    format_version: Literal[1]
    protocol: str
    """A hash of the scoring rules' version, and the suite's models, weights and thresholds."""
    rules: dict[str, JsonValue]
    """The constants of the scoring rules."""
    complete: bool
    command: str
    """It repeats the run, where the files that it names are at hand."""
    method: MethodRecord
    dataset: DatasetRecord
    suite: SuiteRecord
    weights: dict[str, WeightsRecord]
    """Other people's weights that were loaded, by their publishers' names."""
    seed: int
    device: str
    devices: dict[str, str]
    """Where each model ran: dlib's use the CPU whatever `device` is."""
    versions: dict[str, str]
    seconds_per_image: float | None
    """The method's time, without loading or scoring; null for outputs that no run made."""
    counts: Counts
    warnings: dict[str, int]
    """What is doubtful about the input or the outputs, and for how many images."""
    metrics: dict[str, Metric]
    reidentification: Reidentification
    galleries: dict[str, GalleryRecord]
    """By attacker. Empty unless some person has two photos."""
    groups: Groups | None
    """Those of `--group-by`."""
    ladder: LadderRecord | None = None
    """Null if no search was possible."""
    lineage: dict[str, list[str]] = {}
    """For each model, the weight files and models that it comes from. `seen` follows these."""
    plugin_metrics: dict[str, PluginRecord] = {}
    other_faces: OtherFaces | None = None
    """Null in a result of release 0.1.0."""
    clips: Clips | None = None
    """Null if there were none. `counts` and the rows are of the photos."""
    verdict: str | None = None
    """What the run shows about privacy, in plain sentences. Null in a result of release 0.1.0."""
    only: list[str] | None = Field(None, min_length=1)
    """The names of `--only`; null if every metric was computed. With them, `suite`, `protocol` and
    `reidentification` cover just the models that were loaded."""
    pairs: PairsRecord | None = None
    downstream: dict[str, DownstreamRecord] = {}
    """By column."""
    benchmark: BenchmarkRecord | None = None
    origin: Origin | None = None
    """Null for outputs that no run made, and in a result of release 0.1.0."""

    @property
    def benchmark_photos(self) -> tuple[str, int] | None:
        """Equal for runs on the same photos of a benchmark, whichever copies they read."""
        return (self.benchmark.hash, self.counts.total) if self.benchmark else None

    @property
    def has_earlier_attacks(self) -> bool:
        """Whether its `privacy` and `risk` are those of release 0.1.0."""
        return self.ladder is not None and self.ladder.lineup is None

    def leading_keys(self) -> list[str]:
        """The metrics to show first: those that `--only` names, or else the headline ones."""
        keys, held = list[str](), self.metrics
        for name in self.only or (*display.LEADING, *self.plugin_metrics):
            keys += [name] if name in held else [key for key in held if key.startswith(f"{name}.")]
        return list(dict.fromkeys(keys))

    def extent(self) -> str:
        """What it is of, in a few words."""
        counts = self.counts
        said = f"{counts.total:,} images" + f", {counts.no_source_face:,} without a face" * bool(
            counts.no_source_face
        )
        said += f", {len(self.clips.files):,} clips" if self.clips else ""
        return said + ", INCOMPLETE" * (not self.complete)

    def __repr__(self) -> str:
        said = display.in_a_line(self.metrics, self.leading_keys())
        return f"<{type(self).__name__} of {self.method.name} on {self.extent()}: {said}>"

    __str__ = __repr__

    def _repr_html_(self) -> str:
        caption = f"{self.method.label} on {self.extent()}. {self.verdict or ''}"
        return display.as_html(caption, self.metrics, self.leading_keys())


class Run(Result):
    """A result, with where it was written and its rows."""

    folder: Path = Field(exclude=True)
    samples: list[Sample] = Field(exclude=True, repr=False)

    def to_frame(self) -> "DataFrame":
        """A row for each image, with the columns of `samples.csv`. A missing value is NaN."""
        from pandas import DataFrame  # slow to import

        rest = [name for name in Sample.model_fields if name != "figures"]
        about = DataFrame([each.model_dump(include={*rest}) for each in self.samples], columns=rest)
        about["warnings"] = about["warnings"].map("\n".join)
        figures = DataFrame([dict(each.figures) for each in self.samples], dtype=float)
        return about[rest[:2]].join(figures).join(about[rest[2:]])

    @property
    def has_source_hashes(self) -> bool:
        """Release 0.1.0 stored none."""
        return any(sample.source_hash for sample in self.samples)

    @property
    def counted(self) -> list[Sample]:
        """The samples that count in the metrics."""
        return [sample for sample in self.samples if sample.status in IN_THE_FIGURES]

    @property
    def attacked(self) -> list[Sample]:
        """The samples that count in `privacy`."""
        return [sample for sample in self.samples if sample.was_attacked]
