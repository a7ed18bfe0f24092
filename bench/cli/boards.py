"""The command that keeps leaderboards."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from bench import defaults
from bench.cli.common import BenchmarkName, Device, one_message_on_error, options_among
from bench.errors import UsageError

if TYPE_CHECKING:
    from bench.boards.entries import Board
    from bench.execution.options import Options

USUAL_ROOT = Path("leaderboards")


def leaderboard(
    add: Annotated[list[Path] | None, Option(metavar="RUN", help="Add a complete run.")] = None,
    name: Annotated[
        str | None, Option(help="The entry's name. Default: its method and parameters.")
    ] = None,
    code: Annotated[str | None, Option(metavar="URL", help="Where the entry's code is.")] = None,
    paper: Annotated[str | None, Option(metavar="URL", help="Where its paper is.")] = None,
    outputs: Annotated[str | None, Option(metavar="URL", help="Where its outputs are.")] = None,
    replace: Annotated[bool, Option("--replace", help="Replace an entry of that name.")] = False,
    new_board: Annotated[
        bool, Option("--new-board", help="Start a board for a run that fits none.")
    ] = False,
    check: Annotated[
        bool, Option("--check", help="Verify the metrics and pages, and change nothing.")
    ] = False,
    rescore: Annotated[
        Path | None,
        Option(
            metavar="KEPT",
            help="Score the board of --benchmark again, from the outputs in KEPT/ENTRY. Repeat it "
            "to resume.",
        ),
    ] = None,
    benchmark: BenchmarkName = None,
    data: Annotated[Path | None, Option(metavar="DIR", help="The benchmark's photos.")] = None,
    device: Device = defaults.DEVICE,
    folder: Annotated[
        Path | None,
        Option(
            "--dir",
            metavar="DIR",
            help=f"Default: {USUAL_ROOT}. Naming a folder without boards starts its first.",
        ),
    ] = None,
) -> None:
    """Add entries to leaderboards, and write each board's pages, plots, CSV and LaTeX.

    With --benchmark alone, it first copies that benchmark's published board.
    """
    given = {"code": code, "paper": paper, "outputs": outputs}
    root, links = folder or USUAL_ROOT, {kind: url for kind, url in given.items() if url}
    with one_message_on_error():
        if sum(map(bool, (add, check, rescore))) > 1:
            raise UsageError("Give one of --add, --check and --rescore.")
        if ((name or links) and len(add or ()) != 1) or ((replace or new_board) and not add):
            raise UsageError(
                "--name, --code, --paper and --outputs take one --add, and --replace and "
                "--new-board need --add."
            )
        if (rescore and not benchmark) or (data and not rescore) or (benchmark and (add or check)):
            raise UsageError(
                "--data needs --rescore, which needs --benchmark. --add and --check take neither."
            )
        if check:
            raise typer.Exit(_check(root))
        from bench.boards import admission, entries, publish
        from bench.util.locking import sole_writer

        publish.require_ours(root / "README.md")
        if rescore:
            raise typer.Exit(_rescore(root, rescore, data, options_among(locals())))
        with sole_writer(root, wait=True) if add or benchmark or root.is_dir() else nullcontext():
            if benchmark:
                admission.copy_published(root, benchmark)
            boards, added = entries.load_boards(root), list[Path]()
            try:
                for source in add or ():
                    may_start = new_board or (folder is not None and not boards)
                    added.append(_add(root, boards, source, name, links, replace, may_start))
            finally:  # those that came before a refused one are on their boards
                if added or not add:
                    _write_pages(root, boards, added)


def _add(
    root: Path, boards: "list[Board]", source: Path, name: str | None, links: Mapping[str, str],
    replace: bool, may_start: bool,
) -> Path:  # fmt: skip
    """Afterwards `boards` are what loading them again would give."""
    from bench.boards import admission, entries
    from bench.reporting.chosen import require_every_metric

    for kind, address in links.items():
        try:
            entries.web_address(address)
        except ValueError as error:
            raise UsageError(f"--{kind}: {error}") from None
    run = entries.admitted(source)
    require_every_metric(run, source, "a leaderboard")
    about = entries.About.model_validate({"name": name or run.method.label, "links": links})
    board = admission.board_for(root, boards, run, may_start)
    grown = entries.add(board, run, about, replace)
    others = [each for each in boards if each.folder != board.folder]
    if len(others) == len(boards):
        origin = f"from its {len(board.runs)} published entries" if board.runs else "as a new board"
        typer.echo(f"Started {board.folder} {origin}")
    boards[:] = sorted([*others, grown], key=lambda each: each.folder)
    typer.echo(f"Added {(place := grown.runs[about.name].folder)}")
    return place


def _write_pages(root: Path, boards: "Sequence[Board]", added: Sequence[Path]) -> None:
    from bench.boards import pages, publish

    publish.write_pages(root, boards, added)
    for board in boards:
        typer.echo(f"{board.folder / 'README.md'}: {pages.title(board)}")
        for line in pages.places_of(board, added):
            typer.echo(f"  {line}")


def _rescore(root: Path, kept: Path, data: Path | None, options: "Options") -> int:
    """Returns the exit status."""
    from bench.boards import entries, rescoring
    from bench.util.locking import sole_writer

    board = rescoring.board_of(root, options)
    runs = rescoring.score_again(board, kept, data, options)
    with sole_writer(root, wait=True):
        rescoring.put_in_place(board, runs)
        _write_pages(root, entries.load_boards(root), ())
    typer.echo(f"Scored {len(runs)} of {len(board.runs)} entries again.")
    for name, entry in board.runs.items():
        if name not in runs:
            typer.echo(f"Left as it was, for lack of {kept / entry.folder.name}", err=True)
    return int(len(runs) < len(board.runs))


def _check(root: Path) -> int:
    """Returns the exit status."""
    from bench.boards import publish

    found = publish.check(root)
    rest = ", ".join([*found.not_recomputed, "chance levels", "CMC curves", "seconds per image"])
    outcome = "Found problems" if found.problems else "The entries and pages are correct"
    lines = [
        f"Entries recomputed: {found.entries}. {outcome}.",
        f"Can't be recomputed from samples.csv: {rest}.",
    ]
    if found.abridged:
        lines.append(f"Not recomputed: {found.abridged} entries that came abridged with deidbench.")
    if found.earlier_layout:
        lines.append(
            "An earlier release laid out the pages, so only their CSV files were checked. "
            "`bench leaderboard` renews them."
        )
    typer.echo("\n".join([*found.problems, *lines]))
    return int(bool(found.problems))
