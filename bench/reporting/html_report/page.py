"""Gather what the page shows, and render it."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from bench.errors import UsageError
from bench.reporting import tables
from bench.reporting.attack_tables import ladder
from bench.reporting.chosen import require_every_metric
from bench.reporting.drawing import as_svg
from bench.reporting.html_report.faces import most_recognisable
from bench.reporting.plots import cmc_charts, tradeoff_charts
from bench.reporting.ranking import standings
from bench.reporting.video import video_table
from bench.results.run_folder import write_atomically
from bench.results.schema import Run
from bench.scoring import attribute_means
from bench.scoring.declared.attribute_shift import read_distributions
from bench.scoring.verdict import gist, verdict

SIGNATURE = b'<meta name="generator" content="deidbench">'
AGE = "age_years"


def _bars(series: Sequence[Sequence[int]]) -> list[list[float]]:
    """Each series' bins as shares of its images, over the tallest of all."""
    shares = [[count / max(sum(counts), 1) for count in counts] for counts in series]
    tallest = max(max(each) for each in shares) or 1
    return [[share / tallest for share in each] for each in shares]


def write_report(runs: Mapping[str, Run], out: Path, data: Path | None, faces: int) -> bool:
    """Returns whether the page holds faces. A board entry has no images, histograms or means."""
    if out.exists() and (out.is_dir() or SIGNATURE not in out.read_bytes()[:1000]):
        raise UsageError(f"{out} exists and is no report. Choose another --out.")
    for run in runs.values():
        require_every_metric(run, run.folder, "a report")
    runs, (ranking, *papers) = standings(runs)
    clips = [video_table(runs)] if all(run.clips for run in runs.values()) else []
    shifts = {
        name: found
        for name, run in runs.items()
        if run.counted and (found := read_distributions(run.folder))
    }
    histograms, averages = {}, {}
    if shifts:
        first, *_ = every = list(shifts.values())
        for attribute, (sources, _) in first.histograms.items():
            histograms[attribute] = _bars(
                [sources, *(each.histograms[attribute][1] for each in every)]
            )
        scores = [attribute_means.read_means(runs[name].folder) for name in shifts]
        averages = {
            key: [old, *(each[key][1] for each in scores)] for key, (old, _) in scores[0].items()
        }
    pairs = {
        name: most_recognisable(run, data, faces)
        for name, run in runs.items()
        if faces and (run.folder / "images").is_dir()
    }
    environment = Environment(
        loader=PackageLoader("bench.reporting.html_report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = environment.get_template("page.html").render(
        runs=runs,
        run=next(iter(runs.values())),
        material=tables.material(next(iter(runs.values()))),
        contents=[],  # the sections enter themselves
        verdicts={name: [verdict(run)] for name, run in runs.items()},
        gists={name: gist(run) for name, run in runs.items()},
        leading=[*clips, ranking, *ladder(runs)],
        tables=[*papers, *tables.further_tables(runs)],
        plots=map(as_svg, [*tradeoff_charts(runs).values(), *dict(cmc_charts(runs)).values()]),
        series=["Originals", *shifts],
        histograms=histograms,
        ages=averages.pop(AGE, None),
        averages=averages,
        transitions={name: list(each.tables()) for name, each in shifts.items()},
        pairs=pairs,
        reversed=any("Reversed" in pair.pictures for shown in pairs.values() for pair in shown),
    )
    write_atomically(out, page.encode(errors="replace"), private=bool(pairs))
    return bool(pairs)
