"""graft on real faces: what goes, and what a result depends on."""

from pathlib import Path

import numpy as np
import torch
from PIL import Image

import bench
from facemodels.mesh.points import OUTLINE, eye_distance
from facemodels.mesh.reader import EmbeddedMesh
from methods.base import Photo
from methods.graft.networks import Networks
from tests.methods.graft.comparing import pixels


def test_it_hides_people_from_dlib_and_keeps_the_rest(data, dlib_weights):
    run = bench.run("graft", data / "celeba-hq", limit=16, attackers="dlib")
    value = {key: each.value for key, each in run.metrics.items()}
    assert run.complete
    assert value["reid.dlib"] < 0.1
    assert value["sid"] > 0.78
    assert value["detect"] > 0.95
    assert min(value["pose"], value["gaze"], value["gender"]) > 0.6
    assert set(run.method.seen) == {"embedded-mesh", "embedded-stand-ins", "embedded-reagent"}
    assert not any(each.seen for each in run.metrics.values())


def test_an_output_is_not_the_face_farthest_from_its_source(faces, graft, loader, find):
    """Not even for the network that guides it, or an attacker would look at the far end."""
    networks, made = Networks(loader), graft(faces)
    old, new = (
        np.array([networks.identity(each.image, find(each.image).points) for each in side])
        for side in (faces, made)
    )
    alike = new @ old.T
    assert alike.diagonal().mean() > alike.mean()
    assert (alike.argmin(axis=1) == np.arange(len(faces))).sum() <= 1


def test_the_callers_threads_and_gradient_mode_change_nothing_and_stay(faces, graft):
    usual, threads = graft(faces[:3]), torch.get_num_threads()
    try:
        torch.set_num_threads(3)
        with torch.no_grad():
            shared = graft(faces[:3])
        assert torch.get_num_threads() == 3
    finally:
        torch.set_num_threads(threads)
    for one, other in zip(usual, shared, strict=True):
        assert np.abs(pixels(one.image) - pixels(other.image)).mean() < 0.05


def test_only_the_head_changes_and_a_photo_does_not_depend_on_its_neighbours(faces, graft):
    wide = Image.new("RGB", (700, 256), "teal")
    wide.paste(faces[0].image)
    photo = Photo(wide, faces[0].faces)
    [alone], [_, beside] = graft([photo]), graft([faces[1], photo])
    assert alone.image == beside.image
    assert alone.image.crop((280, 0, 700, 256)) == wide.crop((280, 0, 700, 256))
    assert np.abs(pixels(alone.image) - pixels(wide))[80:200, 80:180].mean() > 8


def test_the_outline_and_the_proportions_change(faces, graft, loader):
    mesh, moves = loader.get("embedded-mesh", EmbeddedMesh), []
    for photo, output in zip(faces, graft(faces), strict=True):
        old, new = (mesh.read(each.image, photo.faces[0].points).points for each in (photo, output))
        moves.append(np.linalg.norm((new - old)[:, :2], axis=1) / eye_distance(old))
    assert np.mean(moves) > 0.025
    assert np.array(moves)[:, OUTLINE].mean() > 0.03


def test_a_board_says_what_flatters_it(photos, cli):
    bench.run("graft", photos, out="run")
    assert cli("leaderboard", "--add", "run", "--dir", "boards").exit_code == 0
    [page] = Path("boards").glob("*/README.md")
    assert "flatters its pose and gaze" in page.read_text()
