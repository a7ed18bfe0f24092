"""Entries on disk: ROOT/BOARD/NAME/ holds a run's result and rows, and no image or prediction."""

import re
import shutil
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, Field

from bench.boards.recompute import mismatches
from bench.data.discovery import pairing_key, some_of
from bench.data.earlier_run import edited_outputs
from bench.data.run_originals import source_hash
from bench.errors import UsageError
from bench.reporting.chosen import require_every_metric
from bench.results.run_folder import file_name, image_path, load_run
from bench.results.schema import LOST, Run
from bench.scoring.paired_runs import require_same_measures, what_differs
from bench.util.wording import count
from facemodels.util.config_files import load_settings
from facemodels.util.fingerprint import hash_values

COPIED = ("result.json", "samples.csv")
ABOUT = "entry.json"
PROMPTS = "prompts.json"


def web_address(text: str) -> str:
    """It becomes a link on a published page."""
    if not re.fullmatch(r"https?://[\w.-]+[\w.~:/?#\[\]@!$&'()*+,;=%-]*", text):
        raise ValueError(f"{text!r} is no address such as https://example.org/my-method.")
    return text


class About(BaseModel):
    format_version: Literal[1] = 1
    name: str = Field(min_length=1)
    outputs_hash: str | None = Field(default=None, pattern=r"^[0-9a-f]{64}$")
    """Of the names and pixels of the outputs that were attacked."""
    links: dict[
        Literal["code", "paper", "outputs"], Annotated[str, AfterValidator(web_address)]
    ] = {}
    is_abridged: bool = False
    """Whether it came with the wheel, whose rows are too coarse to recompute the metrics from."""


@dataclass(frozen=True)
class Board:
    folder: Path
    runs: dict[str, Run]

    @property
    def first(self) -> Run:
        return next(iter(self.runs.values()))


def subfolders(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("[!.]*") if path.is_dir())


def about(entry: Run) -> About:
    return load_settings(entry.folder / ABOUT, About)


def command_of(run: Run) -> str:
    """That which made the outputs, where it is known."""
    return run.origin.command if run.origin else run.command


def load_board(folder: Path) -> Board:
    board = Board(folder, {})
    for entry in subfolders(folder):
        run = load_run(entry)
        if (name := about(run).name) in board.runs:
            raise UsageError(f"{folder} has two entries named {name}. Remove one.")
        require_every_metric(run, entry, "a leaderboard")
        require_fit(run, board)
        board.runs[name] = run
    return board


def load_boards(root: Path) -> list[Board]:
    return [board for board in map(load_board, subfolders(root)) if board.runs]


def misfits(entry: Run, run: Run) -> list[str]:
    """What keeps a run off the board of this entry."""
    if entry.benchmark_photos == run.benchmark_photos:
        return what_differs(entry, run)
    said = (
        f"{each.benchmark.name} version {each.benchmark.version}" if each.benchmark else "none"
        for each in (entry, run)
    )
    if entry.benchmark and run.benchmark and entry.benchmark.hash == run.benchmark.hash:
        return [
            f"--limit (the board has {entry.counts.total:,} photos, the run {run.counts.total:,})"
        ]
    theirs, own = said
    return [
        f"--benchmark (the board has {theirs}, the run {'another file' if own == theirs else own})"
    ]


def require_fit(run: Run, board: Board) -> None:
    if not run.complete:
        lost = [f"{each.file} ({each.reason})" for each in run.samples if each.status in LOST]
        remedy = (
            f"Mend {count(len(lost), 'image')}, such as {lost[0]}" if lost else "Repeat its run"
        )
        raise UsageError(f"{run.folder} is incomplete, and can't be an entry. {remedy}.")
    for other in board.runs.values():
        if found := misfits(other, run):
            raise UsageError(
                f"{run.folder} differs from {other.folder} in {' and in '.join(found)}, so they "
                "can't be on one board."
            )


