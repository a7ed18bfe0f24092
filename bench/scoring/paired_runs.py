"""Two runs of the same images, figure by figure."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from bench.data.discovery import pairing_key
from bench.errors import UsageError
from bench.results.metric_names import Lineup, is_share
from bench.results.run_folder import load_run
from bench.results.schema import Result, Run, Sample
from bench.scoring.aggregate import comparisons, mean_columns
from metrics.paired import Difference, differences
from metrics.summary import figures_of, image_columns

NOISE = 1e-3  # what another processor or batch size does to a figure
ANGLE_NOISE_DEG = 0.02  # between two processors, angles differed by up to 0.005 degrees


def what_differs(first: Run, second: Run) -> list[str]:
    """Why two runs can't be ranked together."""
    found = []
    if first.protocol != second.protocol:
        found.append(f"protocol ({', '.join(_protocol_changes(first, second))})")
    if first.dataset.hash != second.dataset.hash:
        sizes = (f"{run.counts.total} of {run.dataset.name}" for run in (first, second))
        found.append("images (by their names and bytes: {} against {})".format(*sizes))
    elif [s.person for s in first.samples] != [s.person for s in second.samples]:
        found.append("identities (give both the same --labels)")
    return found


def require_comparable(first: Run, second: Run) -> None:
    if found := what_differs(first, second):
        raise UsageError(
            f"{first.folder} and {second.folder} differ in {' and in '.join(found)}. "
            "Make both with the same data, suite and release."
        )


def _protocol_changes(first: Result, second: Result) -> list[str]:
    def parts(result: Result) -> dict[str, object]:
        suite, panel = result.suite, result.reidentification.panel
        return {
            "the suite": suite.name,
            **{f"the rule {name}": value for name, value in result.rules.items()},
            **{f"the {role} judge": name for role, name in suite.judges.items()},
            **{f"the model {name}": each for name, each in suite.fingerprints.items()},
            **{f"the threshold of {name}": each.threshold for name, each in panel.items()},
            "mismatched weights": {
                w.sha256 for w in result.weights.values() if w.trust == "mismatched"
            },
        }

    one, other = parts(first), parts(second)
    changed = [key for key in one | other if one.get(key) != other.get(key)]
    return changed or [f"{first.protocol} against {second.protocol}"]


def same_rows(first: Run, second: Run) -> bool:
    """Whether the method did the same to every image. There is then nothing left to estimate."""
    return all(
        one.status == other.status
        and all(
            abs(value - other.figures[name])
            <= max(ANGLE_NOISE_DEG if name.endswith("_deg") else NOISE, NOISE * abs(value))
            for name, value in one.figures.items()
            if name in other.figures
        )
        for one, other in zip(first.samples, second.samples, strict=True)
    )


def _aligned(first: Run, second: Run) -> tuple[list[Sample], list[Sample]]:
    others = {pairing_key(sample.file): sample for sample in second.counted}
    pairs = [(s, others[key]) for s in first.counted if (key := pairing_key(s.file)) in others]
    return [one for one, _ in pairs], [o.model_copy(update={"file": s.file}) for s, o in pairs]


def paired(first: Run, second: Run, names: Sequence[str]) -> dict[str, Difference]:
    """Second less first, for those of `names` that both runs' rows determine."""
    old, new = _aligned(first, second)
    people = {sample.file: sample.person for sample in old}
    (before, shares), (after, _) = (
        image_columns(comparisons(side, first.suite.detectors)) for side in (old, new)
    )
    found = differences(before, after, shares, list(people.values()), figures_of)
    one, other = mean_columns(old, Lineup.of(first)), mean_columns(new, Lineup.of(second))
    for name in names:
        # Over other images, as `reid_detected` may be, the two figures are no pair.
        if (files := list(one.get(name, ()))) and set(files) == set(other.get(name, ())):
            a, b = ({name: np.array([side[name][file] for file in files])} for side in (one, other))
            found |= differences(a, b, [name] * is_share(name), [people[file] for file in files])
    return {name: found[name] for name in names if name in found}


def named_runs(folders: Sequence[Path]) -> dict[str, Run]:
    runs = [load_run(folder) for folder in folders]
    for run in runs[1:]:
        require_comparable(runs[0], run)
    labels = Counter(run.method.label for run in runs)
    return {
        run.method.label
        + f" ({number})" * (labels[run.method.label] > 1)
        + " (incomplete)" * (not run.complete): run
        for number, run in enumerate(runs, start=1)
    }
