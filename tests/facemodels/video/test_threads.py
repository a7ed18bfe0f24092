from concurrent.futures import ThreadPoolExecutor

from facemodels.imaging.images import load_image
from facemodels.protocols import Finder


def test_the_built_in_finder_serves_several_threads_as_tracking_needs(loader, originals):
    finder, paths = loader.get("mtcnn-hog", Finder), sorted(originals.iterdir())
    images = [load_image(path).resize((120 + 16 * n,) * 2) for n, path in enumerate(paths)]

    def boxes(image):
        return [found.face.box for found in finder.glance(image, False)]

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(boxes, images * 2)) == [*map(boxes, images)] * 2
