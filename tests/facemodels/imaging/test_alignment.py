import numpy as np
import pytest
from PIL import Image

from facemodels.imaging.alignment import FACE, Placement, crop, paste, quick_crop, upright_crop
from facemodels.imaging.faces import Face, by_prominence
from facemodels.imaging.images import load_image


def difference(first, second):
    return np.abs(np.asarray(first, float) - np.asarray(second, float))


def test_fit_recovers_a_known_placement():
    points = FACE.landmarks @ [1, 1j] * (120 + 50j) + (30 - 7j)
    placement = Placement.fit(np.column_stack([points.real, points.imag]), FACE)
    assert (placement.corner, placement.edge) == pytest.approx((30 - 7j, 120 + 50j))
    assert placement.clockwise_deg == pytest.approx(22.62, abs=0.01)


def test_a_crop_is_the_same_from_a_turned_and_enlarged_photo(photos):
    photo = load_image(photos / "a.png")
    turned = photo.resize((1024, 1024)).transpose(Image.Transpose.ROTATE_270)
    plain = crop(photo, Placement(40 + 60j, 160), 64)
    assert difference(plain, photo.resize((64, 64), box=(40, 60, 200, 220))).mean() < 2
    assert difference(plain, crop(turned, Placement(784 + 160j, 640j), 64)).mean() < 2


@pytest.mark.parametrize("corner", [30 + 20j, -4 - 8j, 220 + 10j, 900 + 0j, -900 - 900j, 30.5 - 3j])
def test_an_upright_crop_at_the_photos_scale_is_the_usual_one(photos, corner):
    photo, at = load_image(photos / "a.png"), Placement(corner, 64)
    assert difference(upright_crop(photo, at, 64), crop(photo, at, 64)).max() <= 1


@pytest.mark.parametrize("corner", [-40 - 40j, 200 + 200j, 900 + 0j, -900 - 900j])
def test_beyond_the_photo_its_edge_repeats(corner):
    patch = crop(Image.new("RGB", (256, 256), "red"), Placement(corner, 100 + 20j), 32)
    assert patch.getcolors() == [(32 * 32, (255, 0, 0))]


def test_paste_undoes_crop(photos):
    photo, at = load_image(photos / "a.png"), Placement(90 + 30j, 120 + 40j)
    alpha = Image.new("L", (128, 128), 255)
    pasted = paste(Image.new("RGB", photo.size), crop(photo, at, 128), alpha, at)
    assert difference(pasted, photo)[80:140, 100:160].mean() < 2
    assert np.asarray(pasted)[200:].max() == 0


def test_the_subject_is_central_but_not_a_speck():
    central, nearer = Face((85, 80, 165, 175)), Face((0, 40, 100, 160))
    assert by_prominence([nearer, central], (250, 250))[0] == central
    assert by_prominence([Face((120, 120, 135, 135)), nearer], (250, 250))[0] == nearer


@pytest.mark.parametrize("corner", [300 + 200j, -150 - 100j, 900 + 800j, 5000 + 0j])
def test_a_quick_crop_is_nearly_the_crop(photos, corner):
    photo, at = load_image(photos / "a.png").resize((1400, 1400)), Placement(corner, 800 + 150j)
    assert difference(quick_crop(photo, at, 64), crop(photo, at, 64)).mean() < 2
