"""Entries on disk: ROOT/BOARD/NAME/ holds a run's result and rows, and no image or prediction."""

import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from bench.boards.recompute import mismatches
from bench.errors import UsageError
from bench.reporting.chosen import require_every_metric
from bench.results.run_folder import RECORDS, file_name, load_run
from bench.results.schema import Run
from bench.scoring.paired_runs import require_same_measures, what_differs
from facemodels.util.config_files import load_settings
from facemodels.util.fingerprint import hash_values

COPIED = ("result.json", "samples.csv")
ABOUT = "entry.json"
PROMPTS = "prompts.json"


class About(BaseModel):
    format_version: Literal[1] = 1
    name: str = Field(min_length=1)


@dataclass(frozen=True)
class Board:
    folder: Path
    runs: dict[str, Run]

    @property
    def first(self) -> Run:
        return next(iter(self.runs.values()))


def subfolders(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("[!.]*") if path.is_dir())


def load_boards(root: Path) -> list[Board]:
    boards = []
    for folder in subfolders(root):
        board = Board(folder, {})
        for entry in subfolders(folder):
            run = load_run(entry)
            name = load_settings(entry / ABOUT, About).name
            if name in board.runs:
                raise UsageError(f"{folder} has two entries named {name}. Remove one.")
            require_every_metric(run, entry, "a leaderboard")
            _require_fit(run, board)
            board.runs[name] = run
        boards += [board] * bool(board.runs)
    return boards


def _require_fit(run: Run, board: Board) -> None:
    if not run.complete:
        raise UsageError(f"{run.folder} is incomplete, and can't be an entry. Repeat its run.")
    for other in board.runs.values():
        if found := what_differs(other, run):
            raise UsageError(
                f"{run.folder} differs from {other.folder} in {' and in '.join(found)}. "
                "Remove it, and add its run with `bench leaderboard --add`."
            )


def _admitted(source: Path) -> Run:
    run = load_run(source)
    _require_fit(run, Board(source, {}))
    if wrong := mismatches(run)[0]:
        raise UsageError(f"{source} contradicts its own rows: {wrong[0]}. Repeat its run.")
    return run


def save_baseline(source: Path, out: Path) -> None:
    run = _admitted(source)
    own = {*COPIED, ABOUT, PROMPTS}
    if out.is_file() or any(path.name not in own for path in out.glob("*")):
        raise UsageError(f"{out} holds more than a baseline. Choose another folder.")
    _save(run, run.method.label, out)


def add(root: Path, boards: list[Board], source: Path, name: str | None, replace: bool) -> Path:
    """`boards` are those of `root`. Afterwards they are what loading them again would give."""
    run = _admitted(source)
    require_every_metric(run, source, "a leaderboard")
    fitting = (board for board in boards if not what_differs(board.first, run))
    board, name = next(fitting, Board(root / _board_name(run), {})), name or run.method.label
    earlier = board.runs.pop(name, None)
    _require_fit(run, board)
    require_same_measures([*board.runs.values(), run])
    if earlier and not replace and earlier.model_dump() != run.model_dump():
        raise UsageError(f"{earlier.folder} is already named {name}. Pass --name, or --replace.")
    place = earlier.folder if earlier else board.folder / file_name(name).lower()
    if not earlier and place.exists():
        place = place.with_name(f"{place.name}-{hash_values(name)[:6]}")
    _save(run, name, place)
    runs = board.runs | {name: run.model_copy(update={"folder": place})}
    grown = Board(board.folder, dict(sorted(runs.items(), key=lambda item: item[1].folder)))
    others = [each for each in boards if each.folder != board.folder]
    boards[:] = sorted([*others, grown], key=lambda each: each.folder)
    return place


def _save(run: Run, name: str, place: Path) -> None:
    place.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=place.parent) as scratch:
        (staged := Path(scratch, "new")).mkdir()
        for file in COPIED:
            shutil.copyfile(run.folder / file, staged / file)
        about = About(name=name).model_dump_json(indent=2)
        (staged / ABOUT).write_text(f"{about}\n", encoding="utf-8")
        _add_prompt_analysis(run.folder, run, staged)
        if place.exists():
            place.rename(Path(scratch, "old"))
        staged.rename(place)


def _board_name(run: Run) -> str:
    key = hash_values(run.protocol, run.dataset.hash, [sample.person for sample in run.samples])
    size = run.counts.total or len(run.clips.files if run.clips else ())
    parts = (file_name(run.dataset.name), size, file_name(run.suite.name), key[:6])
    return "-".join(map(str, parts)).lower()


def _add_prompt_analysis(source: Path, run: Run, entry: Path) -> None:
    """It counts how alike the descriptions are, and holds none of them."""
    if (source / PROMPTS).is_file():
        shutil.copyfile(source / PROMPTS, entry / PROMPTS)
    elif (
        (source / RECORDS).is_dir()
        and run.method.name.startswith("template")
        and len(run.counted) > 1
    ):
        from bench.reporting.prompt_analysis import Analysis, similarity_of

        analysis = Analysis(similarity=similarity_of(source))
        (entry / PROMPTS).write_text(f"{analysis.model_dump_json(indent=2)}\n", encoding="utf-8")
