"""graft on real faces: what goes, what stays, what is masked, and what a key does."""

import hashlib
import json
import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw, ImageFilter
from scipy.ndimage import gaussian_filter

import bench
from facemodels.imaging.faces import Face, FaceInImage, by_prominence
from facemodels.imaging.images import load_image
from facemodels.mesh.points import SURFACE
from facemodels.protocols import Detector, Recogniser
from facemodels.video.reading import Clip
from methods.base import Context, Photo
from methods.graft.casting import Casting
from methods.graft.method import Graft
from methods.graft.networks import Networks
from methods.graft.parameters import GraftParameters
from tests.clips import save_clip

KEY = "correct horse battery staple"


@pytest.fixture(scope="module")
def find(loader):
    detector = loader.get("mtcnn", Detector)
    return lambda image: by_prominence(detector.detect(image), image.size)[0]


@pytest.fixture(scope="module")
def faces(originals, find):
    images = [load_image(path) for path in sorted(originals.iterdir())]
    del images[4]  # a profile
    return [Photo(image, [find(image)]) for image in images]


@pytest.fixture(scope="module")
def graft(loader):
    def apply(photos, seed=0, **parameters):
        method = Graft(GraftParameters(**parameters), Context(loader, {}, seed, 8))
        return method.deidentify(photos, lambda _share: None)

    return apply


@pytest.fixture(scope="module")
def embed(loader, find):
    recogniser = loader.get("embedded-recogniser-3", Recogniser)
    return lambda made: recogniser.embed([FaceInImage(x.image, find(x.image)) for x in made])


def likeness(first, second):
    return (first * second).sum(axis=1).mean()


def pixels(image, box=None):
    return np.asarray(image.crop(box) if box else image, float)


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
    from facemodels.mesh.points import OUTLINE, eye_distance
    from facemodels.mesh.reader import EmbeddedMesh

    mesh, moves = loader.get("embedded-mesh", EmbeddedMesh), []
    for photo, output in zip(faces, graft(faces), strict=True):
        old, new = (mesh.read(each.image, photo.faces[0].points).points for each in (photo, output))
        moves.append(np.linalg.norm((new - old)[:, :2], axis=1) / eye_distance(old))
    assert np.mean(moves) > 0.025
    assert np.array(moves)[:, OUTLINE].mean() > 0.03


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


def test_blotches_are_matched_and_not_copied(faces, loader):
    networks, rng = Networks(loader), np.random.default_rng(0)
    noise = gaussian_filter(rng.normal(0, 25, (256, 256, 3)), (2, 2, 0))

    def added_blotches(image, face):
        site = networks.site(image, face)
        change = Casting(networks, None, 1).change(site, rng)
        made = [image.copy(), image.copy()]
        for each, mottle in zip(made, (change.mottle, None), strict=True):
            site.grafted(replace(change, mottle=mottle)).paste_on(each)
        return (pixels(made[0]) - pixels(made[1]))[120:190, 90:166].ravel()

    for photo in faces[:3]:
        even = photo.image.convert("L").convert("RGB").filter(ImageFilter.GaussianBlur(2))
        uneven = Image.fromarray((pixels(even) + noise).clip(0, 255).astype(np.uint8))
        few, many = (added_blotches(each, photo.faces[0]) for each in (even, uneven))
        assert many.std() > max(1, few.std())
        assert abs(np.corrcoef(many, noise[120:190, 90:166].ravel())[0, 1]) < 0.25


def test_new_proportions_seldom_fold_the_lips_or_the_nose(faces, loader):
    networks, rng = Networks(loader), np.random.default_rng(0)
    layout, casting = networks.layout, Casting(networks, None, strength=1.5)
    triangles = layout.triangles[(layout.triangles < SURFACE).all(1)]
    triangles = triangles[np.abs(layout.mean[triangles, 0]).max(1) < 0.6]

    def areas(shape):
        corners = shape[triangles, :2]
        return np.linalg.det(corners[:, 1:] - corners[:, :1]) / 2

    folded = 0
    for site in (networks.site(photo.image, photo.faces[0]) for photo in faces):
        old, new = (areas(site.face.shape + by) for by in (0, casting.change(site, rng).shape))
        folded += ((old > 1e-3) & (new < 0)).sum()
    assert folded < 2 * len(faces)


