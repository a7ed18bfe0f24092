"""graft on real faces: the tone, grain and shape that make an output look natural."""

import io
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageFilter
from scipy.ndimage import gaussian_filter
from skimage.color import rgb2lab

from facemodels.imaging.alignment import FACE
from facemodels.imaging.faces import FaceInImage
from facemodels.imaging.images import load_image
from facemodels.mesh.points import BROWS, MOUTH, SURFACE
from facemodels.mesh.traits import expression
from facemodels.protocols import GazeEstimator
from methods.base import Photo
from methods.graft.openings import with_whole_teeth
from methods.graft.site import Site
from tests.methods.graft.comparing import pixels, with_change


@pytest.mark.parametrize("tint", [(1, 1, 1), (0.45, 0.33, 0.27), (0.7, 0.9, 1)])
def test_tone_and_light_stay(faces, graft, tint):
    side_light = np.linspace(0.6, 1, 256)[None, :, None]
    for photo in faces[:3]:
        lit = Image.fromarray((pixels(photo.image) * tint * side_light).astype(np.uint8))
        [output] = graft([Photo(lit, photo.faces)])
        eyes, _, corners = np.split(photo.faces[0].points, [2, 3])
        for x, y in (eyes + corners) / 2 + [[-8, 0], [8, 0]]:
            cheek = (x - 12, y - 12, x + 12, y + 12)
            old, new = (pixels(each, cheek).mean(axis=(0, 1)) for each in (lit, output.image))
            assert new == pytest.approx(old, rel=0.16)


@pytest.mark.parametrize("side", [256, 1024])
def test_grain_and_softness_are_matched_at_any_size(faces, graft, side):
    photo, scale = faces[0], side / 256
    soft = photo.image.resize((side, side)).filter(ImageFilter.GaussianBlur(1.5 * scale))
    noise = np.random.default_rng(0).normal(0, 8, (side, side, 1))
    grainy = Image.fromarray((pixels(soft) + noise).clip(0, 255).astype(np.uint8))

    def roughness(image):
        face = pixels(image.convert("L"), [each * scale for each in (95, 130, 160, 175)])
        return np.abs(np.diff(face, 2)).mean()

    for source in (soft, grainy):
        [output] = graft([Photo(source, [photo.faces[0].scaled(scale, scale)])])
        assert roughness(output.image) == pytest.approx(roughness(source), rel=0.35, abs=0.6)


def saved_as_jpeg(image, quality):
    image.save(file := io.BytesIO(), "JPEG", quality=quality)
    return Image.open(file).convert(image.mode)


@pytest.mark.parametrize("quality", [30, 60, 80])
def test_a_face_gets_jpeg_blocks_if_its_photo_has_them_and_only_then(faces, graft, quality):
    def changed_by_saving(image):
        nose = image.convert("L").crop((104, 112, 152, 168))
        return np.abs(pixels(saved_as_jpeg(nose, quality)) - pixels(nose)).mean()

    for photo in faces[:3]:
        sources = saved_as_jpeg(photo.image, quality), photo.image
        blocky, clean = graft([Photo(each, photo.faces) for each in sources])
        assert changed_by_saving(blocky.image) < 0.3 * changed_by_saving(clean.image)


def test_a_faded_photo_gets_fainter_features(faces, graft):
    def contrast(made):
        greys = (pixels(each.image.convert("L"), (80, 100, 176, 205)) for each in made)
        return np.mean([np.log(grey + 15).std() for grey in greys])

    mist = Image.new("RGB", (256, 256), (170, 160, 150))
    faded = [Photo(Image.blend(photo.image, mist, 0.6), photo.faces) for photo in faces]
    assert contrast(graft(faded)) < 1.5 * contrast(faded)


def test_the_skins_grain_is_matched_and_not_copied(faces, networks, cast):
    noise = gaussian_filter(np.random.default_rng(0).normal(0, 20, (256, 256, 1)), (1, 1, 0))
    cheeks = np.s_[135:165, np.r_[84:108, 148:172]]
    for photo in faces[1:4]:
        even = photo.image.filter(ImageFilter.GaussianBlur(2))
        uneven = Image.fromarray((pixels(even) + noise).clip(0, 255).astype(np.uint8))
        site = networks.site(even, photo.faces[0])
        rough = Site(uneven, site.reading, site.impression, networks.layout, networks.stand_ins)
        change = replace(cast(site), shape=0 * site.face.shape)
        added = (pixels(with_change(rough, change)) - pixels(with_change(site, change))).mean(2)
        assert added[cheeks].std() == pytest.approx(noise.std(), rel=0.5)
        assert abs(np.corrcoef(added[cheeks].ravel(), noise[cheeks].ravel())[0, 1]) < 0.3


def test_an_old_stand_in_has_fine_lines_and_a_young_one_has_none(faces, networks, cast):
    def lines(site, years):
        change = cast(site)
        aged = replace(change.stand_in, looks=replace(change.stand_in.looks, age_years=years))
        smooth = replace(aged, creases=0 * aged.creases)
        lined, plain = (with_change(site, replace(change, stand_in=e)) for e in (aged, smooth))
        return np.abs(pixels(lined) - pixels(plain)).max()

    for photo in faces[:3]:
        site = networks.site(photo.image, photo.faces[0])
        assert lines(site, 25) == 0
        assert lines(site, 75) > 5


