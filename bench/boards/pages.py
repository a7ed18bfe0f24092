"""The files that are generated from a folder of boards. The same entries give the same bytes."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Literal, Self
from urllib.parse import quote

from pydantic import BaseModel, ConfigDict, model_validator

from bench.boards.entries import PROMPTS, Board, about, command_of
from bench.boards.web_page import web_page
from bench.reporting.attack_tables import ladder
from bench.reporting.drawing import kept_or_drawn
from bench.reporting.eligibility import objections
from bench.reporting.paper_table import paper_table
from bench.reporting.plots import cmc_charts, tradeoff_charts
from bench.reporting.ranking import ranked_by, ranks, standings
from bench.reporting.tables import further_tables, material, metric_rows, outdated, score_table
from bench.reporting.video import video_table
from bench.results.run_folder import file_name
from bench.results.schema import Run
from bench.scoring.paired_runs import require_same_measures
from bench.util.table_formats import Table, as_csv, listed, markdown, markdown_code, one_line
from facemodels.util.config_files import load_settings

REPORTED, WEB_PAGE = "reported.toml", "index.html"
REFUTED = ("score", "privacy", "realism")
GENERATED = "<!-- Written by `bench leaderboard`. Change the entries, and not this file. -->"
LAYOUT = "<!-- Layout 5 -->"
"""Raise it when the same entries give other pages, so that `--check` accepts the earlier ones."""
NOT_THE_PAPERS = (
    "These evaluation models are not the papers', so the scores can't be compared with the papers'."
)


class _ReportedTable(BaseModel):
    model_config = ConfigDict(extra="forbid")

    title: str
    source: str
    header: list[str]
    rows: list[list[str]]

    @model_validator(mode="after")
    def _rows_fit(self) -> Self:
        if any(len(row) != len(self.header) for row in self.rows):
            raise ValueError("each row needs as many cells as the header.")
        return self


class _Reported(BaseModel):
    model_config = ConfigDict(extra="forbid")

    format_version: Literal[1]
    tables: list[_ReportedTable]


def title(board: Board) -> str:
    return f"{material(board.first)}, {board.first.suite.name} suite"


def _ranks_nothing(board: Board) -> bool:
    return not board.first.samples or all(run.has_earlier_attacks for run in board.runs.values())


def places_of(board: Board, entries: Collection[Path]) -> Iterator[str]:
    """What the board's page says of these entries' ranks."""
    names = [name for name, run in board.runs.items() if run.folder in entries]
    if not names or _ranks_nothing(board):
        return
    places, barred = ranks(board.runs, ranked_by(board.runs)), objections(board.runs)
    for name in names:
        if name in barred:
            yield one_line(f"{name} is unranked: it {'; it '.join(barred[name])}.")
        else:
            yield one_line(f"{name} has rank {places[name]} of {len(places) - len(barred)}.")


def _prompt_analyses(runs: dict[str, Run]) -> Iterator[Table]:
    paths = {name: path for name, run in runs.items() if (path := run.folder / PROMPTS).is_file()}
    if paths:
        from bench.reporting.prompt_analysis import Analysis

        analyses = (
            (name, load_settings(path, Analysis).similarity) for name, path in paths.items()
        )
        found = {name: each for name, each in analyses if each}
        bands = list({band: 0 for each in found.values() for band in each.bands})
        rows = [
            [name, *(f"{n:,}" for n in (s.pairs, *(s.bands.get(b, 0) for b in bands), s.identical))]
            for name, s in found.items()
        ]
        note = "Pairs of descriptions, by their RapidFuzz ratio."
        yield Table("Prompt analysis", ["Method", "Pairs", *bands, "Identical"], rows, [note])


def _clip_board_files(board: Board) -> dict[str, str]:
    run, table = board.first, video_table(board.runs)
    files = [clip.file for clip in run.clips.files] if run.clips else []
    page = [
        f"{GENERATED}\n{LAYOUT}",
        f"# {markdown(title(board))}",
        markdown(f"The clips: {', '.join(files)}. Dataset hash {run.dataset.hash[:16]}."),
        table.markdown(),
        "## Commands",
        markdown_code([each.command for each in board.runs.values()]),
    ]
    return {"README.md": "\n\n".join(page) + "\n", "tables.tex": table.latex()}


def _definitions(table: Table) -> str:
    return "\n".join(f"- **{markdown(term)}**: {markdown(text)}" for term, text in table.terms)


def _about_the_board(runs: dict[str, Run]) -> list[str]:
    run = next(iter(runs.values()))
    people = f", of {run.dataset.identities:,} people" if run.dataset.identities else ""
    photos = f"Dataset hash {run.dataset.hash[:16]}"
    if run.benchmark:
        photos = f"Benchmark {run.benchmark.name}, version {run.benchmark.version}"
    copied = [name for name, each in runs.items() if each.benchmark and each.benchmark.other_copies]
    mismatched = any(each.trust == "mismatched" for each in run.weights.values())
    return [
        f"Metrics over the {len(run.counted):,} images that show a face{people}.",
        f"{photos}, protocol {run.protocol}.",
        *[NOT_THE_PAPERS] * (run.suite.name != "paper"),
        *["Some weights are not their publishers'."] * mismatched,
        *[f"Made from photos that were saved or resampled otherwise: {listed(copied)}."]
        * bool(copied),
    ]


def _without_refuted(run: Run) -> Run:
    metrics = {key: each for key, each in run.metrics.items() if key not in REFUTED}
    return run.model_copy(update={"metrics": metrics, "ladder": None})


def _provenance(runs: dict[str, Run]) -> list[str]:
    lines = []
    for name, run in runs.items():
        entry = about(run)
        said = [f"[{kind}](<{address}>)" for kind, address in entry.links.items()]
        said += [f"hash of the outputs {entry.outputs_hash[:16]}"] if entry.outputs_hash else []
        lines += [f"- {markdown(name)}: {', '.join(said)}"] * bool(said)
    return ["## Entries", "\n".join(lines)] * bool(lines)


def _board_files(board: Board) -> dict[str, str]:
    require_same_measures(board.runs.values())
    if not board.first.samples:
        return _clip_board_files(board)
    warnings = outdated(board.runs)
    if _ranks_nothing(board):
        runs = {name: _without_refuted(run) for name, run in board.runs.items()}
        every, leading, papers = standings(board.runs)[0], [score_table(runs)], list[Table]()
        warnings = [f"{each} This page leaves them out, and ranks nothing." for each in warnings]
    else:
        runs, (ranking, *papers) = standings(board.runs)
        every, leading = runs, [ranking, *ladder(runs)]
    rest = [*papers, *further_tables(runs), *_prompt_analyses(runs)]
    charts = {f"{name}.svg": chart for name, chart in tradeoff_charts(runs).items()}
    charts |= {f"cmc-{file_name(name)}.svg": chart for name, chart in cmc_charts(runs)}
    plots = {name: kept_or_drawn(chart, board.folder / name) for name, chart in charts.items()}
    intro, web = " ".join(_about_the_board(runs)), {}
    is_current = any(run.ladder and not run.has_earlier_attacks for run in runs.values())
    if is_current and (plot := plots.get("privacy.svg")):
        html = web_page(title(board), [intro, *warnings], runs, leading[0], plot)
        web[WEB_PAGE] = f"{GENERATED}\n{html}"
    page = [
        f"{GENERATED}\n{LAYOUT}",
        f"# {markdown(title(board))}",
        markdown(intro),
        *(f"**{markdown(warning)}**" for warning in warnings),
        *(f"{table.markdown()}\n\n{_definitions(table)}" for table in leading),
        *(table.markdown() for table in rest),
        "## Plots",
        "\n".join(f"![{Path(name).stem}]({quote(name)})" for name in plots),
        *_provenance(runs),
        "## Commands",
        markdown_code([command_of(each) for each in runs.values()]),
        f"Also as {f'[a page to publish]({WEB_PAGE}), as ' * bool(web)}[CSV](figures.csv), as "
        "[one LaTeX table for a paper](table.tex), and as "
        "[all of these tables in LaTeX](tables.tex).",
    ]
    return {
        **plots,
        **web,
        "README.md": "\n\n".join(page) + "\n",
        "figures.csv": as_csv(metric_rows(every)),
        "tables.tex": "\n".join(table.latex() for table in (*leading, *rest)),
        "table.tex": paper_table(runs),
    }


def _index(root: Path, boards: Sequence[Board]) -> str:
    links = (
        f"- [{markdown(title(board))}]({quote(board.folder.name)}/README.md): "
        + markdown(", ".join(sorted(board.runs)))
        for board in boards
    )
    page = [
        f"{GENERATED}\n{LAYOUT}",
        "# Leaderboards",
        "Each board has one set of images and one protocol. Scores from different boards can't be "
        "ranked together.",
        "\n".join(links),
    ]
    if (root / REPORTED).is_file():
        page += ["## Reported by the papers", "These were not measured here, and are on no board."]
        for each in load_settings(root / REPORTED, _Reported).tables:
            table = Table(f"{each.title} (reported)", each.header, each.rows, [each.source])
            page.append(table.markdown(level=3))
    return "\n\n".join(page) + "\n"


def generated_files(root: Path, boards: Sequence[Board]) -> dict[Path, str]:
    files = {b.folder / name: text for b in boards for name, text in _board_files(b).items()}
    return files | {root / "README.md": _index(root, boards)}