def test_a_microphone_stays_in_front(faces, graft):
    for photo in faces[:4]:
        x, y = photo.faces[0].points[4] + [4, 8]
        image = photo.image.copy()
        ImageDraw.Draw(image).line((x, y, x + 30, 256), (20, 40, 160), 22)
        ImageDraw.Draw(image).ellipse((x - 16, y - 16, x + 16, y + 16), (20, 40, 160))
        [output] = graft([Photo(image, photo.faces)])
        assert not output.warnings
        assert output.image.getpixel((x, y)) == pytest.approx((20, 40, 160), abs=20)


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


def test_the_pictures_edge_is_not_drawn_out_into_streaks(faces, graft, loader):
    networks, noise = Networks(loader), np.random.default_rng(0).normal(0, 12, (256, 256, 1))
    for photo in faces:
        x, chin, _ = networks.read(photo.image, photo.faces[0]).points[152].astype(int)
        grainy = Image.fromarray((pixels(photo.image) + noise).clip(0, 255).astype(np.uint8))
        cut = Photo(grainy.crop((0, 0, 256, min(256, chin + 4))), photo.faces)
        for seed in range(2):
            [output] = graft([cut], seed)
            last_rows = pixels(output.image)[-4:, x - 15 : x + 15]
            assert np.abs(np.diff(last_rows, axis=0)).mean() > 2


def test_more_strength_leaves_less_of_the_person(faces, graft, embed):
    left = [likeness(embed(faces), embed(graft(faces, strength=each))) for each in (0.3, 0.65, 1)]
    assert left[0] > left[1] + 0.1 > left[2] + 0.2


def test_a_key_gives_each_person_one_face_and_no_key_links_nothing(people, graft, embed, find):
    paths = sorted(people.glob("*/*"))[:24]
    photos = [Photo(image := load_image(p), [find(image)], p.parent.name) for p in paths]
    first, second = photos[::2], photos[1::2]

    def linked(key, other_key):
        # Another seed too, which a pseudonym must not depend on.
        pairs = zip(graft(first, key=key), graft(second, seed=1, key=other_key), strict=True)
        return likeness(
            *map(embed, zip(*(p for p in pairs if not p[0].warnings + p[1].warnings), strict=True))
        )

    same = linked(KEY, KEY)
    assert same > linked(KEY, "another") + 0.15
    assert same > linked(None, None) + 0.15


def test_the_key_is_never_stored_yet_a_run_is_not_resumed_with_another(photos, cli):
    Path("labels.csv").write_text("file,identity\na.png,1\nb.png,1\nc.png,2\n")
    run = ["run", "--method", "graft", "--data", photos, "--labels", "labels.csv", "--out", "run"]
    said = [
        cli(*run, "-p", f"key={KEY}", "--json"),
        cli(
            "apply", photos / "a.png", "out.png", "--method", "graft", "-p", f"key={KEY}", "--json"
        ),
        cli("sweep", "--method", "graft", "--grid", "strength=1", "-p", f"key={KEY}", "--limit", 1),
    ]
    assert [each.exit_code for each in said] == [0, 0, 0]
    assert json.loads(said[0].stdout)["method"]["parameters"]["key"] == "*" * 10
    files = [*Path().rglob("*"), *Path(os.environ["BENCH_HOME"]).rglob("*")]
    written = [path.read_bytes() for path in files if path.is_file()]
    written += [*(each.output.encode() for each in said), *map(os.fsencode, files)]
    for secret in (KEY, hashlib.sha256(KEY.encode()).hexdigest()[:16]):
        assert not any(secret.encode() in each for each in written)
    assert cli(*run, "-p", "key=another").exit_code == 2
    Path("labels.csv").write_text("file,identity\na.png,7\nb.png,7\nc.png,8\n")
    assert cli(*run, "-p", f"key={KEY}").exit_code == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "-p", "key="], "give the key itself"),
        (["run", "-p", "key=**********"], "give the key itself"),
        (["run", "-p", "strength=0"], "greater than 0"),
        (["run", "-p", "donors=nowhere"], "not a folder"),
        (["run", "-p", "donors=."], "has 0 images"),
        (["sweep", "--grid", "key=a,b"], "can't hold or vary the secret key"),
    ],
)
def test_wrong_parameters_are_named(cli, arguments, message):
    done = cli(*arguments, "--method", "graft")
    assert (done.exit_code, message in done.stderr) == (2, True)