def test_the_new_eyes_look_where_the_old_ones_did(data, graft, find, loader):
    images = map(load_image, sorted((data / "celeba-hq/images").iterdir())[:40:2])
    photos = [Photo(small := image.reduce(2), [find(small)]) for image in images]
    pairs = [pair for pair in zip(photos, graft(photos), strict=True) if not pair[1].warnings]
    judge = loader.get("embedded-judge", GazeEstimator)
    before, after = (
        judge.gaze_deg([FaceInImage(each.image, find(each.image)) for each in side])[:, 1]
        for side in zip(*pairs, strict=True)
    )
    assert np.corrcoef(before, after)[0, 1] > 0.85
    assert np.abs(after - before).mean() < 3


def test_noses_turn_neither_grey_nor_dark_against_the_cheeks(data, graft, find):
    """On average: each stand-in has a nose of its own, which differs by about 4 in Lab."""

    def nose_less_cheeks(image, face):
        lab = rgb2lab(np.asarray(FaceInImage(image, face).aligned(FACE, 100)))[44:56]
        return np.median(lab[:, 45:55], (0, 1)) - np.median(lab[:, np.r_[26:36, 64:74]], (0, 1))

    images = map(load_image, sorted((data / "celeba-hq/images").iterdir())[:60:2])
    photos = [Photo(small := image.reduce(2), [find(small)]) for image in images]
    shifts = [
        nose_less_cheeks(output.image, find(output.image))
        - nose_less_cheeks(photo.image, photo.faces[0])
        for photo, output in zip(photos, graft(photos), strict=True)
        if not output.warnings
    ]
    lightness, *colour = np.mean(shifts, axis=0)
    assert lightness > -2.5
    assert np.abs(colour).max() < 2


def test_new_proportions_seldom_fold_the_lips_or_the_nose(faces, networks, cast):
    layout = networks.layout
    triangles = layout.triangles[(layout.triangles < SURFACE).all(1)]
    triangles = triangles[np.abs(layout.mean[triangles, 0]).max(1) < 0.6]

    def areas(shape):
        corners = shape[triangles, :2]
        return np.linalg.det(corners[:, 1:] - corners[:, :1]) / 2

    folded = 0
    for seed, photo in enumerate(faces):
        site = networks.site(photo.image, photo.faces[0])
        old, new = (areas(site.face.shape + by) for by in (0, cast(site, seed, 1.5).shape))
        folded += ((old > 1e-3) & (new < 0)).sum()
    assert folded < 2 * len(faces)


def test_the_pictures_edge_is_not_drawn_out_into_streaks(faces, graft, networks):
    noise = np.random.default_rng(0).normal(0, 12, (256, 256, 1))
    for photo in faces:
        x, chin, _ = networks.read(photo.image, photo.faces[0]).points[152].astype(int)
        grainy = Image.fromarray((pixels(photo.image) + noise).clip(0, 255).astype(np.uint8))
        cut = Photo(grainy.crop((0, 0, 256, min(256, chin + 4))), photo.faces)
        for seed in range(2):
            [output] = graft([cut], seed)
            last_rows = pixels(output.image)[-4:, x - 15 : x + 15]
            assert np.abs(np.diff(last_rows, axis=0)).mean() > 2


@pytest.mark.parametrize("powers", [(1, 1, 0.5), (1, 1, 1.8), (1.5, 1, 1)])
def test_shade_and_highlights_get_the_photos_cast(faces, graft, networks, powers):
    def hue_slopes(image, face):
        seen = networks.site(image, face).face
        brightness, *hues = seen.colour[:, seen.skin[0] > 0.9].numpy()
        return np.polyfit(brightness, np.transpose(hues), 1)[0]

    errors = []
    for photo in faces:
        grey = pixels(photo.image.convert("L"))[..., None] / 255
        tinted = Image.fromarray((255 * grey**powers).astype(np.uint8))
        [output] = graft([Photo(tinted, photo.faces)])
        old, new = (hue_slopes(each, photo.faces[0]) for each in (tinted, output.image))
        errors.append(np.abs(new - old).max())
    assert np.mean(errors) < 0.1


def test_teeth_are_neither_enlarged_nor_squashed_nor_torn(faces, networks):
    shapes = [networks.site(photo.image, photo.faces[0]).face.shape for photo in faces]
    shape = max(shapes, key=lambda each: expression(each)[1])
    ring = list(MOUTH)
    change = [0.3, -0.3, 0] * (shape - shape[ring].mean(axis=0))
    change += np.random.default_rng(0).normal(0, 0.01, shape.shape)
    moved = shape + with_whole_teeth(change, shape)
    assert np.ptp(moved[ring, 0]) < 1.1 * np.ptp(shape[ring, 0])
    width, height = np.ptp(moved[ring, :2], axis=0) / np.ptp(shape[ring, :2], axis=0)
    assert height == pytest.approx(width, abs=0.1)
    assert np.corrcoef(moved[ring, 1], shape[ring, 1])[0, 1] > 0.99
    assert moved[list(BROWS[0])] == pytest.approx((shape + change)[list(BROWS[0])], abs=1e-3)
