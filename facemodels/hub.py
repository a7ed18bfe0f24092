"""Other people's models, from a folder or the Hugging Face hub."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from facemodels.errors import ModelError, NotHere
from facemodels.fingerprint import hash_file, hash_values

SETTINGS_FILES = ("*.json", "*.txt", "*.jinja", "*.model")
TRANSFORMERS_WEIGHTS = ("model*.safetensors", "pytorch_model*.bin")
DIFFUSERS_WEIGHTS = ("diffusion_pytorch_model*.safetensors", "diffusion_pytorch_model*.bin")


@dataclass(frozen=True)
class Hub:
    offline: bool
    cache: Path
    own: Path | None
    """The user's folder of weights, which is looked at before the cache."""

    def local(self, name: str) -> Path | None:
        """A folder as it is, or the user's copy of a hub id, with or without its owner."""
        copies = [self.own / name, self.own / name.partition("/")[2]] if self.own else []
        folders = [Path(name).expanduser(), *(each for each in copies if each != self.own)]
        return next((folder for folder in folders if folder.is_dir()), None)

    def folder(self, name: str, weights: Sequence[str] = ()) -> Path:
        """Of a hub id, it holds the settings and the first form of `weights` that there is."""
        if folder := self.local(name):
            return folder
        from huggingface_hub import snapshot_download

        with self.downloading(name):
            for pattern in weights or SETTINGS_FILES[:1]:
                folder = Path(
                    snapshot_download(
                        name,
                        allow_patterns=[*SETTINGS_FILES, pattern, f"*/{pattern}"],
                        local_files_only=self.offline,
                        cache_dir=self.cache,
                    )
                )
                if any(folder.rglob(pattern)):
                    return folder
            raise FileNotFoundError(pattern)

    @contextmanager
    def downloading(self, name: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # the hub's client raises its HTTP library's errors too
            raise NotHere(
                f"{name} is not a folder, and not to be had from the Hugging Face "
                f"{'cache' if self.offline else f'hub ({type(error).__name__})'}. Check the name, "
                f"or fetch https://huggingface.co/{name} into a folder {Path(name).name}"
            ) from error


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
