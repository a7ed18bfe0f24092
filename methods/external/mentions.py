"""The files that a script or a configuration names, which compiled code or a child may open."""

import ast
import os
import re
import warnings
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice, product
from pathlib import Path

CODE = frozenset({".py", ".sh", ".bash", ".so", ".pyd", ".dll", ".dylib"})
CONFIGURATIONS = frozenset({".toml", ".yaml", ".yml", ".json", ".cfg", ".ini"})
WEIGHTS = frozenset({
    ".safetensors", ".onnx", ".pt", ".pth", ".ckpt", ".bin", ".npy", ".npz", ".h5", ".keras", ".pb",
    ".pkl", ".dat", ".tflite", ".gguf", ".caffemodel", ".engine",
})  # fmt: skip
LONGEST_TEXT_BYTES = 256_000
MOST_IN_A_FOLDER = 500  # a larger one holds data, and would take long to list
WORD = re.compile(r"[\w./\\~+@-]+")
QUOTED = re.compile(r"""["']([^"'\n]+)["']""")


def words_in(file: Path) -> set[str]:
    """What may be a path in it. Comments and docstrings open nothing, and are left out."""
    try:
        if file.stat().st_size > LONGEST_TEXT_BYTES:
            return set()
        if file.suffix == ".py":
            return _with_parts(_strings(file.read_bytes()))
        text = file.read_text("utf-8")
    except (OSError, SyntaxError, ValueError):
        return set()
    if not (file.suffix in CODE | CONFIGURATIONS or text.startswith("#!")):
        return set()
    text = re.sub(r"(?m)^\s*#.*", "", text)
    # What follows a shell's variable, as in "$HERE/a.sh", is looked for beside the script.
    text = re.sub(r"(\$\w+|[)}])\"?/", " ", text)
    return _with_parts([*QUOTED.findall(text), *text.splitlines()])


def _strings(source: bytes) -> list[str]:
    with warnings.catch_warnings(action="ignore"):
        nodes = list(ast.walk(ast.parse(source)))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    constants = (
        each for each in nodes if isinstance(each, ast.Constant) and each not in docstrings
    )
    return [each.value for each in constants if isinstance(each.value, str)]


def _with_parts(texts: list[str]) -> set[str]:
    return {*texts, *(word for text in texts for word in WORD.findall(text))}


def existing(words: Iterable[str], folders: Collection[Path]) -> Iterator[Path]:
    """The files and folders that the words name, from any of the folders."""
    for word, folder in product(words, folders):
        with suppress(OSError, RuntimeError):  # too long for a name, or `~` of no user
            if word.strip("./\\~ ") and (path := folder / Path(word).expanduser()).exists():
                yield normalised(path)


def normalised(path: Path | str) -> Path:
    """Links are left as they are, since one may be pointed at other weights."""
    return Path(os.path.normpath(Path(path).absolute()))


def weights_in(folder: Path) -> list[Path]:
    """Two levels deep, as a diffusers pipeline has them."""
    with suppress(OSError):
        files = islice(chain(folder.glob("*"), folder.glob("*/*")), MOST_IN_A_FOLDER)
        return [file for file in files if file.suffix in WEIGHTS]
    return []
