"""Output that survives a stream which is not UTF-8, as a pipe on Windows is not."""

import codecs
import io
import json
import re
import sys
import unicodedata

import typer

IN_ASCII = {"≥": ">=", "≤": "<=", "×": "x", "–": "-", "·": ".", "±": "+-", "“": '"', "”": '"'}
IN_ASCII |= {"↑": "^", "↓": "v"}


def _spelt_out(character: str) -> str:
    if greek := re.fullmatch(r"GREEK (\w+) LETTER (\w+)", unicodedata.name(character, "")):
        name = greek[2].lower().replace("lamda", "lambda")
        return name.title() if greek[1] == "CAPITAL" else name
    plain = IN_ASCII.get(character) or unicodedata.normalize("NFKC", character)
    return plain.encode("ascii", "backslashreplace").decode()


def _replacement(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    return "".join(map(_spelt_out, error.object[error.start : error.end])), error.end


def tolerate_any_encoding() -> None:
    codecs.register_error("spell_out", _replacement)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="spell_out")


def echo(text: str, is_json: bool) -> None:
    """JSON is escaped to ASCII, so that it means the same in whichever encoding it is read."""
    if is_json:
        text = re.sub(r"[^\x00-\x7f]+", lambda found: json.dumps(found[0])[1:-1], text)
    typer.echo(text)
