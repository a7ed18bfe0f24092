"""Faces pasted into a real clip at random times, turns, sizes and lengths."""

import math
import random
from dataclasses import dataclass
from itertools import islice

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from facemodels.imaging.images import load_image
from facemodels.video.reading import Clip
from tests.clips import save_clip

FACE_HEIGHT = 0.74  # of a CelebA-HQ portrait: from the hairline to the chin
# The outer corners of its eyes, its nose and its mouth, from the middle, in portraits.
FEATURES = np.array([-0.17 - 0.03j, 0.17 - 0.03j, 0.1j, -0.1 + 0.23j, 0.1 + 0.23j])
RATE = 25


@dataclass(frozen=True)
class Pasted:
    portrait: str
    frames: range
    face_px: float
    turn_deg: float
    centre: complex
    speed: complex

    def at(self, frame):
        return self.centre + self.speed * (frame - self.frames.start)

    def features(self, frame):
        turn = np.exp(-1j * math.radians(self.turn_deg))
        return self.at(frame) + FEATURES * turn * self.face_px / FACE_HEIGHT

    def meets(self, other):
        shared = set(self.frames) & set(other.frames)
        apart = (self.face_px + other.face_px) / FACE_HEIGHT / 2
        return any(abs(self.at(frame) - other.at(frame)) < apart for frame in shared)

    def paste_on(self, images):
        head = _head(self)
        for frame in self.frames:
            corner = self.at(frame) - complex(*head.size) / 2
            images[frame].paste(head, (round(corner.real), round(corner.imag)), head)

    def is_covered(self, images):
        """Its eyes, nose and mouth are black in each of its frames."""
        return all(
            max(images[frame].getpixel((round(point.real), round(point.imag)))) < 24
            for frame in self.frames
            for point in self.features(frame)
        )


def paste_faces(background, portraits, path, seed, count, length):
    """Half are there for one frame, and a third are 40 to 44 px high.

    As many decoys are returned too, drawn alike but not pasted: chance alone covers those.
    """
    rng, frames = random.Random(seed), Clip(background).frames()
    images = [frame.image for frame in islice(frames, length)]
    (width, height), pasted = images[0].size, []
    while len(pasted) < 2 * count:
        px = rng.choice([rng.uniform(40, 44), rng.uniform(44, 70), rng.uniform(70, 0.45 * height)])
        start, lasts = rng.randrange(len(images)), rng.choice([1, 1, 1, 2, 3, rng.randint(4, 12)])
        edge = 0.5 * px + 2 * lasts
        new = Pasted(
            rng.choice(portraits),
            range(start, min(start + lasts, len(images))),
            px,
            rng.uniform(0, 360),
            complex(rng.uniform(edge, width - edge), rng.uniform(edge, height - edge)),
            complex(rng.uniform(-2, 2), rng.uniform(-2, 2)),
        )
        if not any(map(new.meets, pasted)):
            pasted.append(new)
    for each in pasted[:count]:
        each.paste_on(images)
    save_clip(path, images, times_ms=[index * 1000 // RATE for index in range(len(images))])
    return pasted[:count], pasted[count:]


def _head(pasted):
    """An oval with a soft edge, so that no straight line gives it away."""
    head, oval = load_image(pasted.portrait).resize((256, 256)), Image.new("L", (256, 256))
    ImageDraw.Draw(oval).ellipse((36, 8, 220, 250), 255)
    head.putalpha(oval.filter(ImageFilter.GaussianBlur(4)))
    side = round(pasted.face_px / FACE_HEIGHT)
    turned = head.rotate(pasted.turn_deg, Image.Resampling.BICUBIC)
    return turned.resize((side, side), Image.Resampling.LANCZOS)
