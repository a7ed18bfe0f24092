"""Keep account of a file's bytes: which are needed or harmless, and which are findings."""

import mmap
import re
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from numpy.typing import NDArray
from PIL import Image
from pydantic import BaseModel

ByteOrder = Literal["big", "little"]

AFTER_THE_END = "data after the picture's end, where an editor may have left the original"
UNREFERENCED = "bytes that nothing refers to"
SPARE_PICTURE_DATA = "picture data beyond what is shown"
OUTSIDE_THE_FRAME = "pixels outside the frame that is shown"
FURTHER_FRAMES = "further frames, which were not checked"
HIDDEN_FRAMES = "frames that are stored but not played"
TRANSPARENT = "its frames have transparency, which is not read"
UNCHECKED_THUMBNAIL = "a thumbnail, which was not checked"
CREDENTIALS = "Content Credentials (C2PA), which can name the author, place and camera"
COMMENT = "a comment"

PADDING = re.compile(rb"\0*+|\xff*+|\r?\n")
MOST_FINDINGS = 100
MOST_SHARING = 16  # a colour profile's curves share their bytes


class UnreadableError(Exception):
    """The file can't be accounted for. The message says why."""


class HiddenData(BaseModel):
    """Something in a file that is neither needed nor known to be harmless. It is never quoted."""

    what: str
    offset: int
    """Of its first place, in bytes from the file's start."""
    size: int
    """In bytes, over all its places."""
    places: int = 1

    def __str__(self) -> str:
        where = f"in {self.places:,} places from" if self.places > 1 else "at"
        return f"{self.what} ({self.size:,} bytes {where} byte {self.offset:,})"


class Span:
    """A stretch of bytes with a cursor. Reading past its end raises `UnreadableError`."""

    def __init__(
        self,
        data: bytes | mmap.mmap,
        start: int = 0,
        end: int | None = None,
        stored_at: tuple[int, int] | None = None,
    ) -> None:
        self.data, self.start, self.at = data, start, start
        self.end = len(data) if end is None else end
        self._stored_at = stored_at

    def __len__(self) -> int:
        """What is left to read."""
        return self.end - self.at

    def __bytes__(self) -> bytes:
        return self.data[self.at : self.end]

    @property
    def place(self) -> tuple[int, int]:
        """The offset and size in the file."""
        return self._stored_at or (self.start, self.end - self.start)

    def unpacked(self, data: bytes) -> "Span":
        """Bytes that were decompressed or joined from these, and so have their place."""
        return Span(data, stored_at=self.place)

    def part(self, offset: int, size: int) -> "Span":
        start = self.start + offset
        if offset < 0 or size < 0 or start + size > self.end:
            raise UnreadableError(f"it is cut off or damaged near byte {self.place[0]:,}")
        return Span(self.data, start, start + size, self._stored_at)

    def take(self, size: int) -> "Span":
        part = self.part(self.at - self.start, size)
        self.at += size
        return part

    def rest(self) -> "Span":
        return self.take(len(self))

    def read(self, size: int) -> bytes:
        return bytes(self.take(size))

    def peek(self, size: int) -> bytes:
        return self.data[self.at : min(self.at + size, self.end)]

    def skip(self, prefix: bytes) -> bool:
        """Whether the prefix was there."""
        if found := self.peek(len(prefix)) == prefix:
            self.at += len(prefix)
        return found

    def number(self, size: int, order: ByteOrder = "big", signed: bool = False) -> int:
        return int.from_bytes(self.read(size), order, signed=signed)

    def until_nul(self) -> bytes:
        end = self.data.find(b"\0", self.at, self.end)
        text = self.read((self.end if end < 0 else end) - self.at)
        self.skip(b"\0")
        return text

    def is_padding(self) -> bool:
        return bool(PADDING.fullmatch(self.data, self.at, self.end))


class Coverage:
    """For formats that point to their parts: what was pointed to, and the gaps."""

    def __init__(self, span: Span) -> None:
        self.span, self._claims = span, list[tuple[int, int]]()
        self._allowance = MOST_SHARING * (span.end - span.start)

    def claim(self, offset: int, size: int) -> Span:
        part = self.span.part(offset, size)
        self._claims.append((offset, offset + size))
        self._allowance -= size
        if self._allowance < 0:
            raise UnreadableError("its parts overlap")
        return part

    def gaps(self) -> Iterator[Span]:
        reached, size = 0, self.span.end - self.span.start
        for start, end in [*sorted(self._claims), (size, size)]:
            if start > reached:
                yield self.span.part(reached, start - reached)
            reached = max(reached, end)


@dataclass
class Ledger:
    is_clip: bool = False
    """Whether the audit looks at every frame. If not, frames after the first are a finding."""
    findings: dict[str, HiddenData] = field(default_factory=dict)
    unreadable: str | None = None
    """Why the account is incomplete."""
    picture: Image.Image | None = None
    """As it is shown, unless the file is a video."""
    thumbnails: list[tuple[Span, Image.Image]] = field(default_factory=list)
    samples: NDArray[Any] | None = None
    """Height × width × channels as stored, if there are more bits or channels than 8-bit RGB."""
    has_sound: bool = False
    _seen: set[Hashable] = field(default_factory=set)

    def report(self, what: str, span: Span) -> None:
        offset, size = span.place
        if known := self.findings.get(what):
            if offset != known.offset:
                known.size, known.places = known.size + size, known.places + 1
        elif len(self.findings) < MOST_FINDINGS:
            self.findings[what] = HiddenData(what=what, offset=offset, size=size)

    def require(self, harmless: object, what: str, span: Span) -> None:
        if not harmless:
            self.report(what, span)

    def leftover(self, span: Span, what: str = UNREFERENCED) -> None:
        """What is still unread must be padding."""
        self.require(span.is_padding(), what, span.rest())

    def gaps(self, coverage: Coverage, last: str = UNREFERENCED) -> None:
        for gap in coverage.gaps():
            self.leftover(gap, last if gap.end == coverage.span.end else UNREFERENCED)

    def once(self, name: str, span: Span, within: Hashable = None) -> None:
        """A few harmless bytes, repeated, can hold anything."""
        self.require((name, within) not in self._seen, f"a repeated {name}", span)
        self._seen.add((name, within))

    def spare_tail(self, data: Span, suffices: Callable[[int], bool], slack: int) -> None:
        """For decoders that don't say where they stopped: try them on the first so many bytes."""
        low, high = 0, len(data) - slack
        if high <= 0 or not suffices(high):
            return
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (low, middle) if suffices(middle) else (middle, high)
        spare = data.part(data.at - data.start + high, len(data) - high)
        self.require(spare.part(slack, len(spare) - slack).is_padding(), SPARE_PICTURE_DATA, spare)


def label(name: bytes | str) -> str:
    """A field's name as the file gives it, made fit to print."""
    text = name.decode("latin-1") if isinstance(name, bytes) else name
    return re.sub(r"[^ -~©]", "?", text[:32]).strip()
