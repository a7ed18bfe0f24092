"""The `bench` command. It imports little at the top, so that `--help` answers at once."""

import json
import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from bench import defaults
from bench.errors import UsageError, as_usage_errors

if TYPE_CHECKING:
    from bench.result import Run

app = typer.Typer(
    help="Measure how much identity a face de-identification method removes, and what it keeps.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

Out = Annotated[Path | None, Option(metavar="DIR", help="The run folder. Default: under runs/.")]
SuiteName = Annotated[str, Option(metavar="NAME|FILE", help="Which models judge.")]
Labels = Annotated[Path | None, Option(metavar="CSV", help="Columns `file` and `identity`.")]
Limit = Annotated[int | None, Option(metavar="N", help="Only the first N images.")]
Seed = Annotated[int | None, Option(metavar="N", help=f"Default: {defaults.SEED}.")]
Device = Annotated[str, Option(metavar="D", help="cpu, cuda or cuda:N.")]
BatchSize = Annotated[int, Option(metavar="N", help="Images at a time.")]
Offline = Annotated[bool, Option("--offline", help="Download nothing.")]
NoCache = Annotated[bool, Option("--no-cache", help="Neither read nor store observations.")]
VocabularyFile = Annotated[Path | None, Option(metavar="TOML", help="Your own wording and rules.")]
AsJson = Annotated[bool, Option("--json", help="Print result.json instead of the table.")]


@app.callback()
def _log_to_standard_error() -> None:
    log = logging.getLogger("deidbench")
    log.handlers = [logging.StreamHandler(sys.stderr)]
    log.setLevel(logging.INFO)


@app.command()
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
    labels: Labels = None,
    limit: Limit = None,
    seed: Seed = None,
    device: Device = defaults.DEVICE,
    batch_size: BatchSize = defaults.BATCH_SIZE,
    offline: Offline = False,
    no_cache: NoCache = False,
    as_json: AsJson = False,
) -> None:
    """De-identify photos with a method, and score the outputs."""
    with _one_message_on_error():
        from bench import api

        finished = api.run(
            method, data, parameters=_key_values(parameter or []), out=out, suite=suite,
            labels=labels, limit=limit, seed=seed, device=device, batch_size=batch_size,
            offline=offline, cache=not no_cache,
        )  # fmt: skip
    _report(finished, as_json)


@app.command()
def score(
    originals: Annotated[Path, Argument(help="The folder of original photos.")],
    outputs: Annotated[Path, Argument(help="Their de-identified versions, by the same names.")],
    name: Annotated[str | None, Option(help="The method's name. Default: the folder's.")] = None,
    new_layout: Annotated[
        bool, Option("--new-layout", help="The outputs are new pictures: faces may have moved.")
    ] = False,
    out: Out = None,
    suite: SuiteName = defaults.SUITE,
    labels: Labels = None,
    limit: Limit = None,
    seed: Seed = None,
    device: Device = defaults.DEVICE,
    batch_size: BatchSize = defaults.BATCH_SIZE,
    offline: Offline = False,
    no_cache: NoCache = False,
    as_json: AsJson = False,
) -> None:
    """Score outputs that were made elsewhere."""
    with _one_message_on_error():
        from bench import api

        finished = api.score(
            originals, outputs, name=name, new_layout=new_layout, out=out, suite=suite,
            labels=labels, limit=limit, seed=seed, device=device, batch_size=batch_size,
            offline=offline, cache=not no_cache,
        )  # fmt: skip
    _report(finished, as_json)


@app.command("list")
def list_methods(
    method: Annotated[str | None, Argument(help="Show this method's parameters.")] = None,
    suite: SuiteName = defaults.SUITE,
) -> None:
    """List the methods, or one method's parameters."""
    with _one_message_on_error():
        from bench import tables
        from bench.suite import load_suite

        chosen = load_suite(suite)
        typer.echo(tables.parameter_list(method, chosen) if method else tables.method_list())


@app.command()
def describe(
    image: Annotated[Path, Argument(help="A photo. Its subject is described.")],
    vocabulary: VocabularyFile = None,
    calibration: Annotated[
        Path | None,
        Option(metavar="JSON", help="From `bench calibrate`. Default: the shipped one."),
    ] = None,
    suite: SuiteName = defaults.SUITE,
    device: Device = defaults.DEVICE,
    as_json: Annotated[bool, Option("--json", help="Print both as one JSON object.")] = False,
) -> None:
    """Print the judges' guesses about a face, and its description."""
    with _one_message_on_error():
        from bench.descriptions import Describer

        record, text = Describer(suite, vocabulary, device).describe(image, calibration)
    if as_json:
        typer.echo(json.dumps({"record": record.model_dump(), "description": text}, indent=2))
    else:
        typer.echo(f"{record.model_dump_json(indent=2)}\n\n{text}")


@app.command()
def calibrate(
    data: Annotated[Path, Option(metavar="DIR", help="CelebA, with list_attr_celeba.txt.")],
    out: Annotated[Path, Option(metavar="JSON", help="The file to write.")],
    vocabulary: VocabularyFile = None,
    suite: SuiteName = defaults.SUITE,
    limit: Annotated[int | None, Option(metavar="N", min=1, help="Only N images.")] = None,
    device: Device = defaults.DEVICE,
) -> None:
    """Fit the intensity levels of descriptions to a suite's attribute model."""
    with _one_message_on_error():
        from bench.descriptions import Describer

        fitted = Describer(suite, vocabulary, device).calibrate(data, out, limit)
    typer.echo(f"Fitted {len(fitted.means)} attributes on {fitted.images} faces. Saved in {out}")


def _key_values(pairs: list[str]) -> dict[str, str]:
    values = {}
    for pair in pairs:
        key, equals, value = (part.strip() for part in pair.partition("="))
        if not (key and equals):
            raise UsageError(f"-p takes KEY=VALUE, such as -p lr=0.001, not {pair!r}.")
        values[key] = value
    return values


@contextmanager
def _one_message_on_error() -> Iterator[None]:
    try:
        with as_usage_errors():
            yield
    except UsageError as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(2) from None
    except OSError as error:
        typer.echo(f"Error: {error}. Check the path, its permissions and the free space.", err=True)
        raise typer.Exit(2) from None


def _report(finished: "Run", as_json: bool) -> None:
    from bench import tables

    if problems := tables.left_out(finished):
        typer.echo(problems, err=True)
    typer.echo(finished.model_dump_json(indent=2) if as_json else tables.run_summary(finished))
    if not finished.complete:
        raise typer.Exit(1)
