"""The tables that runs, boards, sweeps and reports share. Each has a row for each named run."""

from collections.abc import Iterator
from dataclasses import replace

from bench.reporting.attack_tables import attackers, attacks, reidentification
from bench.reporting.cells import cell, heading, keyed_table, metric_table, number, terms, with_seen
from bench.reporting.eligibility import Runs, has_value
from bench.results.lineup import Lineup
from bench.results.schema import Result
from bench.scoring.declared.gallery_attacks import CLEAN
from bench.scoring.registry import BUILT_IN, declarations, labels
from bench.util.table_formats import Table, listed
from bench.util.wording import count

HEADLINE = ("score", "privacy", "utility_graded", "realism")
ON_REQUEST = [name for name, each in BUILT_IN.items() if each.models]
EARLIER = (
    "faced the attacks of deidbench 0.1.0, which are far weaker than today's. Their privacy and "
    "score are overstated, and don't show which method protects people."
)
EARLIER_REALISM = " Their realism judged only the set, and misses the flaws of single faces."
TABLE_1, QUALITY = labels("paper"), labels("quality")
SCORES = {name: BUILT_IN[name].label for name in (*TABLE_1, "overall_no_angles")}
BY_GROUP = (
    "overall", "gender", "agreement.ethnicity", "agreement.age_group", "no_source_face",
    "no_output_face",
)  # fmt: skip
TASKS = {
    "pairs": ("Listed pairs, with the second photo de-identified", "Unprotected"),
    "downstream": ("Accuracy on real photos of other people", "The sources instead"),
}


def outdated(runs: Runs) -> list[str]:
    names = [name for name, run in runs.items() if run.has_earlier_attacks]
    who = (
        "These runs" if len(names) == len(runs) else f"The runs of {listed(names)}" if names else ""
    )
    looks = EARLIER_REALISM * has_value({name: runs[name] for name in names}, "realism")
    return [f"{who} {EARLIER}{looks}"] * bool(names)


def headline_table(runs: Runs) -> Table:
    columns = {key: heading(runs, key) for key in HEADLINE if has_value(runs, key)}
    table = metric_table(
        "Ranking", runs, columns, ["Brackets hold 95% intervals.", *outdated(runs)]
    )
    worst = (
        found.set_by.partition(".")[2].replace(".", ", ", 1)
        if (found := run.metrics.get("privacy")) and found.set_by
        else "n/a"
        for run in runs.values()
    )
    rows = [[*row, attack] for row, attack in zip(table.rows, worst, strict=True)]
    return replace(table, header=[*table.header, "Worst attack"], rows=rows)


def material(run: Result) -> str:
    if run.clips and not run.counts.total:
        return f"{count(len(run.clips.files), 'clip')} of {run.dataset.name}"
    return f"{count(run.counts.total, 'image')} of {run.dataset.name}"


def score_table(runs: Runs) -> Table:
    note = (
        "Higher is better, and brackets hold 95% intervals. “Overall, no angles” leaves out pose "
        "and gaze, which a method that works from text doesn't try to keep."
    )
    return metric_table("The papers' scores", runs, SCORES, [note])


def _mean_shift(run: Result, measure: str) -> str:
    found = [m for name, m in run.metrics.items() if name.startswith(f"{measure}.")]
    values = [metric.value for metric in found if metric.value is not None]
    return number(sum(values) / len(values)) + "*" * found[0].seen if values else "n/a"


