import pytest

from facemodels.imaging.faces import FaceInImage, by_prominence
from facemodels.imaging.images import load_image
from facemodels.protocols import Detector, Recogniser
from methods.base import Context, Photo
from methods.graft.method import Graft
from methods.graft.parameters import GraftParameters


@pytest.fixture(scope="session")
def find(loader):
    detector = loader.get("mtcnn", Detector)
    return lambda image: by_prominence(detector.detect(image), image.size)[0]


@pytest.fixture(scope="session")
def faces(originals, find):
    images = [load_image(path) for path in sorted(originals.iterdir())]
    del images[4]  # a profile
    return [Photo(image, [find(image)]) for image in images]


@pytest.fixture(scope="session")
def graft(loader):
    def apply(photos, seed=0, **parameters):
        method = Graft(GraftParameters(**parameters), Context(loader, {}, seed, 8))
        return method.deidentify(photos, lambda _share: None)

    return apply


@pytest.fixture(scope="session")
def embed(loader, find):
    recogniser = loader.get("embedded-recogniser-3", Recogniser)
    return lambda made: recogniser.embed([FaceInImage(x.image, find(x.image)) for x in made])
