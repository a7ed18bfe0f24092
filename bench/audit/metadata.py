"""What a file holds besides its picture. A finding names the field, and never quotes it."""

from collections.abc import Callable

from PIL import Image

from bench.audit.containers.ledger import Ledger
from bench.audit.report import Files

SUSPECT_THUMBNAIL = "a thumbnail that may show the original"


def record(
    file: str,
    ledger: Ledger,
    files: Files,
    is_harmless: Callable[[Image.Image], bool] = lambda _thumbnail: False,
) -> None:
    """`is_harmless` says whether a picture inside the file shows only the de-identified faces."""
    for span, thumbnail in ledger.thumbnails:
        ledger.require(is_harmless(thumbnail), SUSPECT_THUMBNAIL, span)
    if ledger.findings:
        files.metadata_leaks[file] = list(ledger.findings)
        files.hidden_data[file] = list(ledger.findings.values())
    if ledger.unreadable:
        files.unchecked.setdefault(file, f"its bytes can't be accounted for: {ledger.unreadable}")
    if ledger.has_sound:
        files.with_sound.append(file)
