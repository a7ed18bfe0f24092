"""The built-in attacks under each threat, on LFW people with two photos each."""

import csv
import shutil
import zlib

import numpy as np
import pytest
from PIL import Image, ImageEnhance

import bench
from bench.attacks.registry import ATTACKS
from facemodels.imaging.images import load_image

PHOTOS, SMALL_PHOTOS = 24, 18
SMALL_PX = 128


def assert_at_chance(run):
    """The interval of `risk` holds for all attacks at once."""
    assert run.metrics["risk"].low <= run.metrics["chance_risk"].value <= run.metrics["risk"].high


def photos_of(folder):
    return sorted(folder.rglob("*.jpg"))


@pytest.fixture(scope="module")
def masked(people, tmp_path_factory):
    return bench.run("mask", people, limit=PHOTOS, out=tmp_path_factory.mktemp("m"))


@pytest.fixture(scope="module")
def small_people(people, tmp_path_factory):
    """Finding where each pixel went takes the square of their number."""
    folder = tmp_path_factory.mktemp("small") / "lfw"
    for path in photos_of(people)[:SMALL_PHOTOS]:
        (small := folder / path.relative_to(people)).parent.mkdir(parents=True, exist_ok=True)
        Image.open(path).resize((SMALL_PX, SMALL_PX)).save(small, quality=95)
    return folder


@pytest.fixture(scope="module")
def shuffled(small_people, tmp_path_factory):
    out = tmp_path_factory.mktemp("shuffled")
    return bench.run("block-shuffle", small_people, out=out, only="privacy")


@pytest.mark.parametrize("control", ["none", "stretch", "negative"])
def test_a_change_that_a_person_sees_through_earns_no_privacy(people, control):
    run = bench.run(control, people, limit=10, offline=True)
    assert run.complete
    assert run.metrics["privacy"].value < 0.1
    assert run.metrics["score"].value < 0.1
    assert run.ladder.gallery == "other photos"


def test_a_mask_stays_at_chance_under_every_attack_and_is_traced_to_its_photo(masked):
    assert list(masked.ladder.attacks) == list(ATTACKS)
    assert_at_chance(masked)
    assert masked.metrics["risk"].value < 1.5 / 12
    privacy = masked.metrics["privacy"]
    assert privacy.low < 0.9 < privacy.value <= privacy.high
    assert masked.metrics["leak_bits"].low == 0
    assert masked.metrics["eer.informed"].value == pytest.approx(0.5, abs=0.05)
    assert masked.metrics["risk.source"].value == 1
    assert masked.metrics["risk.attributes"].value > 2 / 12


def test_a_bystander_who_shows_only_beside_the_mask_is_not_taken_for_the_person(data):
    names = ("Jason_Kidd", "Owen_Wilson", "Gregory_Hines", "James_Gandolfini", "Kelly_Clarkson")
    photos = [path for name in names for path in sorted((data / "lfw-1000/lfw" / name).iterdir())]
    run = bench.run("mask", photos, labels=[name for name in names for _ in "ab"], only="privacy")
    assert run.metrics["risk"].value == pytest.approx(1 / 5)
    assert run.verdict.startswith("No attack on the face is shown to beat chance")


@pytest.mark.slow
def test_a_strangers_face_stays_at_chance(people):
    assert_at_chance(bench.run("stranger", people, limit=PHOTOS, only="privacy"))


def test_what_an_attack_sees_of_an_upright_face_does_not_depend_on_the_source(data):
    portraits = photos_of(data / "celeba-hq/images")[:12]  # without bystanders, who may be decoys
    faces, seen = [load_image(path).resize((160, 160)) for path in portraits], []

    def spy(_examples, probes, gallery):
        seen[-1] |= {each.embeddings["embedded-recogniser"].tobytes() for each in probes}
        return np.zeros((len(probes), len(gallery)))

    for sources in (faces[:6], faces[5::-1]):
        seen.append(set())
        bench.score(sources, faces[6:], new_layout=True, attacks=[spy], only="risk.spy")
    assert len(seen[0]) == 6
    assert seen[0] == seen[1]


@pytest.mark.parametrize("seeded", [True, False])
def test_a_new_picture_is_traced_only_if_it_can_be_replayed(originals, seeded):
    fresh = np.random.default_rng(0)

    def mosaic(image):
        random = np.random.default_rng(zlib.crc32(image.tobytes())) if seeded else fresh
        return Image.fromarray(random.integers(256, size=(8, 8, 3), dtype="u1")).resize((64, 64))

    run = bench.run(mosaic, originals, new_layout=True, only="risk.source")
    traced = run.metrics["risk.source"]
    assert traced.value == 1 if seeded else traced.low <= 1 / 8


def test_reversal_undoes_a_fixed_shuffle_and_keeps_the_faces_private(shuffled):
    assert shuffled.metrics["risk.normalised"].value < 0.5
    assert shuffled.metrics["risk.reversal"].value > 0.8
    assert shuffled.metrics["privacy"].value < 0.1
    assert len(list(shuffled.folder.glob("records/**/reversed.png"))) == SMALL_PHOTOS
    assert (shuffled.folder / "records").stat().st_mode & 0o077 == 0


