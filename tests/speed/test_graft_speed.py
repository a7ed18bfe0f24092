import pytest

from bench.observation.cache import Cache
from bench.observation.detection import FaceFinder
from bench.suites.suite import load_suite
from facemodels.imaging.images import load_image
from facemodels.loader import ModelLoader
from methods.base import Context, Photo
from methods.registry import METHODS


@pytest.mark.benchmark(group="graft against FLUID, 8 photos")
@pytest.mark.parametrize("name", ["fluid-tangent", "graft"])
def test_graft_side_by_side(timed, portraits, name):
    suite, loader = load_suite("embedded"), ModelLoader()
    finder = FaceFinder(suite.detectors, loader, Cache(persistent=False))
    scenes = [finder.scene(load_image(path)) for path in portraits[:8]]
    photos = [Photo(scene.image, scene.faces) for scene in scenes]
    context = Context(loader, suite.roles, 0, suite.batch_size)
    method = METHODS[name].build(suite.parameters(name, {}), context)
    assert len(timed(lambda: method.deidentify(photos, lambda _share: None), rounds=3)) == 8
