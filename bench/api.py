"""`bench.run` and `bench.score`. The commands of the same names call these."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Unpack

from bench.choice import ImageFunction, choose
from bench.outputs import FolderOutputs
from bench.pictures import Pictures, as_folder
from bench.result import MethodRecord, Run
from bench.runner import execute
from bench.session import Options, PathLike, as_path, open_session, take_seed
from bench.workplace import Plan, open_workplace
from facemodels.needs import Needs


def run(
    method: PathLike | ImageFunction,
    data: Pictures | None = None,
    *,
    parameters: Mapping[str, object] | None = None,
    new_layout: bool = False,
    out: PathLike | None = None,
    **options: Unpack[Options],
) -> Run:
    """De-identify photos, or the built-in sample, and score the outputs.

    `method` is what `--method` takes, or a function from one PIL image to another; pass
    `new_layout` if that function moves the face. `parameters` are the `-p` values. Wrong usage
    raises `UsageError`. Trouble with single images does not: check `complete` and `samples`.
    """
    given = take_seed(parameters, options)
    named = os.fspath(method) if isinstance(method, os.PathLike) else method
    with open_session(options) as session, as_folder(data) as root:
        choice, dataset = choose(named, given, session.suite, new_layout), session.dataset(root)
        plan = Plan(choice.needs, lambda within: choice.build(within.context()))
        with open_workplace(plan, session) as workplace:
            record = workplace.outputs.record
            command = session.command(
                "run",
                "--method",
                Path(named).name if isinstance(named, str) else record.name,
                *_parameter_flags(record),
                *(["--data", dataset.name] if root else []),
            )
            return execute(dataset, plan, workplace, as_path(out), command)


def score(
    originals: Pictures,
    outputs: Pictures,
    *,
    name: str | None = None,
    new_layout: bool = False,
    out: PathLike | None = None,
    **options: Unpack[Options],
) -> Run:
    """Score outputs that were made elsewhere, paired with their originals by name.

    Pass `new_layout` if the method makes a new picture, so that faces are not where they were.
    """
    with open_session(options) as session, as_folder(originals) as root, as_folder(outputs) as made:
        if root is None or made is None:
            raise TypeError("Give both originals and outputs.")
        dataset, folder = session.dataset(root, without=made), made.resolve().name
        files = FolderOutputs(made, dataset, name or folder, new_layout)
        plan = Plan(Needs(), lambda _session: files)
        flags = ["--name", name] * bool(name) + ["--new-layout"] * new_layout
        command = session.command("score", dataset.name, folder, *flags)
        with open_workplace(plan, session) as workplace:
            return execute(dataset, plan, workplace, as_path(out), command)


def _parameter_flags(method: MethodRecord) -> Iterator[str]:
    for setting in method.settings():
        yield from ("-p", setting)
