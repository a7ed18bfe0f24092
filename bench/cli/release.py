"""The commands that ask what people and attackers can still see: the audit and the study."""

from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from bench import defaults
from bench.cli.common import (
    AllowMismatched,
    AsJson,
    BatchSize,
    Device,
    Engine,
    GroupBy,
    Labels,
    Limit,
    NewLayout,
    NoCache,
    Offline,
    Originals,
    OutputFolder,
    Seed,
    SourcePhotos,
    SuiteName,
    Workers,
    one_message_on_error,
    options_among,
)
from bench.cli.printing import echo

StudyFolder = Annotated[Path, Argument(help="The study's folder.")]


class Mode(StrEnum):
    real = "real"
    match = "match"


def audit(
    originals: Originals,
    outputs: OutputFolder,
    max_reid: Annotated[
        float, Option(metavar="SHARE", help="The largest share of faces that may be matched.")
    ] = 0,
    new_layout: NewLayout = False,
    allow_faceless: Annotated[
        bool, Option("--allow-faceless", help="Accept photos in which no face was found.")
    ] = False,
    allow_doubtful: Annotated[
        bool, Option("--allow-doubtful", help="You have looked at the places that may show a face.")
    ] = False,
    allow_text_files: Annotated[
        bool, Option("--allow-text-files", help="You have read the text files among the outputs.")
    ] = False,
    allow_reversible: Annotated[
        bool,
        Option(
            "--allow-reversible", help="Accept blur and pixelation, which can be partly undone."
        ),
    ] = False,
    boxes: Annotated[
        Path | None, Option(metavar="FILE", help="Answers about faces, as for bench apply.")
    ] = None,
    report: Annotated[
        Path | None, Option(metavar="FILE.html", help="Also write a page for a person to review.")
    ] = None,
    no_images: Annotated[
        bool, Option("--no-images", help="Leave the pictures out of the report.")
    ] = False,
    as_json: AsJson = False,
    suite: SuiteName = defaults.SUITE,
    attackers: Annotated[
        list[str] | None,
        Option(
            "--attacker",
            metavar="NAME[@T]",
            help="A face recogniser: dlib, arcface, facenet, FILE.onnx or FILE.py:OBJECT. "
            "T is its threshold. Default: dlib.",
        ),
    ] = None,
    labels: Labels = None,
    group_by: GroupBy = None,
    limit: Limit = None,
    seed: Seed = None,
    device: Device = defaults.DEVICE,
    batch_size: BatchSize = None,
    engine: Engine = defaults.ENGINE,
    workers: Workers = None,
    offline: Offline = False,
    allow_mismatched_weights: AllowMismatched = False,
    no_cache: NoCache = False,
) -> None:
    """Check every face and file before a release. Exit 1 unless the audit passes."""
    with one_message_on_error():
        from bench.audit import auditor
        from bench.audit.html_report import page
        from bench.audit.verdict import Policy
        from bench.execution.session import open_session

        options = options_among(locals())
        if report:
            page.check_place(report, outputs)
        policy = Policy(
            max_reid=max_reid,
            new_layout=new_layout,
            allow_faceless=allow_faceless,
            allow_doubtful=allow_doubtful,
            allow_text_files=allow_text_files,
            allow_reversible=allow_reversible,
            boxes=boxes,
        )
        with open_session(options) as session:
            found = auditor.audit(session, originals, outputs, policy)
        if report:
            has_pictures = page.write_report(
                found, report, originals, outputs, policy, not no_images, labels
            )
            warning = " It may show identifiable faces." if has_pictures else ""
            typer.echo(f"Saved the report as {report}.{warning}", err=True)
    echo(found.model_dump_json(indent=2) if as_json else found.as_text(), as_json)
    if found.verdict != "pass":
        raise typer.Exit(1)


def create(
    folder: StudyFolder,
    runs: Annotated[list[Path], Argument(help="Complete runs of the same images.")],
    mode: Annotated[
        Mode, Option(help="real: is it de-identified? match: which photo is the same person?")
    ] = Mode.real,
    per_method: Annotated[int, Option(metavar="N", min=1, help="Trials for each run.")] = 15,
    controls: Annotated[int, Option(metavar="N", min=0, help="Trials of unprotected photos.")] = 20,
    choices: Annotated[int, Option(metavar="N", min=2, help="Photos to choose from.")] = 4,
    seed: Annotated[int, Option(metavar="N")] = defaults.SEED,
    data: SourcePhotos = None,
) -> None:
    """Choose a study's images. Its folder will hold original faces."""
    with one_message_on_error():
        from bench.scoring.paired_runs import named_runs
        from bench.study import design

        study = design.create(
            folder, named_runs(runs), data, mode.value, (per_method, controls), choices, seed
        )
    typer.echo(f"Saved {len(study.trials)} trials in {folder}")


def serve(
    folder: StudyFolder,
    port: Annotated[int, Option(min=0, max=65535, help="0 picks any free port.")] = 8765,
) -> None:
    """Serve the study to this machine's browser, until Ctrl-C."""
    with one_message_on_error():
        from bench.study.server import StudyServer

        with StudyServer(folder, port) as server, suppress(KeyboardInterrupt):
            typer.echo(server.url)
            server.serve_forever()


def summary(folder: StudyFolder, as_json: AsJson = False) -> None:
    """Summarise the answers for each method, with 95% confidence intervals."""
    with one_message_on_error():
        from bench.study import answers, design

        found = answers.summarise(design.load_study(folder), folder)
    echo(found.model_dump_json(indent=2) if as_json else found.as_text(), as_json)
