"""What graft leaves in front of a face, and the faces that it masks instead."""

from contextlib import suppress
from dataclasses import replace

import pytest
from PIL import Image, ImageDraw

from facemodels.imaging.faces import Face
from facemodels.imaging.images import load_image
from methods.base import Photo, Unfit
from methods.graft.networks import Networks
from tests.methods.graft.comparing import pixels


def test_a_microphone_stays_in_front(faces, graft):
    for photo in faces[:4]:
        x, y = photo.faces[0].points[4] + [4, 8]
        image = photo.image.copy()
        ImageDraw.Draw(image).line((x, y, x + 30, 256), (20, 40, 160), 22)
        ImageDraw.Draw(image).ellipse((x - 16, y - 16, x + 16, y + 16), (20, 40, 160))
        [output] = graft([Photo(image, photo.faces)])
        assert not output.warnings
        assert output.image.getpixel((x, y)) == pytest.approx((20, 40, 160), abs=20)


def test_sunglasses_on_the_forehead_stay(data, graft, find):
    image = load_image(data / "celeba-hq/images/5781.jpg")
    [output] = graft([Photo(image, [find(image)])])
    lenses = 120, 90, 380, 175
    before, after = ((pixels(each, lenses).max(2) < 60).sum() for each in (image, output.image))
    assert after > 0.85 * before


def test_a_face_that_it_cannot_do_is_masked_and_counted(faces, graft, originals, find):
    photo = faces[0]
    hidden = photo.image.copy()
    ImageDraw.Draw(hidden).rectangle((0, 128, 256, 256), (60, 120, 200))
    turned = load_image(sorted(originals.iterdir())[4])
    unfit = [
        Photo(photo.image.resize((28, 28)), [photo.faces[0].scaled(28 / 256, 28 / 256)]),
        Photo(hidden, photo.faces),
        Photo(turned, [find(turned)]),
        Photo(Image.new("RGB", (256, 256), "tan"), photo.faces),
    ]
    for source, output in zip(unfit, graft(unfit), strict=True):
        [warning] = output.warnings
        assert warning.startswith("a face is masked: ")
        assert pixels(output.image, source.faces[0].region(0, source.image.size)).max() == 0


def test_close_set_eyes_make_a_profile_of_a_half_turned_face_only(data, faces, find, loader):
    networks = Networks(loader)

    def with_close_eyes(face):
        eyes = (face.points[:2] + face.points[:2].mean(axis=0)) / 2
        return replace(face, landmarks=tuple(map(tuple, [*eyes, *face.points[2:]])))

    def half_turned():
        for path in sorted((data / "celeba-hq/images").iterdir()):
            face = find(image := load_image(path))
            with suppress(Unfit):
                if abs(networks.site(image, face).face.pitch_and_yaw[1]) > 0.55:
                    return image, face

    frontal = faces[0].faces[0]
    networks.read(faces[0].image, with_close_eyes(frontal), frontal.points)
    image, face = half_turned()
    with pytest.raises(Unfit, match="turned too far"):
        networks.read(image, with_close_eyes(face), face.points)


def test_a_neighbours_mask_leaves_the_stand_in_in_sight_and_hides_all_else(faces, graft):
    photo = faces[0]
    wide = Image.new("RGB", (256, 600), "tan")
    wide.paste(photo.image)
    shirt = Face((20, 150, 236, 560), ((80, 330), (180, 330), (130, 400), (90, 470), (170, 470)))
    [alone], [both] = (graft([Photo(wide, photo.faces + more)]) for more in ([], [shirt]))
    assert len(both.warnings) == 1
    nose_and_mouth = (*photo.faces[0].points[3] + [26, -30], *photo.faces[0].points[4] + [-16, 6])
    assert both.image.crop(nose_and_mouth) == alone.image.crop(nose_and_mouth)
    for beside_and_below in ((0, 60, 30, 600), (0, 256, 256, 600)):
        assert pixels(both.image, beside_and_below).max() == 0