def admitted(source: Path) -> Run:
    run = load_run(source)
    require_fit(run, Board(source, {}))
    if (source / ABOUT).is_file() and about(run).is_abridged:
        raise UsageError(f"{source} came abridged with deidbench. Take it from the repository.")
    if wrong := mismatches(run)[0]:
        raise UsageError(f"{source} contradicts its own rows: {wrong[0]}. Repeat its run.")
    return run


def outputs_hash(run: Run, outputs: Mapping[str, Path]) -> str | None:
    """`outputs` are by the sources' files. None unless all are there."""
    files = [sample.file for sample in run.attacked]
    hashes = [source_hash(outputs[file]) if file in outputs else None for file in files]
    whole = files and None not in hashes
    return hash_values(sorted(zip(map(pairing_key, files), hashes, strict=True))) if whole else None


def described(run: Run, given: About) -> About:
    """With the hash of the run's outputs. An entry that is added elsewhere keeps what it says."""
    if (run.folder / ABOUT).is_file():
        own = about(run)
        return own.model_copy(update={"name": given.name, "links": own.links | given.links})
    if edited := sorted(edited_outputs(run)):
        raise UsageError(
            f"Outputs in {run.folder} were changed after they were scored: {some_of(edited)}. "
            "Repeat its run."
        )
    outputs = {sample.file: image_path(run.folder, sample.file) for sample in run.samples}
    anew = {"outputs_hash": outputs_hash(run, outputs), "is_abridged": False}
    return given.model_copy(update=anew)


def save_baseline(source: Path, out: Path) -> None:
    run = admitted(source)
    own = {*COPIED, ABOUT, PROMPTS}
    if out.is_file() or any(path.name not in own for path in out.glob("*")):
        raise UsageError(f"{out} holds more than a baseline. Choose another folder.")
    save(run, About(name=run.method.label), out)


def add(board: Board, run: Run, given: About, replace: bool) -> Board:
    """Returns what loading it again would give. Entries that lie elsewhere are copied to it."""
    name, others = given.name, dict(board.runs)
    earlier = others.pop(name, None)
    require_same_measures([*others.values(), run])
    is_repeat = earlier is not None and earlier.model_dump() == run.model_dump()
    if earlier and not (replace or is_repeat):
        raise UsageError(f"{board.folder} has an entry named {name}. Pass --name, or --replace.")
    new = described(run, given)
    if earlier and is_repeat:
        new = new.model_copy(update={"links": about(earlier).links | new.links})
    for other, entry in others.items():
        if (place := board.folder / entry.folder.name) != entry.folder:
            save(entry, about(entry), place)
            others[other] = entry.model_copy(update={"folder": place})
    place = board.folder / (earlier.folder.name if earlier else file_name(name).lower())
    if not earlier and place.exists():
        place = place.with_name(f"{place.name}-{hash_values(name)[:6]}")
    save(run, new, place)
    runs = others | {name: run.model_copy(update={"folder": place})}
    return Board(board.folder, dict(sorted(runs.items(), key=lambda item: item[1].folder)))


def save(run: Run, about: About, place: Path) -> None:
    place.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=place.parent) as scratch:
        (staged := Path(scratch, "new")).mkdir()
        for file in COPIED:
            shutil.copyfile(run.folder / file, staged / file)
        empty = {key for key, value in about if not value}
        text = about.model_dump_json(indent=2, exclude=empty)
        (staged / ABOUT).write_text(f"{text}\n", encoding="utf-8")
        _add_prompt_analysis(run.folder, run, staged)
        if place.exists():
            place.rename(Path(scratch, "old"))
        staged.rename(place)


def _add_prompt_analysis(source: Path, run: Run, entry: Path) -> None:
    """It counts how alike the descriptions are, if the run holds them, and keeps none of them."""
    if (source / PROMPTS).is_file():
        shutil.copyfile(source / PROMPTS, entry / PROMPTS)
    elif run.method.name.startswith("template") and len(run.counted) > 1:
        from bench.reporting.prompt_analysis import Analysis, descriptions, similarity_of

        if descriptions(source):
            text = Analysis(similarity=similarity_of(source)).model_dump_json(indent=2)
            (entry / PROMPTS).write_text(f"{text}\n", encoding="utf-8")
