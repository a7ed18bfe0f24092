"""Take one weight file out of the archive that it is published in."""

import bz2
import shutil
import zipfile
import zlib
from pathlib import Path, PurePosixPath


class ArchiveError(Exception):
    """The message is the cause, in a few words."""


def unpack(archive: Path, name: str, target: Path) -> None:
    """Only `target` is written, whatever paths the archive holds."""
    with target.open("wb") as file:
        try:
            if archive.suffix == ".bz2":
                with bz2.open(archive) as packed:
                    shutil.copyfileobj(packed, file)
                return
            with zipfile.ZipFile(archive) as files:
                members = [each for each in files.namelist() if PurePosixPath(each).name == name]
                if len(members) != 1:
                    raise ArchiveError(f"{archive.name} holds {len(members)} files of this name")
                with files.open(members[0]) as member:
                    shutil.copyfileobj(member, file)
        except (zipfile.BadZipFile, zlib.error, EOFError, OSError) as error:
            if isinstance(error, OSError) and error.errno:  # the disk's fault; bz2's has no number
                raise
            raise ArchiveError(f"{archive.name} is damaged") from error
