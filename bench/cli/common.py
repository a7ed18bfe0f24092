"""The options and the error handling that the commands share."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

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
Data = Annotated[Path | None, Option(metavar="DIR", help="The photos. Default: a small sample.")]
MethodParameters = Annotated[
    list[str] | None,
    Option("-p", "--parameter", metavar="KEY=VALUE", help="See `bench list METHOD`."),
]
Originals = Annotated[Path, Argument(help="The folder of original photos.")]
OutputFolder = Annotated[Path, Argument(help="Their de-identified versions, by the same names.")]
SourcePhotos = Annotated[
    Path | None, Option(metavar="DIR", help="The originals, if they have moved since the run.")
]
NewLayout = Annotated[
    bool, Option("--new-layout", help="The outputs are new pictures: faces may have moved.")
]
METHOD_HELP = "A name from `bench list`, FILE.py:OBJECT, or a command's FILE.toml."

# The flags of `bench.session.Options`, with their defaults.
SHARED: dict[str, tuple[Any, Any]] = {
    "suite": (SuiteName, defaults.SUITE),
    "attackers": (Attackers, None),
    "labels": (Labels, None),
    "group_by": (
        Annotated[
            str | None, Option(metavar="COLUMN", help="Figures for each group of the labels.")
        ],
        None,
    ),
    "quality": (
        Annotated[list[str] | None, Option(metavar="FIGURE", help="Add lpips, fid or kid.")],
        None,
    ),
    "limit": (Limit, None),
    "seed": (Seed, None),
    "device": (Device, defaults.DEVICE),
    "batch_size": (BatchSize, None),
    "engine": (
        Annotated[str, Option(metavar="local|ray", help="ray spreads the images over workers.")],
        defaults.ENGINE,
    ),
    "workers": (
        Annotated[
            int | None, Option(metavar="N", help="Ray's. Default: one for each GPU or core.")
        ],
        None,
    ),
    "timeout": (
        Annotated[
            float | None, Option(metavar="SECONDS", help="For each image of an outside method.")
        ],
        None,
    ),
    "keep_going": (
        Annotated[bool, Option("--keep-going", help="Go on though the first images all fail.")],
        False,
    ),
    "offline": (Offline, False),
    "allow_mismatched_weights": (AllowMismatched, False),
    "no_cache": (NoCache, False),
}
ENGINE_FLAGS = ("engine", "workers")
Command = Callable[..., None]


def with_options(*without: str) -> Callable[[Command], Command]:
    """Give a command the shared flags. It receives them as its first argument."""
    names = [name for name in SHARED if name not in without]

    def decorate(command: Command) -> Command:
        def invoke(**values: Any) -> None:
            given = {name: value for name in names if (value := values.pop(name)) is not None}
            given["cache"] = not given.pop("no_cache")
            command(given, **values)

        own = list(inspect.signature(command).parameters.values())[1:]
        shared = [
            inspect.Parameter(
                name, own[0].kind, annotation=SHARED[name][0], default=SHARED[name][1]
            )
            for name in names
        ]
        invoke.__name__, invoke.__doc__ = command.__name__, command.__doc__
        invoke.__annotations__ = {each.name: each.annotation for each in (*own, *shared)}
        invoke.__signature__ = inspect.Signature([*own, *shared])  # type: ignore[attr-defined]
        return invoke

    return decorate


def key_values(pairs: list[str] | None, flag: str = "-p") -> dict[str, str]:
    values = {}
    for pair in pairs or ():
        key, equals, value = (part.strip() for part in pair.partition("="))
        if not (key and equals):
            raise UsageError(f"{flag} takes KEY=VALUE, such as {flag} lr=0.001, not {pair!r}.")
        values[key] = value
    return values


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