def test_less_contrast_does_not_hide_a_rearrangement(small_people):
    random = np.random.default_rng(0)
    rows = random.permutation(SMALL_PX)

    def pale_and_shuffled(image):
        pale = ImageEnhance.Contrast(image).enhance(random.uniform(0.05, 0.6))
        return Image.fromarray(np.asarray(pale)[rows])

    run = bench.run(pale_and_shuffled, small_people, only="privacy")
    assert run.metrics["privacy"].value < 0.2
    assert run.metrics["risk.reversal"].value > 0.75


def test_shuffled_labels_give_chance_and_no_privacy_figure(people, tmp_path):
    files = [path.relative_to(people).as_posix() for path in photos_of(people)[:PHOTOS]]
    with (tmp_path / "labels.csv").open("w", newline="") as file:
        wrong = zip(files, np.random.default_rng(0).permutation(PHOTOS) // 2 + 1, strict=True)
        csv.writer(file).writerows([("file", "identity"), *wrong])
    run = bench.run(
        "blur", people, limit=PHOTOS, labels=tmp_path / "labels.csv", attacks="all", only="privacy"
    )
    assert_at_chance(run)
    assert run.metrics["privacy"].value is None
    assert "check the labels" in run.metrics["privacy"].reason


def test_without_identities_the_attacker_holds_the_originals(originals):
    run = bench.run("hue-shift", originals, only=["privacy", "risk.context"])
    assert run.ladder.gallery == "originals"
    assert run.metrics["risk.naive"].value == 1
    assert (run.ladder.stand_ins, run.ladder.lineup) == (8, 8)
    for key in ("risk.parrot", "risk.trained", "risk.context"):
        assert "--labels" in run.metrics[key].reason


def test_a_decoy_does_not_hide_the_face_beside_it(originals, root):
    with Image.open(next((root / "bench").rglob("synthetic-*"))) as file:
        decoy = file.convert("RGB").resize((256, 256))

    def with_a_decoy(image):
        both = decoy.copy()
        both.paste(image.crop((48, 48, 208, 240)).resize((70, 84)), (0, 0))
        return both

    for new_layout in (False, True):
        run = bench.run(with_a_decoy, originals, limit=6, new_layout=new_layout, only="privacy")
        assert run.metrics["privacy"].value < 0.3


def test_attack_data_leaves_out_the_people_who_are_attacked(people, tmp_path):
    others = tmp_path / "others"
    others.mkdir()
    for number, path in enumerate([*photos_of(people)[:2], *photos_of(people)[12:22]]):
        shutil.copyfile(path, others / f"{number}.jpg")
    run = bench.run("negative", people, limit=12, attack_data=others, only="privacy")
    assert run.ladder.attack_data == 10
    assert run.metrics["risk.reversal"].value > 0.7


def test_the_attacks_learn_from_attack_data_as_well_as_from_the_folds(people, masked, tmp_path):
    for folder in sorted(people.iterdir())[12:15]:
        shutil.copytree(folder, tmp_path / "others" / folder.name)
    run = bench.run("mask", people, limit=PHOTOS, attack_data=tmp_path / "others", only="privacy")
    assert (masked.ladder.learnt_from, run.ladder.learnt_from) == (10, 13)
    assert run.ladder.learning_curve == {13: pytest.approx(1 / 12, abs=0.05)}


def test_attack_data_of_the_attacked_people_alone_is_refused(cli, people):
    done = cli(
        "run", "--method", "none", "--data", people, "--attack", "all", "--attack-data", people
    )
    assert done.exit_code == 2
    assert "people who are not attacked" in done.stderr


def test_an_unknown_attack_is_refused_with_the_nearest_name(cli):
    done = cli("run", "--method", "none", "--attack", "reverse")
    assert done.exit_code == 2
    assert "reversal" in done.stderr


@pytest.mark.parametrize("seen", ["dlib", "deepface-dlib"])
def test_seeing_a_teacher_is_seeing_its_student(originals, seen):
    run = bench.score(originals, originals, seen=[seen], only="privacy")
    assert run.metrics["risk.naive.embedded-recogniser-3"].seen
    assert run.metrics["privacy"].seen
    assert not run.metrics["risk.naive.embedded-recogniser"].seen


@pytest.mark.slow
@pytest.mark.parametrize("control", ["low-contrast", "noise", "hue-shift"])
def test_the_default_suite_sees_through_the_controls(data, control):
    run = bench.run(control, data / "lfw-1000", limit=20, offline=True, only="privacy")
    assert run.metrics["privacy"].value < 0.1


@pytest.mark.slow
def test_blur_is_far_from_private_and_the_attacker_gains_from_more_people(data):
    run = bench.run("blur", data / "lfw-1000", limit=500, only="privacy")
    assert run.metrics["risk"].low > 0.3
    assert run.metrics["risk.informed"].value >= 3 * run.metrics["risk.naive"].value
    curve = list(run.ladder.learning_curve.values())
    assert curve[0] < curve[-1]
