"""The commands that make, score and compare runs."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from bench import defaults
from bench.cli.common import (
    ENGINE_FLAGS,
    METHOD_HELP,
    AsJson,
    Data,
    MethodParameters,
    NewLayout,
    Originals,
    Out,
    OutputFolder,
    SuiteName,
    key_values,
    one_message_on_error,
    with_options,
)

if TYPE_CHECKING:
    from bench.result import Run
    from bench.session import Options


@with_options()
def run(
    options: "Options",
    method: Annotated[str, Option(metavar="NAME", help=METHOD_HELP)],
    parameter: MethodParameters = None,
    data: Data = None,
    out: Out = None,
    as_json: AsJson = False,
) -> None:
    """De-identify photos with a method, and score the outputs."""
    with one_message_on_error():
        from bench import api

        finished = api.run(method, data, parameters=key_values(parameter), out=out, **options)
    _report(finished, as_json)


@with_options("timeout")
def score(
    options: "Options",
    originals: Originals,
    outputs: OutputFolder,
    name: Annotated[str | None, Option(help="The method's name. Default: the folder's.")] = None,
    new_layout: NewLayout = False,
    out: Out = None,
    as_json: AsJson = False,
) -> None:
    """Score outputs that were made elsewhere."""
    with one_message_on_error():
        from bench import api

        finished = api.score(
            originals, outputs, name=name, new_layout=new_layout, out=out, **options
        )
    _report(finished, as_json)


@with_options("attackers", "labels", "group_by", "quality", "keep_going", *ENGINE_FLAGS)
def check_method(
    options: "Options",
    method: Annotated[str, Argument(help=METHOD_HELP)],
    parameter: MethodParameters = None,
    data: Data = None,
    as_json: AsJson = False,
) -> None:
    """Try a method on a few images, and report what would spoil its scores."""
    with one_message_on_error():
        from bench import method_check
        from bench.session import open_session, take_seed

        given = take_seed(key_values(parameter), options)
        with open_session(options) as session:
            report = method_check.check_method(session, method, given, data)
    typer.echo(report.model_dump_json(indent=2) if as_json else report.as_text())
    if not report.passed:
        raise typer.Exit(1)


def list_methods(
    method: Annotated[str | None, Argument(help="Show this method's parameters.")] = None,
    suite: SuiteName = defaults.SUITE,
) -> None:
    """List the methods, or one method's parameters."""
    with one_message_on_error():
        from bench import listings
        from bench.suite import load_suite

        chosen = load_suite(suite)
        typer.echo(listings.parameter_list(method, chosen) if method else listings.method_list())


def contrast(
    first: Annotated[Path, Argument(help="A run folder.")],
    second: Annotated[Path, Argument(help="Another, of the same images.")],
    as_json: AsJson = False,
) -> None:
    """Show two runs' attribute means and consensus matches side by side."""
    with one_message_on_error():
        from bench.contrast import contrast

        found = contrast(first, second)
    typer.echo(found.model_dump_json(indent=2) if as_json else found.as_text())


def _report(finished: "Run", as_json: bool) -> None:
    from bench import tables

    if problems := tables.problems(finished):
        typer.echo(problems, err=True)
    typer.echo(finished.model_dump_json(indent=2) if as_json else tables.run_summary(finished))
    if not finished.complete:
        raise typer.Exit(1)
