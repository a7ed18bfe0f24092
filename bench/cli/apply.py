"""The command that de-identifies photos and clips for release."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from bench import defaults
from bench.cli.common import (
    METHOD_HELP,
    AllowMismatched,
    AsJson,
    BatchSize,
    Device,
    Engine,
    MethodParameters,
    Offline,
    Seed,
    Timeout,
    Workers,
    key_values,
    one_message_on_error,
)
from bench.cli.printing import echo


def apply(
    source: Annotated[
        Path, Argument(metavar="INPUT", help="A photo, a clip, or a folder of them.")
    ],
    output: Annotated[Path, Argument(help="The file or folder to write.")],
    method: Annotated[str, Option(metavar="NAME", help=METHOD_HELP)] = defaults.RELEASE_METHOD,
    parameters: MethodParameters = None,
    boxes: Annotated[
        Path | None, Option(metavar="FILE", help="Faces to cover or show, from the audit's page.")
    ] = None,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Set aside other files that are in the outputs' places.")
    ] = False,
    allow_less_cover: Annotated[
        bool, Option("--allow-less-cover", help="Replace outputs with ones that hide less.")
    ] = False,
    keep_audio: Annotated[
        bool, Option("--keep-audio", help="Keep the clips' sound, though voices identify.")
    ] = False,
    as_json: AsJson = False,
    suite: Annotated[
        str, Option(metavar="NAME|FILE", help="The method's models and defaults.")
    ] = defaults.SUITE,
    seed: Seed = None,
    device: Device = defaults.DEVICE,
    batch_size: BatchSize = None,
    engine: Engine = defaults.ENGINE,
    workers: Workers = None,
    timeout: Timeout = None,
    offline: Offline = False,
    allow_mismatched_weights: AllowMismatched = False,
) -> None:
    """Cover every face of photos and clips, for release. Exit 1 if the release is incomplete."""
    with one_message_on_error():
        from bench.applying import command

        release = command.apply(
            source, output, method, parameters=key_values(parameters), boxes=boxes,
            overwrite=overwrite, allow_less_cover=allow_less_cover,
            keep_audio=keep_audio, suite=suite, seed=seed, device=device, batch_size=batch_size,
            engine=engine, workers=workers, timeout=timeout, offline=offline,
            allow_mismatched_weights=allow_mismatched_weights,
        )  # fmt: skip
    echo(release.model_dump_json(indent=2) if as_json else release.as_text(), as_json)
    if not release.complete:
        raise typer.Exit(1)
