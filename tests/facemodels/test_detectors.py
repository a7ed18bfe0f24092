import pytest
from PIL import Image

from facemodels.imaging.faces import Face
from facemodels.imaging.images import load_image
from facemodels.protocols import Detector


@pytest.fixture(params=["dlib-hog", "mtcnn"])
def detector(request, loader):
    return loader.get(request.param, Detector)


def test_a_face_in_a_large_photo_is_placed_in_its_pixels(detector, photos):
    portrait = load_image(photos / "a.png")
    [small] = detector.detect(portrait)
    large = Image.new("RGB", (4000, 1600), "white")
    large.paste(portrait.resize((768, 768)), (500, 500))
    [found] = detector.detect(large)
    assert found.overlap(small.scaled(3, 3).shifted(500, 500)) > 0.6


def test_a_face_that_fills_its_crop_is_found(detector, photos):
    tight = load_image(photos / "a.png").resize((112, 112), box=(60, 85, 196, 221))
    [found] = detector.detect(tight)
    assert found.overlap(Face((0, 0, 112, 112))) > 0.5


@pytest.mark.parametrize("size", [(1, 1), (19, 300), (5000, 2), (200, 200)])
def test_a_blank_image_of_any_shape_has_no_face(detector, size):
    assert detector.detect(Image.new("RGB", size, "grey")) == []


@pytest.mark.parametrize("side", [90, 140, 220, 340])
def test_a_small_face_beside_a_large_one_is_found(detector, photos, side):
    picture, portrait = (
        load_image(photos / "a.png").resize((1024, 1024)),
        load_image(photos / "b.png"),
    )
    [alone] = detector.detect(portrait)
    picture.paste(portrait.resize((side, side)), (10, 20))
    expected = alone.scaled(side / portrait.width, side / portrait.width).shifted(10, 20)
    assert max(map(expected.overlap, detector.detect(picture))) > 0.5
