"""The commands that fetch, verify and measure models."""

import json
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from bench import defaults
from bench.cli.common import (
    AllowMismatched,
    AsJson,
    Attackers,
    Device,
    NoCache,
    Offline,
    SuiteName,
    one_message_on_error,
)
from bench.cli.printing import echo

Names = Annotated[
    list[str] | None,
    Argument(metavar="[MODEL]...", help="Such as dlib. Default: all the suite's models."),
]


def fetch(
    names: Names = None,
    suite: SuiteName = "paper",
    attackers: Attackers = None,
    as_json: AsJson = False,
) -> None:
    """Download the weights that are missing, and show each one's size, source and licence."""
    _show(names or [], suite, attackers or [], as_json, offline=False)


def verify(
    names: Names = None,
    suite: SuiteName = "paper",
    attackers: Attackers = None,
    as_json: AsJson = False,
) -> None:
    """Check the weights on this machine against their hashes. It downloads nothing."""
    _show(names or [], suite, attackers or [], as_json, offline=True)


def validate(
    data: Annotated[
        Path,
        Option(metavar="DIR", envvar="BENCH_TEST_DATA", help="Holds lfw/, celeba/ and the others."),
    ],
    only: Annotated[
        list[str] | None, Option(metavar="CHECK", help="A check, such as identity. Default: all.")
    ] = None,
    suite: SuiteName = defaults.SUITE,
    attackers: Attackers = None,
    every: Annotated[int, Option(metavar="N", min=1, help="Take every Nth example.")] = 1,
    gaze_labels: Annotated[
        Path | None, Option(metavar="CSV", help="Gaze of celeba-hq: file, pitch_deg, yaw_deg.")
    ] = None,
    training_images: Annotated[
        Path | None, Option(metavar="DIR", help="Aligned CelebA, to find memorised samples.")
    ] = None,
    device: Device = defaults.DEVICE,
    offline: Offline = False,
    allow_mismatched_weights: AllowMismatched = False,
    no_cache: NoCache = False,
    as_json: AsJson = False,
) -> None:
    """Measure a suite's models on labelled data. Exit 1 if one is not accurate enough."""
    with one_message_on_error():
        from bench.suites.suite import load_suite
        from bench.validation import checks
        from facemodels.loader import ModelLoader

        report = checks.validate(
            data, load_suite(suite), ModelLoader(device, offline, allow_mismatched_weights),
            only=only or (), attackers=attackers or (), every=every, gaze_labels=gaze_labels,
            training_images=training_images, cache=not no_cache,
        )  # fmt: skip
    echo(report.model_dump_json(indent=2) if as_json else report.as_text(), as_json)
    if not report.all_met:
        raise typer.Exit(1)


def _show(names: list[str], suite: str, attackers: list[str], as_json: bool, offline: bool) -> None:
    with one_message_on_error():
        from bench.suites.suite import load_suite
        from bench.tools import model_status
        from facemodels.loader import ModelLoader

        needs = model_status.needs_of(load_suite(suite), attackers, names)
        loader = ModelLoader(offline=offline)
        try:
            loader.require(needs)
        finally:
            held = list(model_status.holdings(needs, loader))
            text = "\n".join(each.as_text() for each in held) or "These models ship with deidbench."
            typer.echo(json.dumps([e.model_dump() for e in held], indent=2) if as_json else text)
