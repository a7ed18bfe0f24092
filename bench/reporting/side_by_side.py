"""Two runs side by side, as the template paper compares its two prompts (sections 6.4, 6.5)."""

from pathlib import Path

from pydantic import BaseModel
from tabulate import tabulate

from bench.errors import UsageError
from bench.reporting.chosen import require_every_metric
from bench.reporting.console import LISTED_IMAGES
from bench.results.run_folder import load_result
from bench.scoring.attribute_means import read_means


class MeanScores(BaseModel):
    source: float
    first: float
    second: float


class Overlap(BaseModel):
    both: list[str]
    only_first: list[str]
    only_second: list[str]


class Contrast(BaseModel):
    methods: tuple[str, str]
    pairs: int
    means: dict[str, MeanScores]
    consensus_matches: dict[str, Overlap | None]
    """For each k; None if the panel is smaller."""

    def as_text(self) -> str:
        rows = [[name, *each.model_dump().values()] for name, each in self.means.items()]
        first, second = self.methods
        titles = [f"{first} (first)", f"{second} (second)"] if first == second else self.methods
        lines = [tabulate(rows, ["Mean score", "Sources", *titles], floatfmt=".3f")]
        for k, overlap in self.consensus_matches.items():
            lines += ["", f"Matched by {k} or more recognisers, of {self.pairs} pairs:"]
            if overlap is None:
                lines.append("  n/a: the panel is smaller")
                continue
            for part, files in overlap.model_dump().items():
                listed = ", ".join(files[:LISTED_IMAGES]) + ", ..." * (len(files) > LISTED_IMAGES)
                lines.append(f"  {part.replace('_', ' '):12}{len(files):5}  {listed}".rstrip())
        return "\n".join(lines)


def contrast(first: Path, second: Path) -> Contrast:
    one, other = load_result(first), load_result(second)
    for folder, result in ((first, one), (second, other)):
        require_every_metric(result, folder, "a contrast")
    if one.protocol != other.protocol:
        raise UsageError("The runs had different judges. Score both with one suite.")
    if one.dataset.hash != other.dataset.hash:
        raise UsageError("The runs are of different images. Give both the same --data and --limit.")
    for folder, result in ((first, one), (second, other)):
        if not result.complete:  # its means are of other images, and its matches too few
            raise UsageError(f"{folder} is incomplete. Repeat its command until it is complete.")

    def overlap(k: str) -> Overlap | None:
        a, b = (result.reidentification.consensus_matches[k] for result in (one, other))
        if a is None or b is None:
            return None
        both = set(a) & set(b)
        return Overlap(
            both=[file for file in a if file in both],
            only_first=[file for file in a if file not in both],
            only_second=[file for file in b if file not in both],
        )

    others = read_means(second)
    return Contrast(
        methods=(one.method.label, other.method.label),
        pairs=one.metrics["detect"].n,
        means={
            name: MeanScores(source=source, first=output, second=others[name][1])
            for name, (source, output) in read_means(first).items()
        },
        consensus_matches={k: overlap(k) for k in one.reidentification.consensus_matches},
    )
