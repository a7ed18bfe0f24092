"""Move files into a release and out of it, so that each is whole or not there."""

import os
import shutil
import uuid
from datetime import datetime
from pathlib import Path
from tempfile import mkdtemp

from platformdirs import user_data_path

UNFINISHED = ".deidbench-unfinished"


def bring_beside(made: Path, target: Path) -> Path:
    """Under a hidden name, since from another disk it is copied."""
    target.parent.mkdir(parents=True, exist_ok=True)
    beside = target.with_name(f".{uuid.uuid4().hex}{UNFINISHED}")
    try:
        shutil.move(made, beside, copy_function=shutil.copyfile)
        with beside.open("rb+") as file:
            os.fsync(file.fileno())
    except BaseException:
        beside.unlink(missing_ok=True)
        raise
    return beside


def sweep(folder: Path, is_deep: bool) -> None:
    """Deletes what a run was moving into place when it was killed."""
    for path in (folder.rglob if is_deep else folder.glob)(f".*{UNFINISHED}"):
        path.unlink()


def set_aside(path: Path) -> Path:
    """Among the user's data: not in the release, and not in the cache, which may be deleted."""
    (home := user_data_path("deidbench") / "replaced").mkdir(parents=True, exist_ok=True)
    folder = Path(mkdtemp(prefix=f"{datetime.now():%Y-%m-%d}-", dir=home))
    return Path(shutil.move(path, folder / path.name))
