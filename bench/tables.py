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
UNMEASURED = "`bench validate` has not measured this attacker's true-match rate here"


def _number(value: float | None, digits: int = 3) -> str:
    return "n/a" if value is None else f"{value:.{digits}f}"


def _deviations(metrics: dict[str, Metric], kind: str) -> str:
    return ", ".join(
        f"{name.removeprefix(f'{kind}.').removesuffix('_deg')} {_number(metric.value, 1)}"
        for name, metric in metrics.items()
        if name.startswith(f"{kind}.") and name.endswith("_deg")
    )


def _attribute_summary(metrics: dict[str, Metric]) -> str:
    agreements = ", ".join(
        f"{name.partition('.')[2].replace('_', ' ')} {m.matches}"
        for name, m in metrics.items()
        if name.startswith("agreement.")
    )
    shifts = {name: m for name, m in metrics.items() if name.startswith("wasserstein.")}
    name, largest = max(shifts.items(), key=lambda item: item[1].value or 0)
    shift = f"{name.partition('.')[2]}, {_number(largest.value)} ({largest.band})"
    return (
        f"Guesses that agree, of {largest.n}: {agreements}.\n"
        f"Largest attribute shift: {shift if largest.value else 'none'}."
    )


def _share(metric: Metric) -> str:
    if metric.value is None:
        return "n/a"
    return f"{metric.value:.3f}{'*' * metric.seen}\n{_number(metric.low)}-{_number(metric.high)}"


def _attacks(run: Run) -> list[str]:
    """Each rate beside its threshold, its attacker's strength, and what strangers give."""
    found, rows, reasons = run.reidentification, [], []
    consensus = [f"consensus{k}" for k in found.consensus_matches]
    for name in (*found.panel, *consensus, *found.extra):
        every, detected = run.metrics[f"reid.{name}"], run.metrics[f"reid_detected.{name}"]
        reasons.append(every.reason)
        if every.value is None:
            continue
        rows.append([name, f"{detected.matches or 0} of {detected.n}", _share(every)])
        if point := found.panel.get(name) or found.extra.get(name):
            others = [run.metrics[f"{kind}.{name}"] for kind in ("stranger_outputs", "strangers")]
            rows[-1] += [
                *map(_share, others),
                _number(point.threshold) + "\nEuclidean" * (point.distance == "euclidean"),
                _number(point.true_match_rate),
            ]
            reasons += [each.reason for each in others]
            reasons += [UNMEASURED] * (point.true_match_rate is None)
    header = [
        "Attacker", "Of outputs\nwith a face", "ReID", "Strangers'\noutputs", "Strangers'\nphotos",
        "Threshold", "True-match\nrate",
    ]  # fmt: skip
    exclusive = [f"{' + '.join(each.attackers)}: {each.matches}" for each in found.combinations]
    compared = run.metrics[f"strangers.{next(iter(found.panel))}"].n
    strangers = (
        f"Strangers: other people of a source's gender, age group and ethnicity; {compared} "
        "sources have one.\nReID above the rate of their outputs is leakage, and not resemblance."
    )
    return [
        tabulate(rows, header, disable_numparse=True),
        "",
        *[strangers] * bool(compared),
        "Lower is better. An attacker with a low true-match rate makes any method look private.",
        f"Matched by exactly: {'; '.join(exclusive) or 'none'}.",
        *(f"n/a: {why}." for why in dict.fromkeys(reasons) if why),
    ]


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
    if figures[0].n:
        lines += ["", *_attacks(run), ""]
    if any(each.seen for each in run.metrics.values()):
        lines.append("* From a model that the method optimised against or followed.")
    for trust, meaning in (
        ("unverified", "Unverified weights, whose hash is not known"),
        ("mismatched", "NOT THE PUBLISHERS' WEIGHTS, since they contradict a pinned hash"),
    ):
        if names := [name for name, each in run.weights.items() if each.trust == trust]:
            lines.append(f"{meaning}: {', '.join(names)}.")
    lines.append(f"Suite {run.suite.name}, protocol {run.protocol}. Saved in {run.folder}")
    return "\n".join(lines)


def problems(run: Run) -> str:
    """The images that are in no figure, what that means for the run, and the method's warnings."""
    lines = [f"{s.file}: {s.status} ({s.reason})" for s in run.samples if s.reason is not None]
    if len(lines) > LISTED_IMAGES:
        lines[LISTED_IMAGES:] = [f"... and {len(lines) - LISTED_IMAGES} more in samples.csv"]
    if not run.complete:
        lines.append("The run is incomplete: these images are in none of the figures.")
    lines += [f"Warning, for {n} of the images: {text}." for text, n in run.warnings.items()]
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
