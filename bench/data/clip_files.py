"""The clips of a folder, and the outputs that were made of them."""

from collections.abc import Mapping
from pathlib import Path, PurePosixPath

from bench.data.discovery import all_files, pairing_key
from bench.data.media_kinds import kind_of
from bench.errors import UsageError
from bench.results.run_folder import CLIPS, is_run_folder
from facemodels.imaging.images import SUFFIXES
from facemodels.video.formats import is_clip, output_name


def visible_files(folder: Path, without: Path | None) -> dict[str, Path]:
    def skip(path: Path) -> bool:
        unwanted = without is not None and path.resolve() == without.resolve()
        return unwanted or path.name.startswith(".") or is_run_folder(path)

    paths = (path for path in all_files(folder, skip) if not path.name.startswith("."))
    return {path.relative_to(folder).as_posix(): path for path in paths}


def find_clips(folder: Path, without: Path | None = None) -> tuple[dict[str, Path], bool]:
    """By file; and whether there are photos too. Among photos, an animation counts as one."""
    files = visible_files(folder, without)
    has_photos = any(p.suffix.lower() in SUFFIXES and not is_clip(p) for p in files.values())
    clips = {
        file: path
        for file, path in files.items()
        if not (has_photos and path.suffix.lower() in SUFFIXES) and kind_of(path) == "clip"
    }
    return clips, has_photos


def pair_clips(sources: Mapping[str, Path], folder: Path, without: Path | None) -> dict[str, Path]:
    """By the source's file: the clip of its name, or else of its name with another ending."""
    folder = folder / CLIPS if is_run_folder(folder) else folder
    files = visible_files(folder, without) if folder.is_dir() else {}
    made = {file: path for file, path in files.items() if is_clip(path)} if sources else {}
    own = {_stem(file) for file in sources}
    names = {file: file if file in made else output_name(file, p) for file, p in sources.items()}
    pairs = {file: made[name] for file, name in names.items() if name in made}
    for file in sources.keys() - pairs.keys():
        stem = _stem(file)
        like = [
            name
            for name in made.keys() - names.values()
            if (other := _stem(name)) == stem
            or (other not in own and other.rpartition("_")[0] == stem)  # such as a_anonymized
        ]
        if len(like) > 1:
            raise UsageError(f"{' and '.join(sorted(like))} could each be {file}'s. Keep one.")
        if like:
            pairs[file] = made[like[0]]
    return pairs


def _stem(file: str) -> str:
    return pairing_key(f"{PurePosixPath(file).with_suffix('')}.png")
