"""The options and the error handling that the commands share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from bench import defaults
from bench.errors import UsageError, as_usage_errors

Out = Annotated[Path | None, Option(metavar="DIR", help="The run folder. Default: under runs/.")]
SuiteName = Annotated[str, Option(metavar="NAME|FILE", help="Which models judge.")]
Labels = Annotated[Path | None, Option(metavar="CSV", help="Columns `file` and `identity`.")]
Limit = Annotated[int | None, Option(metavar="N", help="Only the first N images.")]
Seed = Annotated[int | None, Option(metavar="N", help=f"Default: {defaults.SEED}.")]
Device = Annotated[str, Option(metavar="D", help="cpu, cuda or cuda:N.")]
BatchSize = Annotated[
    int | None, Option(metavar="N", help="Images at a time. Default: the suite's.")
]
Offline = Annotated[bool, Option("--offline", help="Download nothing.")]
Attackers = Annotated[
    list[str] | None,
    Option(
        "--attacker",
        metavar="NAME[@T]",
        help="Add dlib, arcface, facenet or an .onnx file, at its own threshold or at T.",
    ),
]
AllowMismatched = Annotated[
    bool, Option("--allow-mismatched-weights", help="Load weights that contradict a pinned hash.")
]
NoCache = Annotated[bool, Option("--no-cache", help="Neither read nor store observations.")]
VocabularyFile = Annotated[Path | None, Option(metavar="TOML", help="Your own wording and rules.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON instead of text.")]


@contextmanager
def one_message_on_error() -> Iterator[None]:
    try:
        with as_usage_errors():
            yield
    except UsageError as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(2) from None
    except OSError as error:
        typer.echo(f"Error: {error}. Check the path, its permissions and the free space.", err=True)
        raise typer.Exit(2) from None
