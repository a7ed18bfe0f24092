"""The commands of the template pipeline's text stage."""

import json
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from bench import defaults
from bench.cli.common import (
    AllowMismatched,
    AsJson,
    Device,
    Offline,
    SuiteName,
    VocabularyFile,
    one_message_on_error,
)
from bench.cli.printing import echo


def describe(
    image: Annotated[Path, Argument(help="A photo. Its main face is described.")],
    vocabulary: VocabularyFile = None,
    calibration: Annotated[
        Path | None,
        Option(metavar="JSON", help="From `bench calibrate`. Default: the shipped one."),
    ] = None,
    suite: SuiteName = defaults.SUITE,
    device: Device = defaults.DEVICE,
    offline: Offline = False,
    allow_mismatched_weights: AllowMismatched = False,
    as_json: AsJson = False,
) -> None:
    """Print a face's predicted attributes, and the description made from them."""
    with one_message_on_error():
        from bench.suites.suite import load_suite
        from bench.tools import template_describe
        from facemodels.loader import ModelLoader

        loader = ModelLoader(device, offline, allow_mismatched_weights)
        record, text = template_describe.describe(
            image, load_suite(suite), vocabulary, calibration, loader
        )
    if as_json:
        typer.echo(json.dumps({"record": record.model_dump(), "description": text}, indent=2))
    else:
        typer.echo(f"{record.model_dump_json(indent=2)}\n\n{text}")


def calibrate(
    data: Annotated[Path, Option(metavar="DIR", help="CelebA, with list_attr_celeba.txt.")],
    out: Annotated[Path, Option(metavar="JSON", help="The file to write.")],
    vocabulary: VocabularyFile = None,
    suite: SuiteName = defaults.SUITE,
    limit: Annotated[int | None, Option(metavar="N", min=1, help="Only N images.")] = None,
    device: Device = defaults.DEVICE,
    offline: Offline = False,
    allow_mismatched_weights: AllowMismatched = False,
) -> None:
    """Fit the intensity levels in descriptions to a suite's attribute classifier."""
    with one_message_on_error():
        from bench.suites.suite import load_suite
        from bench.tools import template_describe
        from facemodels.loader import ModelLoader

        loader = ModelLoader(device, offline, allow_mismatched_weights)
        fitted = template_describe.calibrate(
            data, out, load_suite(suite), vocabulary, limit, loader
        )
    typer.echo(f"Fitted {len(fitted.means)} attributes on {fitted.images} faces. Saved in {out}")


def prompts(
    run: Annotated[Path | None, Argument(help="A template or template-llm run.")] = None,
    vocabulary: VocabularyFile = None,
    clip: Annotated[
        str | None,
        Option(metavar="MODEL", help="A CLIP folder or hub id: openai/clip-vit-base-patch32."),
    ] = None,
    device: Device = defaults.DEVICE,
    offline: Offline = False,
    as_json: AsJson = False,
) -> None:
    """Count the descriptions that a vocabulary allows, and measure how varied a run's are."""
    with one_message_on_error():
        from bench.reporting.prompt_analysis import analyse

        found = analyse(run, vocabulary, clip, device, offline)
    echo(found.model_dump_json(indent=2) if as_json else found.as_text(), as_json)
