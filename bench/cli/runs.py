"""The commands that make, score and compare runs."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from bench import defaults
from bench.cli.common import (
    AllowMismatched,
    AsJson,
    Attackers,
    BatchSize,
    Device,
    Labels,
    Limit,
    NoCache,
    Offline,
    Out,
    Seed,
    SuiteName,
    one_message_on_error,
)
from bench.errors import UsageError

if TYPE_CHECKING:
    from bench.result import Run


def run(
    method: Annotated[str, Option(metavar="NAME", help="A method from `bench list`.")],
    parameter: Annotated[
        list[str] | None,
        Option("-p", "--parameter", metavar="KEY=VALUE", help="See `bench list METHOD`."),
    ] = None,
    data: Annotated[
        Path | None, Option(metavar="DIR", help="The photos. Default: a small sample.")
    ] = None,
    out: Out = None,
    suite: SuiteName = defaults.SUITE,
    attackers: Attackers = None,
    labels: Labels = None,
    limit: Limit = None,
    seed: Seed = None,
    device: Device = defaults.DEVICE,
    batch_size: BatchSize = None,
    offline: Offline = False,
    allow_mismatched_weights: AllowMismatched = False,
    no_cache: NoCache = False,
    as_json: AsJson = False,
) -> None:
    """De-identify photos with a method, and score the outputs."""
    with one_message_on_error():
        from bench import api

        finished = api.run(
            method, data, parameters=_key_values(parameter or []), out=out, suite=suite,
            labels=labels, limit=limit, seed=seed, device=device, batch_size=batch_size,
            attackers=attackers or (), offline=offline, cache=not no_cache,
            allow_mismatched_weights=allow_mismatched_weights,
        )  # fmt: skip
    _report(finished, as_json)


def score(
    originals: Annotated[Path, Argument(help="The folder of original photos.")],
    outputs: Annotated[Path, Argument(help="Their de-identified versions, by the same names.")],
    name: Annotated[str | None, Option(help="The method's name. Default: the folder's.")] = None,
    new_layout: Annotated[
        bool, Option("--new-layout", help="The outputs are new pictures: faces may have moved.")
    ] = False,
    out: Out = None,
    suite: SuiteName = defaults.SUITE,
    attackers: Attackers = None,
    labels: Labels = None,
    limit: Limit = None,
    seed: Seed = None,
    device: Device = defaults.DEVICE,
    batch_size: BatchSize = None,
    offline: Offline = False,
    allow_mismatched_weights: AllowMismatched = False,
    no_cache: NoCache = False,
    as_json: AsJson = False,
) -> None:
    """Score outputs that were made elsewhere."""
    with one_message_on_error():
        from bench import api

        finished = api.score(
            originals, outputs, name=name, new_layout=new_layout, out=out, suite=suite,
            labels=labels, limit=limit, seed=seed, device=device, batch_size=batch_size,
            attackers=attackers or (), offline=offline, cache=not no_cache,
            allow_mismatched_weights=allow_mismatched_weights,
        )  # fmt: skip
    _report(finished, as_json)


def list_methods(
    method: Annotated[str | None, Argument(help="Show this method's parameters.")] = None,
    suite: SuiteName = defaults.SUITE,
) -> None:
    """List the methods, or one method's parameters."""
    with one_message_on_error():
        from bench import tables
        from bench.suite import load_suite

        chosen = load_suite(suite)
        typer.echo(tables.parameter_list(method, chosen) if method else tables.method_list())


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


def _key_values(pairs: list[str]) -> dict[str, str]:
    values = {}
    for pair in pairs:
        key, equals, value = (part.strip() for part in pair.partition("="))
        if not (key and equals):
            raise UsageError(f"-p takes KEY=VALUE, such as -p lr=0.001, not {pair!r}.")
        values[key] = value
    return values


def _report(finished: "Run", as_json: bool) -> None:
    from bench import tables

    if problems := tables.problems(finished):
        typer.echo(problems, err=True)
    typer.echo(finished.model_dump_json(indent=2) if as_json else tables.run_summary(finished))
    if not finished.complete:
        raise typer.Exit(1)
