"""What Pillow leaves out of an AVIF photo: its crop, and the levels that HDR needs."""

import struct
from dataclasses import dataclass

import imagecodecs
import numpy as np
from numpy.typing import NDArray

from facemodels.util.iso_boxes import clean_aperture, primary_properties


@dataclass(frozen=True)
class Avif:
    content: bytes

    def _property(self, kind: bytes, start: bytes = b"") -> tuple[int, int] | None:
        found = (part for name, part in primary_properties(self.content) if name == kind)
        return next((part for part in found if self.content.startswith(start, part[0])), None)

    def colour_tags(self) -> tuple[int, int]:
        """The primaries and the transfer function, or zeros."""
        if (part := self._property(b"colr", b"nclx")) is None:
            return 0, 0
        primaries, transfer = struct.unpack_from(">HH", self.content, part[0] + 4)
        return primaries, transfer

    def shown_part(self, size: tuple[int, int]) -> tuple[int, int, int, int]:
        clap = self._property(b"clap")
        left, top, right, bottom = clean_aperture(self.content, clap, size) if clap else (0,) * 4
        return left, top, size[0] - right, size[1] - bottom

    def samples(self) -> tuple[NDArray[np.uint16], int] | None:
        """Its RGB levels and their bits, if those are more than eight."""
        if (part := self._property(b"pixi")) is None or (bits := self.content[part[0] + 5]) == 8:
            return None
        samples = imagecodecs.avif_decode(self.content)
        return (samples[..., :3], bits) if samples.shape[2:] in ((3,), (4,)) else None
