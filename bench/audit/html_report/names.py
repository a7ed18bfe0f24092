"""File names that may say who is in the picture. It is a guess, and changes no verdict."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.resources import files
from itertools import pairwise
from pathlib import PurePosixPath

from bench.data.discovery import pairing_key
from bench.data.identities import is_unknown

# A Chinese or Korean name is written without spaces: a common family name, and one or two signs.
UNSPACED = re.compile(
    "[王李张張刘劉陈陳杨楊黄黃赵趙吴吳周徐孙孫朱胡郭何林罗郑梁谢宋唐韩][\u4e00-\u9fff]{1,2}"
    "|[김이박최정강조윤장임한오서신권][\uac00-\ud7a3]{2}"
)


def telling_names(names: Iterable[str], identities: Mapping[str, str]) -> dict[str, str]:
    """Why, by the name. `identities` are the labels, by their files' pairing keys."""
    labels = {key: _keys(label) for key, label in identities.items() if not is_unknown(label)}
    spelt = {"".join(words) for words in labels.values() if not "".join(words).isdigit()}
    found = {}
    for name in names:
        path = PurePosixPath(name)
        parts = [*path.parent.parts, path.stem]
        words = [word for part in parts for word in _keys(part)]
        runs = {"".join(words[at : at + n]) for at in range(len(words)) for n in (1, 2, 3, 4)}
        own = labels.get(pairing_key(name), [])
        telling = own if len(own) == 1 else [w for w in own if w.isalpha() and len(w) > 2]
        if runs & spelt or set(words) & set(telling):
            found[name] = "matches a label"
        elif any(map(_looks_like_a_name, parts)):
            found[name] = "looks like a person's name"
    return found


def _looks_like_a_name(part: str) -> bool:
    words = _words(part)
    return any(
        _key(word) in _listed("given_names") or UNSPACED.fullmatch(word) for word in words
    ) or any(
        all(len(w) > 1 and w.istitle() and _key(w) not in _listed("plain_words") for w in pair)
        for pair in pairwise(words)
    )


def _words(text: str) -> list[str]:
    """Runs of letters or of digits, and the parts of CamelCase."""
    spaced = "".join(
        f" {letter}" if letter.isupper() and before.islower() else letter
        for before, letter in pairwise(" " + unicodedata.normalize("NFC", text))
    )
    return re.findall(r"[^\W\d_]+|\d+", spaced)


def _keys(text: str) -> list[str]:
    return [_key(word) for word in _words(text)]


def _key(word: str) -> str:
    letters = unicodedata.normalize("NFKD", word.casefold())
    return "".join(each for each in letters if not unicodedata.combining(each))


@cache
def _listed(name: str) -> frozenset[str]:
    return frozenset((files(__package__) / f"{name}.txt").read_text("utf-8").split())
