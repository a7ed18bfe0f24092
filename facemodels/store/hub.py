"""Third-party models, from a folder or the Hugging Face hub."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from facemodels.errors import ModelError, NotHere
from facemodels.store.manifest import FOLDER_LICENCES, FOLDER_REVISIONS
from facemodels.util.fingerprint import hash_file, hash_values

SETTINGS_FILES = ("*.json", "*.txt", "*.jinja", "*.model")
TRANSFORMERS_WEIGHTS = ("model*.safetensors", "pytorch_model*.bin")
DIFFUSERS_WEIGHTS = ("diffusion_pytorch_model*.safetensors", "diffusion_pytorch_model*.bin")
HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*")
SHARD = re.compile(r"-\d+-of-(\d+)\.")


@dataclass(frozen=True)
class Hub:
    offline: bool
    cache: Path
    own: Path | None
    """The user's folder of weights, which is looked at before the cache."""

    def local(self, name: str) -> Path | None:
        """A folder as it is, or the user's copy of a hub id."""
        folders = [Path(name).expanduser()]
        if self.own and HUB_ID.fullmatch(name):
            # Only for the ids that we name: another owner's model of that name is another model.
            short = [self.own / Path(name).name] * (name in FOLDER_LICENCES)
            folders += [each for each in (self.own / name, *short) if _holds_weights(each)]
        return next(filter(Path.is_dir, folders), None)

    def folder(self, name: str, weights: Sequence[str] = ()) -> Path:
        """Of a hub id, it holds the settings and the first form of `weights` that there is."""
        if folder := self.local(name):
            return folder
        if not self.offline:
            with suppress(NotHere):  # the cache first, so that a new upload changes no result
                return replace(self, offline=True).folder(name, weights)
        from huggingface_hub import snapshot_download

        with self.downloading(name):
            for pattern in weights or SETTINGS_FILES[:1]:
                folder = Path(
                    snapshot_download(
                        name,
                        revision=FOLDER_REVISIONS.get(name),
                        allow_patterns=[*SETTINGS_FILES, pattern, f"*/{pattern}"],
                        local_files_only=self.offline,
                        cache_dir=self.cache,
                    )
                )
                if _is_whole(list(folder.rglob(pattern))):
                    return folder
            raise FileNotFoundError(pattern)

    @contextmanager
    def downloading(self, name: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # the hub's client raises its HTTP library's errors too
            raise NotHere(
                f"{name} is not a folder, and is not available from the Hugging Face "
                f"{'cache' if self.offline else f'hub ({type(error).__name__})'}. Check the name, "
                f"or fetch https://huggingface.co/{name} into a folder "
                + (Path(name).name if name in FOLDER_LICENCES else name)
            ) from error


def _holds_weights(folder: Path) -> bool:
    return any(path.suffix in (".safetensors", ".bin") for path in folder.rglob("*"))


def _is_whole(files: Sequence[Path]) -> bool:
    """An interrupted download can leave only some shards."""
    counts = [int(found[1]) for file in files if (found := SHARD.search(file.name))]
    return len(files) >= max(counts, default=1)


def hash_folder(folder: Path) -> str:
    files = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    visible = (file for file in files if not any(part.startswith(".") for part in file.parts))
    return hash_values({file.as_posix(): hash_file(folder / file) for file in visible})


@contextmanager
def loading(folder: Path, role: str) -> Iterator[None]:
    try:
        yield
    except ModelError:
        raise
    except Exception as error:  # a wrong folder fails in any way, deep inside those libraries
        cause = " ".join(str(error).split())[:300].rstrip(".") or type(error).__name__
        raise ModelError(f"{folder} can't serve as {role}: {cause}.") from error
