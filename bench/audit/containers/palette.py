"""Pictures whose pixels are numbers into a table of colours."""

from collections import Counter
from pathlib import Path

from PIL import Image

from bench.audit.containers.ledger import Ledger, Span

HIDDEN_BY_PALETTE = "pixels that differ, and that the palette shows in one colour"
MOST_ALIKE = 3


def check(path: Path, file: Span, ledger: Ledger) -> None:
    """An editor that blackens a palette's entries leaves the picture in the numbers."""
    with Image.open(path) as image:
        if image.mode != "P":
            return
        image.apply_transparency()
        table = bytes(image.getpalette("RGBA") or ())
        used = [index for index, count in enumerate(image.histogram()) if count]
    colours = Counter(table[4 * index : 4 * index + 4] or b"\0\0\0\xff" for index in used)
    ledger.require(max(colours.values()) <= MOST_ALIKE, HIDDEN_BY_PALETTE, file)