def test_donors_lend_their_faces_and_a_bad_one_is_named(faces, graft, embed, cli):
    for name, photo in zip("ab", faces[2:4], strict=True):
        Path(name).mkdir()
        photo.image.save(f"{name}/donor.png")
    a, b = embed(faces[2:4])
    from_a, from_b = (embed(graft(faces[:2] + faces[4:], donors=name)) for name in "ab")
    assert likeness(from_a, a) > likeness(from_b, a) + 0.05
    assert likeness(from_b, b) > likeness(from_a, b) + 0.05
    Image.new("RGB", (99, 99)).save("a/blank.png")
    Path("a/cut.jpg").write_bytes(b"\xff\xd8")
    done = cli("run", "--method", "graft", "-p", "donors=a")
    assert (done.exit_code, "blank.png" in done.stderr, "cut.jpg" in done.stderr) == (2, True, True)


def test_apply_grafts_each_face_where_it_lies_and_masks_a_tiny_one(faces, yunet_weights, embed):
    crowd = Image.new("RGB", (600, 256), "grey")
    crowd.paste(faces[0].image)
    crowd.paste(faces[1].image.rotate(90), (256, 0))
    crowd.paste(faces[2].image.resize((28, 28)), (540, 100))
    crowd.save("crowd.png")
    [report] = bench.apply("crowd.png", "out.png", "graft").files
    assert report.masked == {"too small for graft": 1}
    out = load_image(Path("out.png"))
    new = [out.crop((0, 0, 256, 256)), out.crop((256, 0, 512, 256)).rotate(-90)]
    assert likeness(embed([Photo(each, []) for each in new]), embed(faces[:2])) < 0.45


@pytest.mark.parametrize("step", ["casting.Casting.change", "site.Site.grafted"])
def test_apply_masks_a_face_on_which_graft_breaks(faces, yunet_weights, monkeypatch, step):
    monkeypatch.setattr(f"methods.graft.{step}", lambda *_, **__: np.linalg.inv([[0]]))
    faces[0].image.save("face.png")
    [report] = bench.apply("face.png", "out.png", "graft").files
    assert report.masked == {"LinAlgError: Singular matrix": 1}
    assert load_image(Path("out.png")).getpixel((128, 128)) == (0, 0, 0)


def test_a_track_holds_one_face_also_across_a_jump(data, yunet_weights, embed):
    clip = Clip(data / "clips/sign-eat.mkv")
    frames = [each.image.crop((160, 0, 480, 320)) for each in clip.frames()][:40:5]
    # The tracker takes such a sudden change for a cut.
    save_clip("a.mp4", frames[:4] + [each.point(lambda v: 0.8 * v) for each in frames[4:]])
    [report] = bench.apply("a.mp4", "one.mp4", "graft", parameters={"key": KEY}).files
    bench.apply("a.mp4", "two.mp4", "graft", parameters={"key": "another"})
    old, one, two = (embed(Clip(Path(f"{name}.mp4")).frames()) for name in ("a", "one", "two"))
    assert (len(report.faces), report.masked) == (2, {})
    assert (one @ one.T).min() > 0.75
    assert (one @ old.T).mean() < 0.45
    assert (one @ two.T).mean() < (one @ one.T).mean() - 0.2


def test_a_false_finds_mask_does_not_hide_a_signers_stand_in(data, yunet_weights):
    frames = [each.image for each in Clip(data / "clips/sign-brother.mkv").frames()]
    save_clip("a.mp4", frames[::4])
    [report] = bench.apply("a.mp4", "new.mp4", "graft").files
    assert report.masked
    nose, neck = (297, 108, 305, 116), (288, 165, 308, 175)
    boxed = [f.image for f in Clip(Path("new.mp4")).frames() if pixels(f.image, neck).max() < 20]
    assert boxed
    assert min(pixels(frame, nose).mean() for frame in boxed) > 60


def test_another_person_after_a_cut_gets_a_face_of_their_own(faces, yunet_weights, embed):
    save_clip("a.mp4", [faces[2].image] * 3 + [faces[3].image] * 3)
    bench.apply("a.mp4", "new.mp4", "graft")
    first, *_, last = embed(Clip(Path("new.mp4")).frames())
    assert first @ last < 0.5  # one stand-in on both heads gives 0.7


def test_a_board_says_what_flatters_it(photos, cli):
    bench.run("graft", photos, out="run")
    assert cli("leaderboard", "--add", "run", "--dir", "boards").exit_code == 0
    [page] = Path("boards").glob("*/README.md")
    assert "flatters its pose and gaze" in page.read_text()
