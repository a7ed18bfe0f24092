"""Other people's models, from a folder or the Hugging Face hub."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from facemodels.errors import ModelError
from facemodels.fingerprint import hash_file, hash_values

SETTINGS_FILES = ("*.json", "*.txt", "*.jinja", "*.model")
TRANSFORMERS_WEIGHTS = ("model*.safetensors", "pytorch_model*.bin")


@dataclass(frozen=True)
class Hub:
    offline: bool = False
    cache: Path | None = None

    def folder(self, name: str, weights: Sequence[str] = ()) -> Path:
        """A folder as it is, or a hub id's settings and the first form of `weights` that it has."""
        if (folder := Path(name).expanduser()).is_dir():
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
                    break
        return folder

    @contextmanager
    def downloading(self, name: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # the hub's client raises its HTTP library's errors too
            raise ModelError(
                f"The model {name!r} is not a folder, and not to be had from the Hugging Face "
                f"{'cache' if self.offline else 'hub'} ({type(error).__name__}). Check the name, "
                "or download it and give its folder."
            ) from error


def hash_folder(folder: Path) -> str:
    files = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    visible = (file for file in files if not any(part.startswith(".") for part in file.parts))
    return hash_values({file.as_posix(): hash_file(folder / file) for file in visible})


def require_transformers(purpose: str) -> None:
    if find_spec("transformers") is None:
        raise ModelError(f"{purpose} needs transformers. Install deidbench with its `paper` extra.")


@contextmanager
def loading(folder: Path, role: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # a wrong folder fails in any way, deep inside those libraries
        cause = " ".join(str(error).split())[:300].rstrip(".") or type(error).__name__
        raise ModelError(f"{folder} can't serve as {role}: {cause}.") from error
