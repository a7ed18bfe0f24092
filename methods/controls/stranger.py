"""`stranger`: a random face pasted over each real one, so an attack on the face can only guess."""

import random
from collections.abc import Sequence

from PIL import Image

from facemodels.class_names import ETHNICITIES, GENDERS
from facemodels.generators import Sampling
from facemodels.imaging.faces import Face
from methods.base import Context, Photo, Progress
from methods.controls.parameters import STRANGERS_FROM, StrangerParameters

SIDE_IN_FACES = 1.5  # a drawn picture is a whole head, whose face is then as large as the source's
FACE_CENTRE = (0.5, 0.56)  # of a drawn picture
AGES = range(20, 70)
EMOTIONS = ("neutral", "happy")
HAIR_COLOURS = ("black", "blond", "brown", "gray")


class Stranger:
    seen: Sequence[str] = ()

    def __init__(self, parameters: StrangerParameters, context: Context) -> None:
        self._generator = context.loader.generator(STRANGERS_FROM, Sampling(parameters.steps))
        self._seed, self.models = context.seed, {STRANGERS_FROM: self._generator.fingerprint}

    def deidentify(self, photos: Sequence[Photo], progress: Progress) -> list[Image.Image]:
        outputs = []
        for photo in photos:
            seeds, output = photo.seeds(self._seed), photo.image.copy()
            heads = self._generator.generate([_description(seed) for seed in seeds], seeds)
            for face, head in reversed(list(zip(photo.faces, heads, strict=True))):
                _paste_over(output, face, head)  # the subject's last, and so on top
            outputs.append(output)
            progress(len(outputs) / len(photos))
        return outputs


def _description(seed: int) -> str:
    pick = random.Random(seed).choice
    return (
        f"A profile portrait of a {pick(AGES)}-year-old {pick(GENDERS)}, {pick(ETHNICITIES)}, "
        f"with a {pick(EMOTIONS)} expression. The hair appears as {pick(HAIR_COLOURS)} hair."
    )


def _paste_over(image: Image.Image, face: Face, head: Image.Image) -> None:
    """Square, upright and unblended: a fit to the face's shape, tilt or tone would tell of it."""
    left, top, right, bottom = face.box
    side = round(SIDE_IN_FACES * max(right - left, bottom - top)) + 2
    corner = (
        round((left + right) / 2 - FACE_CENTRE[0] * side),
        round((top + bottom) / 2 - FACE_CENTRE[1] * side),
    )
    image.paste(head.resize((side, side), Image.Resampling.LANCZOS), corner)
