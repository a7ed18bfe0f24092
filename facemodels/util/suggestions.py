"""The message for a name that isn't known."""

from collections.abc import Iterable
from difflib import get_close_matches


def unknown_name(kind: str, name: str, known: Iterable[str]) -> str:
    by_lower_case = {each.lower(): each for each in known}
    near = [by_lower_case[each] for each in get_close_matches(name.lower(), by_lower_case)]
    if near:
        return f"Unknown {kind} {name!r}. Did you mean {' or '.join(near)}?"
    return f"Unknown {kind} {name!r}. Known: {', '.join(by_lower_case.values()) or 'none'}."
