"""What the commands print."""

import json
import textwrap

from tabulate import tabulate

from bench.result import Metric, Run
from bench.suite import BUILT_IN, Suite
from methods.registry import METHODS, find_method

# FLUID's Table 1.
COLUMNS = {
    "sid": "SID", "detect": "Detect", "emotion": "Emotion", "gender": "Gender", "pose": "Pose",
    "gaze": "Gaze", "overall": "Overall",
}  # fmt: skip
LISTED_IMAGES = 10


def _number(value: float | None, digits: int = 3) -> str:
    return "n/a" if value is None else f"{value:.{digits}f}"


def _deviations(metrics: dict[str, Metric], kind: str) -> str:
    return ", ".join(
        f"{name.removeprefix(f'{kind}.').removesuffix('_deg')} {_number(metric.value, 1)}"
        for name, metric in metrics.items()
        if name.startswith(f"{kind}.") and name.endswith("_deg")
    )


def _attribute_summary(metrics: dict[str, Metric]) -> str:
    age, ethnicity = (metrics[f"agreement.{name}"].value for name in ("age_group", "ethnicity"))
    shifts = {name: m for name, m in metrics.items() if name.startswith("wasserstein.")}
    name, largest = max(shifts.items(), key=lambda item: item[1].value or 0)
    shift = f"{name.partition('.')[2]}, {_number(largest.value)} ({largest.band})"
    return (
        f"Agreement: age group {_number(age)}, ethnicity {_number(ethnicity)}. "
        f"Largest attribute shift: {shift if largest.value else 'none'}."
    )


def run_summary(run: Run) -> str:
    figures = [run.metrics[name] for name in COLUMNS]
    rows = [
        [run.method.name, *(_number(each.value) + "*" * each.seen for each in figures)],
        ["  95% from", *(_number(each.low) for each in figures)],
        ["  95% to", *(_number(each.high) for each in figures)],
    ]
    table = tabulate(
        rows,
        ["Method", *COLUMNS.values()],
        disable_numparse=True,
        preserve_whitespace=True,
        colalign=["left", *["right"] * len(COLUMNS)],
    )
    counts = run.counts.model_dump(exclude={"total", "unchanged"})
    lines = [
        table,
        "",
        f"Higher is better. Figures over {figures[0].n} of {run.counts.total} images of "
        f"{run.dataset.name}: "
        + ", ".join(f"{n} {status}" for status, n in counts.items() if n)
        + ".",
    ]
    if run.counts.unchanged:
        lines.append(f"{run.counts.unchanged} of the outputs are their source, unchanged.")
    if figures[0].n:
        pose, gaze = (_deviations(run.metrics, kind) for kind in ("pose", "gaze"))
        lines.append(_attribute_summary(run.metrics))
        lines.append(f"Mean deviation in degrees. Pose: {pose}. Gaze: {gaze}.")
    lines += [f"n/a: {why}." for why in dict.fromkeys(each.reason for each in figures) if why]
    if any(each.seen for each in figures):
        lines.append("* From a model that the method optimised against.")
    lines.append(f"Suite {run.suite.name}, protocol {run.protocol}. Saved in {run.folder}")
    return "\n".join(lines)


def left_out(run: Run) -> str:
    """The images that are in no figure, and what that means for the run."""
    lines = [f"{s.file}: {s.status} ({s.reason})" for s in run.samples if s.reason is not None]
    if len(lines) > LISTED_IMAGES:
        lines[LISTED_IMAGES:] = [f"... and {len(lines) - LISTED_IMAGES} more in samples.csv"]
    if not run.complete:
        lines.append("The run is incomplete: these images are in none of the figures.")
    return "\n".join(lines)


def method_list() -> str:
    rows = [[name, entry.summary] for name, entry in METHODS.items()]
    return (
        f"{tabulate(rows, ['Method', 'What it does'])}\n\nSuites: {', '.join(BUILT_IN)}\n"
        "`bench list METHOD` shows a method's parameters."
    )


def parameter_list(method: str, suite: Suite) -> str:
    entry, values = find_method(method), suite.parameters(method, {}).model_dump(mode="json")
    rows = []
    for name, schema in entry.parameters.model_json_schema()["properties"].items():
        choices = f". One of: {', '.join(schema['enum'])}" if "enum" in schema else ""
        meaning = textwrap.fill(schema["description"] + choices, 58)
        rows.append([name, json.dumps(values[name]).strip('"'), meaning])
    if not rows:
        return f"{method} has no parameters."
    return tabulate(
        rows, ["Parameter", f"Default ({suite.name})", "Meaning"], disable_numparse=True
    )
