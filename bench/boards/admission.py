"""The board that a run goes on, or why there is none."""

import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from bench._import_guard import ROOT
from bench.benchmarks.definition import BUILT_IN
from bench.boards.entries import Board, load_board, misfits, subfolders
from bench.errors import UsageError
from bench.results.run_folder import file_name
from bench.results.schema import Run
from bench.util.table_formats import one_line
from facemodels.util.fingerprint import hash_values

IN_A_WHEEL = Path(__file__).parent / "published"
PUBLISHED = IN_A_WHEEL if IN_A_WHEEL.is_dir() else ROOT / "leaderboards"


def board_for(root: Path, boards: Sequence[Board], run: Run, may_start: bool) -> Board:
    """One of `boards`, or else the published one, with `root` as its place, or a new one."""
    candidates = list(boards)
    if run.benchmark and not (own := root / run.benchmark.name).exists():
        published = load_board(PUBLISHED / run.benchmark.name)
        candidates += [Board(own, published.runs)] * bool(published.runs)
    reasons = [(board, misfits(board.first, run)) for board in candidates]
    for board, found in reasons:
        if not found:
            return board
    if may_start:
        return Board(root / _new_name(root, run), {})
    akin = [each for each in reasons if _benchmark(each[0].first) == _benchmark(run)]
    lines = [
        f"  {b.folder.name}: it differs in {' and in '.join(why)}" for b, why in akin or reasons
    ]
    remedy = (
        f"To enter {', '.join(BUILT_IN)}, run or score with --benchmark NAME. "
        * (not run.benchmark)
        + "To start a board of your own, pass --new-board."
    )
    said = f"{run.folder} fits no board in {root}{':' if lines else ', which holds none.'}"
    raise UsageError("\n".join(map(one_line, [said, *lines, remedy])))


def copy_published(root: Path, benchmark: str) -> None:
    """A board that `root` holds already stays as it is."""
    names = [each.name for each in subfolders(PUBLISHED) if each.name in BUILT_IN]
    if benchmark not in names:
        raise UsageError(f"{benchmark} has no published board. These have: {', '.join(names)}.")
    if not (root / benchmark).exists():
        with tempfile.TemporaryDirectory(prefix=".", dir=root) as scratch:
            for entry in subfolders(PUBLISHED / benchmark):
                shutil.copytree(entry, Path(scratch, benchmark, entry.name))
            Path(scratch, benchmark).rename(root / benchmark)


def _benchmark(run: Run) -> str | None:
    return run.benchmark.name if run.benchmark else None


def _new_name(root: Path, run: Run) -> str:
    """A benchmark's own name is for all of its photos, and never hides a published board."""
    if (benchmark := run.benchmark) and benchmark.photos == run.counts.total:
        name = file_name(benchmark.name)
        if not any((folder / name).exists() for folder in (root, PUBLISHED)):
            return name
    people = [sample.person for sample in run.samples]
    key = hash_values(
        run.protocol, run.dataset.hash, people, *[benchmark.hash] if benchmark else []
    )
    size = run.counts.total or len(run.clips.files if run.clips else ())
    parts = (file_name(run.dataset.name), size, file_name(run.suite.name), key[:6])
    return "-".join(map(str, parts)).lower()
