"""Tables as text, Markdown, CSV and LaTeX. Every cell stays text, whatever a name holds."""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass

from tabulate import tabulate

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", " ", "'")
GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta kappa lambda mu xi pi rho sigma tau phi chi psi "
    "omega Delta Sigma Omega"
)
LATEX = {
    **{char: f"\\{char}" for char in "&%$#_{}"},
    **{char: f"{{{char}}}" for char in "[]*"},  # after \\ they would be its arguments
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}",
    "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "–": "--",
    "↑": r"$\uparrow$", "↓": r"$\downarrow$", "†": r"$^\dagger$", "‡": r"$^\ddagger$",
    "≥": r"$\geq$", "≤": r"$\leq$",
    **{  # pdfLaTeX has Greek letters only as mathematics
        letter: rf"$\{name}$"
        for letter, name in zip("αβγδεζηθκλμξπρστφχψωΔΣΩ", GREEK.split(), strict=True)
    },
}  # fmt: skip


def one_line(text: str) -> str:
    """Without the control characters that would start a line or steer a terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]", " ", text)


def listed(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def inert(text: str) -> str:
    """A CSV cell that a spreadsheet won't take for a formula."""
    return f"'{text}" if text.startswith(FORMULA_STARTS) else text


def markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|~$&#@]|:(?=\S)|(?<=www)\.", r"\\\g<0>", one_line(text))


def markdown_code(lines: Sequence[str]) -> str:
    return "\n".join(f"    {one_line(line)}" for line in lines)


def latex(text: str) -> str:
    apart = re.sub(r"-(?=-)|[!?](?=`)", "\\g<0>\0", one_line(text))  # or TeX would join the pair
    return "".join(LATEX.get(char, char) for char in apart).replace("\0", "{}")


def as_csv(rows: Sequence[Sequence[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [inert(one_line(cell)) if isinstance(cell, str) else cell for cell in row] for row in rows
    )
    return text.getvalue()


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    notes: Sequence[str] = ()
    terms: Sequence[tuple[str, str]] = ()
    """Its metrics' names, each with its meaning."""

    def text(self) -> str:
        header, *rows = ([one_line(cell) for cell in row] for row in (self.header, *self.rows))
        grid = tabulate(rows, header, disable_numparse=True)
        return "\n".join(filter(None, [one_line(self.title), grid, *map(one_line, self.notes)]))

    def markdown(self, level: int = 2) -> str:
        head, *body = (" | ".join(map(markdown, row)) for row in (self.header, *self.rows))
        grid = [f"| {head} |", "|---" * len(self.header) + "|", *(f"| {row} |" for row in body)]
        notes = " ".join(map(markdown, self.notes))
        parts = [f"{'#' * level} {markdown(self.title)}" * bool(self.title), "\n".join(grid), notes]
        return "\n\n".join(filter(None, parts))

    def latex(self) -> str:
        head, *body = (" & ".join(map(latex, row)) + r" \\" for row in (self.header, *self.rows))
        comments = [f"% {one_line(line)}" for line in (self.title, *self.notes)]
        start = rf"\begin{{tabular}}{{{'l' * len(self.header)}}}"
        lines = [*comments, start, r"\hline", head, r"\hline", *body, r"\hline", r"\end{tabular}"]
        return "\n".join(lines) + "\n"
