"""Many real photos: no false alarm, and no face that could come back unnoticed."""

import io
import os
import shutil
from types import SimpleNamespace

import pytest
from PIL import Image

import bench
from bench.audit import faces
from facemodels.imaging.images import load_image
from facemodels.loader import ModelLoader
from facemodels.search.choice import best_finder

pytestmark = pytest.mark.slow
PHOTOS = int(os.environ.get("BENCH_TEST_PHOTOS", 25))  # of each folder; 700 takes them all


@pytest.fixture
def finder(audit_of):
    return best_finder(loader := ModelLoader()).load(loader)


def put_back(source, output, face):
    """As a JPEG file."""
    output.paste(source.crop(box := face.region(0, source.size)), box)
    output.save(file := io.BytesIO(), "JPEG", quality=75)
    return file


@pytest.mark.parametrize("folder", ["celeba-hq/images", "fairface/val"])
def test_masks_pass_and_any_face_that_is_put_back_fails(folder, data, finder, audit_of, tmp_path):
    photos, outputs, cases = tmp_path / "photos", tmp_path / "masked", []
    photos.mkdir()
    paths = sorted((data / folder).iterdir())
    for path in paths[:: max(1, len(paths) // PHOTOS)]:
        shutil.copy(path, photos)
    bench.apply(photos, outputs, method="mask")
    assert audit_of(photos, outputs)["verdict"] == "pass"

    for path in sorted(photos.iterdir()):
        finds = finder.find(source := load_image(path))
        subject = max(finds, key=lambda found: found.score * found.face.area)
        file = put_back(source, load_image(outputs / path.name), subject.face)
        cases.append((subject.score, path.name, file))
        # The original's faces are judged by their pixels, with no regard to the other files.
        only_known = SimpleNamespace(search=SearchOf(finds), propose=lambda _view: [])
        examined = faces.examine(source, [(None, Image.open(file))], only_known, [], False)
        assert any(each.is_sure and each.cover == "unchanged" for each in examined.faces), path

    _, hardest, file = min(cases)
    (outputs / hardest).write_bytes(file.getvalue())
    found = audit_of(photos, outputs)
    assert (found["verdict"], list(found["files"]["recognisable"])) == ("fail", [hardest])


class SearchOf:
    """Finds the original's faces, and none in the output."""

    def __init__(self, finds):
        self._finds = finds

    def survey(self, image):
        return self._finds, []

    def find(self, image):
        return []

    def glance(self, image, brighten):
        return []

    def detect(self, image):
        return []
