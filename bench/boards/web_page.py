"""A board as one static HTML file. It holds no face, and loads nothing."""

from dataclasses import dataclass

from jinja2 import Environment, PackageLoader, StrictUndefined

from bench.attacks.registry import ATTACKS
from bench.boards.entries import about, command_of
from bench.reporting.attack_tables import gallery_of
from bench.reporting.cells import cell, declared, heading
from bench.reporting.eligibility import value_of
from bench.results.schema import Run
from bench.scoring.threats import ATTRIBUTES, CHANCE, CONTEXT, SOURCE, UNCHANGED
from bench.util.table_formats import Table

OTHER_THREATS = (SOURCE, CONTEXT)


@dataclass(frozen=True)
class Finding:
    key: str
    text: str
    share: float
    is_worst: bool


def _findings(run: Run, keys: list[str]) -> list[Finding]:
    worst = run.metrics["privacy"].set_by if "privacy" in run.metrics else None
    return [
        Finding(key, cell(run.metrics[key]), share, key == worst)
        for key in keys
        if (share := value_of(run, key)) is not None
    ]


def _on_the_person(run: Run) -> list[str]:
    return [*(f"risk.{name}" for name in (run.ladder.attacks if run.ladder else ())), UNCHANGED]


def web_page(title: str, intro: list[str], runs: dict[str, Run], ranking: Table, plot: str) -> str:
    """`runs` are in the order of the rows of `ranking`, and `plot` is an SVG."""
    current = [run for run in runs.values() if run.ladder and not run.has_earlier_attacks]
    place = list(ranking.header).index("Worst attack")
    risks = [heading(runs, "risk"), *(cell(run.metrics.get("risk")) for run in runs.values())]
    header, *rows = (
        [*row[:place], risk, *row[place:]]
        for row, risk in zip([ranking.header, *ranking.rows], risks, strict=True)
    )
    faced = {key for run in current for key in _on_the_person(run)}
    meanings = {f"risk.{n}": f"It {a.meaning}." for n, a in ATTACKS.items() if f"risk.{n}" in faced}
    meanings |= {key: declared(runs, key).meaning for key in (UNCHANGED, *OTHER_THREATS)}
    environment = Environment(
        loader=PackageLoader("bench.boards", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    return environment.get_template("page.html").render(
        title=title,
        intro=intro,
        header=header,
        rows=rows,
        notes=ranking.notes,
        terms=[*ranking.terms, (risks[0], declared(runs, "risk").meaning)],
        plot=plot[plot.index("<svg") :],
        gallery=gallery_of(current[0]),
        chance=value_of(current[0], CHANCE),
        attributes=value_of(current[0], ATTRIBUTES),
        meanings=meanings,
        entries=[
            {
                "about": about(run),
                "command": command_of(run),
                "person": _findings(run, _on_the_person(run)),
                "others": _findings(run, list(OTHER_THREATS)),
            }
            for run in runs.values()
        ],
    )
