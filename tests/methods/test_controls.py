import numpy as np
import pytest
from PIL import ImageOps

from bench.results.run_folder import load_result
from facemodels.imaging.faces import Face, FaceInImage, in_same_place
from facemodels.imaging.images import load_image
from facemodels.protocols import Attacker, Detector
from methods.base import Context, Photo
from methods.registry import METHODS

RECOGNISERS = ["embedded-recogniser", "embedded-recogniser-2", "embedded-recogniser-3"]


@pytest.fixture
def find(loader):
    return loader.get("mtcnn", Detector).detect


@pytest.fixture
def portraits(people, find):
    images = [load_image(min(person.iterdir())) for person in sorted(people.iterdir())[:4]]
    return [Photo(each, [in_same_place(Face.central(each.size), find(each))]) for each in images]


def outputs_of(name, photos, loader, **given):
    entry = METHODS[name]
    method = entry.build(entry.validate(given), Context(loader, {}, 0, 8))
    return method.deidentify(photos, lambda _share: None)


def change(source, output):
    return np.abs(np.asarray(output, int) - np.asarray(source)).max(axis=2)


def test_a_cloak_of_eight_levels_fools_each_embedded_recogniser(portraits, loader, find):
    outputs = outputs_of("cloak", portraits, loader)
    before, after = [], []
    for photo, output in zip(portraits, outputs, strict=True):
        assert change(photo.image, output).max() == 8
        before.append(FaceInImage(photo.image, photo.faces[0]))
        after.append(FaceInImage(output, in_same_place(photo.faces[0], find(output))))
    for name in RECOGNISERS:
        model = loader.get(name, Attacker)
        distances = 1 - (model.embed(before) * model.embed(after)).sum(1)
        assert np.median(distances) > model.operating_point().threshold, name


def test_a_cloak_declares_what_it_has_seen_and_keeps_to_its_levels(cli, photos, tmp_path):
    given = "-p", "levels=3", "-p", "steps=2", "--limit", 1
    assert cli("run", "--method", "cloak", *given, "--data", photos, "--out", "run").exit_code == 0
    assert load_result(tmp_path / "run").method.seen == RECOGNISERS
    changed = change(load_image(photos / "a.png"), load_image(tmp_path / "run/images/a.png"))
    assert (changed.max(), changed[:20].max()) == (3, 0)


@pytest.mark.parametrize("name", ["cloak", "stranger"])
def test_an_output_does_not_depend_on_its_batch(portraits, loader, name):
    together = outputs_of(name, portraits[:2], loader, steps=2)
    assert outputs_of(name, portraits[1:2], loader, steps=2) == together[1:]


def test_strangers_are_found_where_the_faces_were_and_differ(portraits, loader, find):
    outputs = outputs_of("stranger", portraits, loader)
    faces = [in_same_place(p.faces[0], find(o)) for p, o in zip(portraits, outputs, strict=True)]
    assert all(faces)
    model = loader.get(RECOGNISERS[0], Attacker)
    embeddings = model.embed([*map(FaceInImage, outputs, faces)])
    distances = (1 - embeddings @ embeddings.T)[np.triu_indices(len(faces), 1)]
    assert np.median(distances) > model.operating_point().threshold


@pytest.mark.parametrize("box", [(80, 60, 170, 190), (-30, -10, 90, 60), (240, 240, 243, 244)])
def test_a_stranger_covers_the_whole_box_and_follows_from_the_seed_alone(
    portraits, loader, monkeypatch, box
):
    monkeypatch.setattr(Photo, "seeds", lambda _photo, _seed: [7])
    one, other = portraits[0].image, ImageOps.invert(portraits[1].image)
    photos = [Photo(one, [Face(box, portraits[0].faces[0].landmarks)]), Photo(other, [Face(box)])]
    region = Face(box).region(0.1, one.size)
    first, second = outputs_of("stranger", photos, loader, steps=1)
    assert first.crop(region) == second.crop(region)
