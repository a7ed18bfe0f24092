"""`bench table`, `bench plot` and `bench grid`: runs, in the forms that a paper takes."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from bench.boards.entries import ABOUT, About, subfolders
from bench.data.discovery import some_of
from bench.errors import UsageError
from bench.reporting.chosen import chosen_keys
from bench.reporting.curves import Curve, curves_of
from bench.reporting.drawing import MAKER
from bench.reporting.eligibility import has_value, value_of
from bench.reporting.paper_table import paper_table
from bench.reporting.plot_files import FORMATS, encoded, kind_of, pdf_or_png
from bench.reporting.plots import tradeoff_chart
from bench.reporting.ranking import default_axes
from bench.results.run_folder import SWEEP_MARKER, is_run_folder, write_atomically
from bench.results.schema import Run
from bench.scoring.paired_runs import named_runs
from facemodels.util.config_files import load_settings
from facemodels.util.suggestions import unknown_name

if TYPE_CHECKING:
    from bench.reporting.grid import Grid


def gather(
    folders: Sequence[Path], renames: Sequence[str] = (), to_compare: bool = True
) -> dict[str, Run]:
    """A board's or a sweep's folder stands for the runs in it. An entry keeps its name."""

    def within(folder: Path) -> list[Path]:
        inner = [] if is_run_folder(folder) else subfolders(folder)
        return [each for each in inner if is_run_folder(each)] or [folder]

    found = [each for folder in folders for each in within(folder)]
    entered = _entries_of(found) if to_compare else {}
    found = [each for each in found if each.resolve() not in entered]
    runs = named_runs(found) if to_compare else _each_named(found)
    renamed = {
        load_settings(about, About).name if (about := run.folder / ABOUT).is_file() else label: run
        for label, run in runs.items()
    }
    return _renamed(renamed if len(renamed) == len(runs) else runs, renames, entered)


def _entries_of(folders: Sequence[Path]) -> dict[Path, Path]:
    """The runs whose own entry is among the folders, each with it. Both would tie as two rows."""
    files = (folder.resolve() / "result.json" for folder in folders)
    results = {file.parent: file.read_bytes() for file in files if file.is_file()}
    entries = {result: each for each, result in results.items() if (each / ABOUT).is_file()}
    runs = (each for each in results if not (each / ABOUT).is_file())
    return {run: entries[results[run]] for run in runs if results[run] in entries}


def _each_named(folders: Sequence[Path]) -> dict[str, Run]:
    """Runs that need not have the same suite or all the same photos."""
    runs: dict[str, Run] = {}
    for number, folder in enumerate(folders, start=1):
        [(name, run)] = named_runs([folder]).items()
        runs[name + f" ({number})" * (name in runs)] = run
    return runs


def _renamed(
    runs: Mapping[str, Run], renames: Sequence[str], entered: Mapping[Path, Path]
) -> dict[str, Run]:
    """OLD is a run's name or its folder. Both sides of OLD=NEW may hold further equals signs."""
    new_names, by_folder = {}, {run.folder.resolve(): name for name, run in runs.items()}
    by_folder |= {run: by_folder[entry] for run, entry in entered.items()}
    for given in renames:
        splits = [
            (given[:at].strip(), given[at + 1 :].strip()) for at, c in enumerate(given) if c == "="
        ]
        meant = (
            (old if old in runs else by_folder.get(Path(old).resolve()), new)
            for old, new in reversed(splits)
            if old and new
        )
        name, new = next((each for each in meant if each[0]), (None, ""))
        if name is None:
            raise UsageError(
                f"--rename takes OLD=NEW, not {given!r}. OLD is a run's folder, or one of: "
                f"{'; '.join(runs)}."
            )
        new_names[name] = new + " (incomplete)" * (not runs[name].complete)
    renamed = {new_names.get(name, name): run for name, run in runs.items()}
    if len(renamed) < len(runs):
        raise UsageError("--rename gives two runs the same name. Choose another.")
    return renamed


def _require_values(runs: Mapping[str, Run], keys: Sequence[str]) -> None:
    known = {key: each for run in runs.values() for key, each in run.metrics.items()}
    for key in keys:
        if key not in known and all(run.only for run in runs.values()):
            held = some_of(chosen_keys(runs))
            raise UsageError(
                f"The runs were made with --only, and lack {key}. Choose among {held}."
            )
        if key not in known:
            # With no near name it lists them all, and the families have hundreds of members.
            kinds = [name for name in known if "." not in name]
            near = unknown_name("metric", key, known)
            raise UsageError(near if near.endswith("?") else unknown_name("metric", key, kinds))
        if not has_value(runs, key):
            raise UsageError(f"No run has a value for {key}: {known[key].reason}. Choose another.")


def _save(files: Mapping[Path, bytes], private: bool = False) -> None:
    for path in files:
        if path.exists() and (path.is_dir() or MAKER.encode() not in path.read_bytes()):
            raise UsageError(f"{path} exists, and deidbench didn't write it. Choose another --out.")
    for path, content in files.items():
        write_atomically(path, content, private)


def table(
    runs: Mapping[str, Run], columns: str | None, caption: str | None, intervals: bool,
    out: Path | None,
) -> str:  # fmt: skip
    keys = list(dict.fromkeys((columns or "").replace(",", " ").split()))
    has_usual = any(has_value(runs, key) for key in chosen_keys(runs) or ["sid"])
    if not keys and (columns is not None or not has_usual):
        raise UsageError("Name the table's metrics, such as --columns privacy,utility_graded.")
    if out and out.suffix.lower() in (".pdf", ".png", ".svg", ".jpg", ".csv", ".md"):
        raise UsageError(f"The table is LaTeX, so give --out a name that ends in .tex, not {out}.")
    _require_values(runs, keys)
    text = paper_table(runs, keys, caption, intervals)
    _save({out: text.encode(errors="replace")} if out else {})
    return text


def _curves(runs: Mapping[str, Run]) -> Iterator[Curve]:
    folder_of = {name: run.folder.resolve().parent for name, run in runs.items()}
    for folder in dict.fromkeys(folder_of.values()):
        if (folder / SWEEP_MARKER).is_file():
            yield from curves_of({n: run for n, run in runs.items() if folder_of[n] == folder})


def plot(runs: Mapping[str, Run], x: str | None, y: str | None, outs: Sequence[Path]) -> list[str]:
    """Returns the runs that lack a value, and so are not shown."""
    x, y = (given or usual for given, usual in zip((x, y), default_axes(runs), strict=True))
    _require_values(runs, (x, y))
    absent = [name for name, run in runs.items() if None in (value_of(run, x), value_of(run, y))]
    if len(absent) == len(runs):
        raise UsageError(f"No run has both {x} and {y}. Choose other axes.")
    drawing = tradeoff_chart(runs, x, y, [*_curves(runs)])
    _save({out: encoded(drawing, out) for out in outs})
    return absent


def save_grid(grid: "Grid", out: Path) -> None:
    """It shows the sources, so only its owner can read it."""
    from bench.reporting.figure import saved

    render, kind = partial(saved, grid.figure), kind_of(out, list(FORMATS))
    _save({out: pdf_or_png(render, kind, "Change it with --rename.")}, private=True)
