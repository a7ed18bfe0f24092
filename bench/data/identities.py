"""From the cells of a labels file to people and groups, however they were typed."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping

# What R, pandas, databases, clustering and people write for "not known", without case or dots.
UNKNOWN = re.compile(
    r"n/?a|nan|nat|<na>|none|null|nil|\\n|undefined|missing|unk|unknown|unidentified|unlabell?ed"
    r"|not (available|known)|tbd|-1|[(\[<](blank|empty|none|null|unknown)[)\]>]|[-?*_\"]*"
    r"|#(n/?[abdv]|\w+[!?]|div/0!)"  # a spreadsheet's errors
)
GIVEN_NAMES = ("Na", "Nan", "Nat", "Nil")
TYPOGRAPHY = str.maketrans("\u2018\u2019\u02bc“”\u2010\u2011\u2013\u2014\u2212", "'''\"\"-----")
Cells = Mapping[str, str]
"""By the pairing key of an image."""


def visible(cell: str) -> str:
    """Without the characters that a reader can't see, and with one kind of space."""
    if not cell.isascii():
        cell = "".join(c for c in cell if unicodedata.category(c) != "Cf")
    return " ".join(unicodedata.normalize("NFC", cell).split())


def spelling_key(cell: str) -> str:
    """Equal for two cells that name the same person or group."""
    return unicodedata.normalize("NFKC", visible(cell).translate(TYPOGRAPHY)).casefold()


def is_unknown(cell: str) -> bool:
    key = re.sub(r"^-1\.0$", "-1", spelling_key(cell))
    # The dots of "n.a." and of "..." say nothing, and those of a number do.
    key = key if re.search(r"\d", key) else key.replace(".", "")
    return cell not in GIVEN_NAMES and UNKNOWN.fullmatch(key) is not None


def unify(cells: Cells, column: str, warnings: Counter[str]) -> dict[str, str]:
    """Each value in its first spelling. The warnings quote no cell, as a cell may be a name."""
    first: dict[str, str] = {}
    unified = {key: first.setdefault(spelling_key(cell), cell) for key, cell in cells.items()}
    if count := _in_several_forms(cells, spelling_key):
        warnings[
            f"values of `{column}` that differ only in letter case or typography are taken as one"
        ] += count
    if count := _in_several_forms(unified, _loose_key):
        warnings[
            f"values of `{column}` that differ only in accents, punctuation or zeros are kept "
            "apart; if they mean the same, write them alike"
        ] += count
    return unified


def _loose_key(cell: str) -> str:
    key = unicodedata.normalize("NFKD", spelling_key(cell))
    key = re.sub(r"(?<=\d)([., ](?=\d{3}\b)|[.,]0+$)", "", key)  # 1,204 and 1204.0
    return " ".join(re.findall(r"[^\W\d_]+|[1-9]\d*|0(?!\d)", re.sub("[\u0300-\u036f]", "", key)))


def _in_several_forms(cells: Cells, key_of: Callable[[str], str]) -> int:
    forms = defaultdict(list)
    for cell, count in Counter(cells.values()).items():
        forms[key_of(cell) or cell].append(count)
    return sum(sum(counts) for counts in forms.values() if len(counts) > 1)
