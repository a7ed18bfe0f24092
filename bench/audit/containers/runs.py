"""Run-length coded pixels, in which a packet's first byte says how many it stands for."""

import re
from collections.abc import Callable

from bench.audit.containers.ledger import Span, UnreadableError


def take_runs(
    file: Span, packet: re.Pattern[bytes], count: int, length: Callable[[int], int]
) -> None:
    """Reads the packets of `count` pixels, and no more."""
    lengths = [length(code) for code in range(256)]
    while count > 0:
        if not (found := packet.match(file.data, file.at, file.end)):
            raise UnreadableError("its picture is cut off")
        count -= lengths[file.data[file.at]]
        file.at = found.end()
