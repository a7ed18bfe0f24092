import numpy as np
import pytest

from facemodels.imaging.faces import FaceInImage
from facemodels.imaging.images import load_image
from facemodels.protocols import Detector
from recipes.realism.canvas import Canvas, warped
from recipes.realism.examples import example
from recipes.realism.shape_flaws import SHAPE_FLAWS
from recipes.realism.surface_flaws import SURFACE_FLAWS
from recipes.realism.unseen_flaws import UNSEEN_FLAWS


@pytest.fixture(scope="module")
def faces(originals, loader):
    images = map(load_image, sorted(originals.iterdir())[:2])
    detector = loader.get("mtcnn", Detector)
    return [Canvas.of(FaceInImage(image, detector.detect(image)[0])) for image in images]


@pytest.mark.parametrize(
    "flaw", [*SHAPE_FLAWS, *SURFACE_FLAWS, *UNSEEN_FLAWS], ids=lambda flaw: flaw.__name__
)
def test_a_stronger_flaw_changes_more(faces, flaw):
    face, other = faces

    def change(seed, strength):
        rng = np.random.default_rng(seed)
        if flaw in SHAPE_FLAWS:
            made = warped(face.pixels, flaw(rng, face, strength))
        else:
            made = flaw(rng, face, *[other] * (flaw in SURFACE_FLAWS), strength)
        return np.abs(made - face.pixels).mean()

    weak, strong = (np.mean([change(seed, each) for seed in range(4)]) for each in (0.2, 0.7))
    assert 0 < weak < strong / 1.3


def test_a_poor_photo_is_not_labelled_as_a_flaw(faces):
    rng = np.random.default_rng(0)
    made = [example(rng, *faces) for _ in range(60)]
    sound = [each for each in made if each.verdict[0] == 0]
    assert 10 < len(sound) < 35
    assert max(each.verdict[1] for each in sound) > 2
    assert not any(each.patches[0].any() for each in sound)
