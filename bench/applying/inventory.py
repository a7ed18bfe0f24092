"""Which files there are to release, and where each one's output goes."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from bench.applying.report import FileReport
from bench.data.boxes import Correction
from bench.data.discovery import all_files
from bench.data.media_kinds import kind_of
from bench.errors import UsageError
from facemodels.video.formats import count_video_tracks, has_motion_video, is_clip, output_name


@dataclass(frozen=True)
class Job:
    file: str
    source: Path
    target: Path
    corrections: tuple[Correction, ...] = ()


@dataclass(frozen=True)
class Inventory:
    jobs: list[Job]
    others: list[FileReport]
    folder: Path
    """Where the outputs go."""
    notes: list[str]


def take_inventory(source: Path, output: Path) -> Inventory:
    if not source.exists():
        raise UsageError(f"There is no {source}. Give a photo, a clip or a folder of them.")
    if source.is_dir():
        _check_folders(source, output)
        pairs, folder = list(_folder_pairs(source, output)), output
    else:
        target = _single_target(source, output)
        pairs, folder = [(source.name, source, target)], target.parent
    jobs, others, notes, names = [], [], [], {name for name, _, _ in pairs}
    for name, path, target in pairs:
        file = name.encode(errors="replace").decode()
        if other := _passed_over(file, path, is_alone=not source.is_dir()):
            others.append(other)
            continue
        if (written := output_name(name, path)) != name:
            if written in names:
                others.append(_left(file, f"its output would be named as {file}.mp4's; rename it"))
                continue
            target = target.with_name(output_name(target.name, path))
            notes.append(f"{file} is written as MP4, since its own container is not: {target.name}")
        if is_clip(path):
            others += _further_tracks(file, path)
        elif has_motion_video(path):
            notes.append(f"{file} is a motion photo: its picture is written, and not its video")
        jobs.append(Job(file, path, target))
    if not jobs:
        why = f" {others[0].file}: {others[0].reason}." if others else ""
        raise UsageError(f"{source} holds no photo or clip that can be read.{why}")
    return Inventory(jobs, others, folder, notes)


def _check_folders(source: Path, output: Path) -> None:
    if output.exists() and not output.is_dir():
        raise UsageError(f"{output} is a file, and {source} a folder. Give a folder to write to.")
    if output.exists() and any(map(output.samefile, [source, *source.resolve().parents])):
        raise UsageError(f"{output} holds the originals. Give another folder to write to.")


def _folder_pairs(source: Path, output: Path) -> Iterator[tuple[str, Path, Path]]:
    inside = output.resolve()
    for path in all_files(source, lambda folder: folder.resolve() == inside):
        relative = path.relative_to(source)
        yield relative.as_posix(), path, output / relative


def _single_target(source: Path, output: Path) -> Path:
    target = output / source.name if output.is_dir() or not output.suffix else output
    if target.exists() and target.samefile(source):
        raise UsageError(f"{target} is the original. Give another place to write to.")
    suffix = Path(output_name(source.name, source)).suffix
    endings = {target.suffix.lower(), suffix.lower()}
    if target.name != source.name and len(endings) > 1 and endings != {".jpg", ".jpeg"}:
        raise UsageError(f"An output keeps its source's format: end {target} in {suffix}.")
    return target


def _left(file: str, reason: str, failed: bool = True) -> FileReport:
    """`failed` if it may show people, so that the release is known to be incomplete."""
    status = "failed" if failed else "not_copied"
    return FileReport.model_validate(
        {"file": file, "kind": "other", "status": status, "reason": reason}
    )


def _passed_over(file: str, path: Path, is_alone: bool) -> FileReport | None:
    if not is_alone and any(part.startswith(".") for part in file.split("/")):
        return _left(file, "it is hidden", failed=False)
    if not path.is_file():
        return _left(file, "it is a broken link, or no ordinary file")
    if (kind := kind_of(path)) == "unreadable":
        suffix = path.suffix.lower()
        return _left(file, f"{suffix} files can't be read; export it as JPEG, PNG or MP4")
    return _left(file, "it is no photo or clip", failed=False) if kind == "other" else None


def _further_tracks(file: str, path: Path) -> list[FileReport]:
    count = count_video_tracks(path)
    reason = "only a file's first video track is written; save this one as a file of its own"
    return [_left(f"{file}, video track {number}", reason) for number in range(2, count + 1)]
