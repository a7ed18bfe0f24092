import numpy as np
import pytest
from PIL import Image

from facemodels.imaging.alignment import PORTRAIT, Placement
from facemodels.imaging.faces import Face
from facemodels.imaging.images import load_image
from facemodels.loader import ModelLoader
from facemodels.protocols import Finder
from facemodels.search.choice import best_finder

# From brow to chin and from cheek to cheek, model-labelled.
LEFT_FACE = Face((75, 85, 165, 205))
RIGHT_FACES = {
    "dark-face/originals/dark_5.png": Face((305, 80, 390, 175)),
    "profile-face/originals/profile_4.png": Face((345, 105, 395, 195)),
    "sideways-face/originals/sideways.jpg": Face((305, 85, 410, 175)),
}


@pytest.fixture(scope="module")
def finders(yunet_folder):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BENCH_WEIGHTS", str(yunet_folder))
        loader = ModelLoader(offline=True)
    return lambda name: loader.get(name, Finder)


@pytest.fixture(scope="module")
def portrait(originals):
    return load_image(sorted(originals.iterdir())[0])


@pytest.mark.parametrize("name", ["yunet", "mtcnn-hog"])
@pytest.mark.parametrize("file", RIGHT_FACES)
def test_dark_profile_and_sideways_faces_are_found(finders, data, name, file):
    faces = finders(name).detect(load_image(data / "leaks" / file))
    for wanted in (LEFT_FACE, RIGHT_FACES[file]):
        assert max(map(wanted.share_inside, faces)) > 0.9


@pytest.mark.parametrize("turn", [0, 90, 180, 270])
def test_a_turned_face_gets_landmarks_that_right_it(finders, portrait, turn):
    [found] = [f for f in finders("yunet").find(portrait.rotate(-turn)) if f.certain]
    assert found.turn_deg == turn
    clockwise = Placement.fit(found.face.points, PORTRAIT).clockwise_deg
    assert abs((clockwise - turn + 180) % 360 - 180) < 20


@pytest.mark.parametrize("degrees", [45, 135])
def test_a_face_between_two_turns_is_found(finders, portrait, degrees):
    faces = finders("yunet").detect(portrait.rotate(degrees))
    assert max(map(Face((100, 100, 156, 156)).share_inside, faces)) == 1


def test_a_huge_and_a_small_face_are_found_in_twelve_megapixels(finders, portrait):
    [own, *_] = finders("yunet").detect(portrait)
    photo = Image.new("RGB", (4032, 3024), "grey")
    photo.paste(portrait.resize((3024, 3024)))
    photo.paste(portrait.resize((72, 72)), (3900, 1480))
    faces = [found.face for found in finders("yunet").find(photo) if found.certain]
    assert max(map(own.scaled(3024 / 256, 3024 / 256).overlap, faces)) > 0.7
    assert max(map(own.scaled(72 / 256, 72 / 256).shifted(3900, 1480).overlap, faces)) > 0.5


@pytest.mark.parametrize(("gain", "floor"), [(0.04, 0), (0.08, 200)])
def test_a_nearly_black_or_washed_out_face_is_found(finders, portrait, gain, floor):
    [own, *_] = finders("yunet").detect(portrait)
    faint = Image.fromarray((np.asarray(portrait) * gain + floor).astype(np.uint8))
    assert max(map(own.overlap, finders("yunet").detect(faint))) > 0.6


@pytest.mark.parametrize("name", ["yunet", "mtcnn-hog"])
@pytest.mark.parametrize("size", [(1, 1), (3, 900), (200, 150)])
def test_an_empty_picture_of_any_shape_has_no_face(finders, name, size):
    assert finders(name).find(Image.new("RGB", size, "grey")) == []


def test_yunet_is_chosen_where_it_is(yunet_weights):
    chosen = best_finder(ModelLoader(offline=True))
    assert (chosen.name, chosen.caveat) == ("yunet", None)


def test_without_yunet_the_built_in_search_says_so():
    chosen = best_finder(ModelLoader(offline=True))
    assert chosen.name == "mtcnn-hog"
    assert "built-in detectors" in chosen.caveat
    assert "BENCH_WEIGHTS" in chosen.caveat