def changes(runs: Runs) -> Table:
    columns = {name: title for name, title in QUALITY.items() if has_value(runs, name)}
    rows = [
        [
            name,
            *(_mean_shift(run, measure) for measure in ("jsd", "wasserstein")),
            *(cell(run.metrics.get(column)) for column in columns),
            "n/a"
            if run.seconds_per_image is None
            else f"{run.seconds_per_image:.3f} on {run.device}",
        ]
        for name, run in runs.items()
    ]
    notes = [
        "JSD and Wasserstein are means over the 40 attributes' distributions. Higher is better "
        "for SSIM and PSNR, and lower for the rest. Times come from each entrant's machine.",
        *{
            f"{QUALITY[name]}: {run.metrics[name].reason}.": 0
            for run in runs.values()
            for name in ("fid", "kid")
            if name in run.metrics
        },
    ]
    header = ["Method", "JSD", "Wasserstein", *columns.values(), "Seconds per image"]
    meanings = terms(runs, ["jsd", "wasserstein", *columns])
    title = "Distribution shift, image quality and time"
    return with_seen(Table(title, header, rows, notes, meanings))


def groups(runs: Runs) -> Iterator[Table]:
    for name, run in runs.items():
        if run.groups is None:
            continue
        titles = {"sid": "SID", **{f"reid.{a}": f"ReID, {a}" for a in Lineup.of(run).attackers}}
        titles |= {key: BUILT_IN[key].label for key in BY_GROUP}
        titles |= {key: each.label for key, each in run.plugin_metrics.items() if each.better}
        if run.only:
            titles = {key: key for key in run.leading_keys() if key in run.groups.worst}
        rows = [
            [group, str(each.images), *(cell(each.metrics.get(key)) for key in titles)]
            for group, each in run.groups.groups.items()
        ]
        rows.append(["Worst", "", *(run.groups.worst.get(key, "n/a") for key in titles)])
        rows.append(["Gap", "", *(cell(run.metrics.get(f"gap.{key}")) for key in titles)])
        agree = (
            "Gender, ethnicity and age group are the shares of predictions that stayed the same. "
        )
        notes = [
            f"{'' if run.only else agree}A gap is the highest group less the lowest; if its "
            "interval starts at 0, it may be chance."
        ]
        header = [run.groups.column, "Images", *titles.values()]
        yield with_seen(
            Table(f"{name}, by {run.groups.column}", header, rows, notes, terms(runs, titles))
        )


def other_metrics(runs: Runs) -> Iterator[Table]:
    """Plug-ins, and the built-in metrics that have no table of their own."""
    found = {
        each.name: each
        for run in runs.values()
        for each in declarations(Lineup.of(run))
        if each.table == "further" and has_value(runs, each.name)
    }
    notes = [
        f"{each.label}: {each.meaning}"
        + (f" {each.better.capitalize()} is better." if each.better else "")
        for each in found.values()
    ]
    if found:
        columns = {key: each.label for key, each in found.items()}
        yield replace(metric_table("Other metrics", runs, columns, notes), terms=())


def tasks(runs: Runs) -> Iterator[Table]:
    """Those of `--pairs` and `--downstream`, each with a first row for the sources."""
    holders = {key: run for run in runs.values() for key in run.metrics}
    for task, (title, sources) in TASKS.items():
        if keys := sorted(key for key in holders if key.startswith(f"{task}.")):
            table = keyed_table(title, runs, keys)
            clean = (cell(holders[key].metrics.get(CLEAN + key)).replace("*", "") for key in keys)
            yield replace(table, rows=[[sources, *clean], *table.rows])


def further_tables(runs: Runs) -> list[Table]:
    gallery, shifts = attacks(runs, attackers(runs)), changes(runs)
    asked_for = *tasks(runs), *other_metrics(runs)
    return [reidentification(runs), *gallery, *asked_for, shifts, *groups(runs)]


def metric_rows(runs: Runs) -> list[list[object]]:
    """Every metric of every run, for a CSV file."""
    rows: list[list[object]] = [["method", "figure", "value", "low", "high", "n", "seen"]]
    for name, run in runs.items():
        for key, m in run.metrics.items():
            rows.append([name, key, m.value, m.low, m.high, m.n, int(m.seen)])
        rows.append([name, "seconds_per_image", run.seconds_per_image, None, None, None, 0])
    return rows
