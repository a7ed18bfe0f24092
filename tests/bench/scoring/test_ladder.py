"""The ladder of attacks and the ranking, on LFW people with two photos each."""

import csv
import shutil

import numpy as np
import pytest
from PIL import Image, ImageEnhance

import bench
from bench.attacks.registry import ATTACKS

PHOTOS = 24


def values(run, prefix):
    found = {key: m.value for key, m in run.metrics.items() if key.startswith(prefix)}
    return {key: value for key, value in found.items() if key != "risk.context"}  # needs DINOv2


def photos_of(folder):
    return sorted(folder.rglob("*.jpg"))


@pytest.fixture(scope="module")
def masked(people, tmp_path_factory):
    return bench.run("mask", people, limit=PHOTOS, attacks="all", out=tmp_path_factory.mktemp("m"))


@pytest.fixture(scope="module")
def shuffled(people, tmp_path_factory):
    out = tmp_path_factory.mktemp("shuffled")
    return bench.run("block-shuffle", people, limit=PHOTOS, attacks="reversal", out=out)


@pytest.mark.parametrize("control", ["none", "stretch", "negative"])
def test_a_change_that_a_person_sees_through_earns_no_privacy(people, control):
    run = bench.run(control, people, limit=PHOTOS, offline=True)
    assert run.complete
    assert run.metrics["privacy"].value < 0.2
    assert run.metrics["score"].value < 0.2
    assert list(run.ladder.attacks) == ["naive", "normalised", "parrot"]
    assert run.ladder.gallery == "other photos"


def test_a_mask_stays_at_chance_under_every_attack(masked):
    assert list(masked.ladder.attacks) == list(ATTACKS)
    assert max(values(masked, "risk.").values()) < masked.metrics["chance_risk"].value + 0.17
    privacy = masked.metrics["privacy"]
    assert privacy.low < 0.9 < privacy.value <= privacy.high
    assert masked.metrics[privacy.set_by].value is not None
    assert min(values(masked, "eer.").values()) > 0.3


def test_reversal_undoes_a_fixed_shuffle_and_keeps_the_faces_private(shuffled):
    assert shuffled.metrics["risk.normalised"].value < 0.4
    assert shuffled.metrics["privacy"].value < 0.2
    assert shuffled.metrics["privacy"].set_by.startswith("risk.reversal.")
    assert len(list(shuffled.folder.glob("records/**/reversed.png"))) == PHOTOS
    assert (shuffled.folder / "records").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("contrasts", [(0.12, 0.12), (0.05, 0.6)], ids=["fixed", "by photo"])
def test_less_contrast_does_not_hide_a_rearrangement(people, contrasts):
    random = np.random.default_rng(0)
    rows = random.permutation(250)

    def pale_and_shuffled(image):
        pale = ImageEnhance.Contrast(image).enhance(random.uniform(*contrasts))
        return Image.fromarray(np.asarray(pale)[rows])

    run = bench.run(pale_and_shuffled, people, limit=PHOTOS, attacks="reversal")
    assert run.metrics["privacy"].value < 0.2
    assert run.metrics["privacy"].set_by.startswith("risk.reversal.")


def test_shuffled_labels_give_chance_and_no_privacy_figure(people, tmp_path):
    files = [path.relative_to(people).as_posix() for path in photos_of(people)[:PHOTOS]]
    with (tmp_path / "labels.csv").open("w", newline="") as file:
        wrong = ((name, f"p{row % (PHOTOS // 2)}") for row, name in enumerate(files))
        csv.writer(file).writerows([("file", "identity"), *wrong])
    run = bench.run("none", people, limit=PHOTOS, labels=tmp_path / "labels.csv", attacks="all")
    assert max(values(run, "risk.").values()) < run.metrics["chance_risk"].value + 0.17
    assert run.metrics["privacy"].value is None
    assert "check the labels" in run.metrics["privacy"].reason


def test_without_identities_the_attacker_holds_the_originals(originals):
    run = bench.run("hue-shift", originals)
    assert run.ladder.gallery == "originals"
    assert run.metrics["risk.naive"].value == 1
    assert "--labels" in run.metrics["risk.parrot"].reason


def test_a_decoy_does_not_hide_the_face_beside_it(originals, root):
    with Image.open(next((root / "bench").rglob("synthetic-*"))) as file:
        decoy = file.convert("RGB").resize((256, 256))

    def with_a_decoy(image):
        both = decoy.copy()
        both.paste(image.crop((48, 48, 208, 240)).resize((70, 84)), (0, 0))
        return both

    for new_layout in (False, True):
        run = bench.run(with_a_decoy, originals, new_layout=new_layout)
        assert run.metrics["privacy"].value < 0.3


def test_attack_data_leaves_out_the_people_who_are_attacked(people, tmp_path):
    others = tmp_path / "others"
    others.mkdir()
    for number, path in enumerate([*photos_of(people)[:2], *photos_of(people)[12:22]]):
        shutil.copyfile(path, others / f"{number}.jpg")
    run = bench.run("negative", people, limit=12, attacks="reversal", attack_data=others)
    assert run.ladder.attack_data == 10
    assert run.metrics["risk.reversal"].value > 0.7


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
    run = bench.score(originals, originals, seen=[seen])
    assert run.metrics["risk.naive.embedded-recogniser-3"].seen
    assert run.metrics["privacy"].seen
    assert not run.metrics["risk.naive.embedded-recogniser"].seen


@pytest.mark.slow
@pytest.mark.parametrize("dataset", [("celeba-hq", None), ("lfw", 300)], ids=lambda each: each[0])
@pytest.mark.parametrize("control", ["stretch", "low-contrast", "noise", "hue-shift"])
def test_the_default_suite_sees_through_the_controls_on_the_boards_photos(data, dataset, control):
    run = bench.run(control, data / dataset[0], limit=dataset[1], offline=True)
    assert run.metrics["privacy"].value < 0.2


@pytest.mark.slow
def test_reversal_names_five_times_as_many_blurred_people_as_a_recogniser_alone(data):
    found = bench.run("blur", data / "lfw", limit=300, attacks="reversal").metrics
    assert found["risk.reversal"].value >= 5 * found["risk.naive"].value
    assert found["risk.reversal"].low > found["chance_risk"].value
