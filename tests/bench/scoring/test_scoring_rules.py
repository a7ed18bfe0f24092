import shutil
from functools import partial

import pytest
from PIL import Image, ImageOps

import bench
from facemodels.detectors import DlibHog, Mtcnn
from facemodels.imaging.faces import Face
from facemodels.imaging.images import hash_pixels, load_image


def statuses(run):
    return {sample.file: sample.status for sample in run.samples}


def save(image, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path)


@pytest.mark.parametrize(
    "fault",
    [lambda: 1 / 0, lambda: None, *(partial(Image.new, mode, (9, 9)) for mode in ("F", "I", "La"))],
)
def test_a_failure_costs_one_image_and_never_looks_like_privacy(photos, fault):
    doomed = hash_pixels(load_image(photos / "b.png"))
    run = bench.run(lambda image: fault() if hash_pixels(image) == doomed else image, photos)
    assert statuses(run) == {"a.png": "scored", "b.png": "failed", "c.png": "scored"}
    assert (run.complete, run.metrics["sid"].value, run.metrics["sid"].n) == (False, 0, 2)
    assert "Error" in run.samples[1].reason
    assert not (run.folder / "images/b.png").exists()


def test_a_method_that_draws_on_its_input_is_compared_with_the_true_source(photos):
    def scribble(image):
        image.paste("black", (40, 40, 220, 240))
        return image

    run = bench.run(scribble, photos, cache=False)
    assert run.counts.unchanged == 0
    assert run.metrics["sid"].value > 0.5


def test_a_photo_without_a_face_is_listed_and_not_passed_through(cli, photos):
    Image.new("RGB", (200, 200), "green").save(photos / "lawn.png")
    done = cli("run", "--method", "blur", "--data", photos, "--out", "run")
    assert done.exit_code == 0
    assert "lawn.png: no_source_face" in done.stderr
    assert "over 3 of 4 images" in done.stdout
    assert not (photos.parent / "run/images/lawn.png").exists()


def test_with_no_face_at_all_there_is_no_score(cli, tmp_path):
    save(Image.new("RGB", (200, 200)), tmp_path / "blank/a.png")
    done = cli("run", "--method", "blur", "--data", "blank")
    assert done.exit_code == 1
    assert done.stdout.startswith("Privacy could not be measured: no image was scored.")
    assert ["blur", *["n/a"] * 7] in [line.split() for line in done.stdout.splitlines()]


def test_unreadable_and_missing_files_make_the_run_incomplete(photos, tmp_path):
    shutil.copytree(photos, "outputs")
    (photos / "d.jpg").write_bytes(b"")
    (tmp_path / "outputs/a.png").write_bytes(b"<html>")
    (tmp_path / "outputs/b.png").unlink()
    run = bench.score(photos, "outputs")
    assert list(statuses(run).values()) == ["unreadable", "missing", "scored", "unreadable"]
    assert (run.complete, run.counts.unchanged, run.metrics["sid"].n) == (False, 1, 1)


def test_hiding_from_the_detectors_earns_no_privacy(photos, monkeypatch):
    # Stands for an adversarial pattern: one marked pixel blinds both detectors.
    for detector in (DlibHog, Mtcnn):

        def blinded(self, image, detect=detector.detect):
            return [] if image.getpixel((0, 0)) == (1, 2, 3) else detect(self, image)

        monkeypatch.setattr(detector, "detect", blinded)

    def hide(image):
        image = image.resize((384, 384))
        image.putpixel((0, 0), (1, 2, 3))
        return image

    run = bench.run(hide, photos, cache=False)
    assert (run.counts.no_output_face, run.complete, run.metrics["detect"].value) == (3, True, 0)
    assert run.metrics["sid"].value < 0.01


def test_a_bystander_stands_in_neither_for_privacy_nor_for_detectability(photos, tmp_path):
    photo = Image.new("RGB", (900, 340), "grey")
    photo.paste(load_image(photos / "a.png"), (330, 40))
    photo.paste(load_image(photos / "b.png").resize((320, 320)), (0, 10))
    save(photo, tmp_path / "pair/a.png")

    def covering(box):
        return bench.run(
            lambda image: (image.paste("grey", box), image)[1], "pair", only=["sid", "detect"]
        ).metrics

    bystander, subject = covering((0, 0, 320, 340)), covering((330, 0, 600, 340))
    assert bystander["sid"].value < 0.01 < 0.5 < subject["sid"].value
    assert (bystander["detect"].value, subject["detect"].value) == (1, 0)


def test_a_moved_face_is_refused_and_then_found_with_new_layout(photos, tmp_path):
    for path in photos.iterdir():
        save(ImageOps.expand(load_image(path), (400, 0, 0, 0)), tmp_path / "moved" / path.name)
    refused = bench.score(photos, "moved")
    assert refused.counts.failed == 3
    assert "--new-layout" in refused.samples[0].reason
    followed = bench.score(photos, "moved", new_layout=True, only="sid")
    assert followed.counts.scored == 3
    assert followed.metrics["sid"].value < 0.05


def test_a_detectors_slip_on_a_filtered_picture_is_no_moved_face(photos, monkeypatch):
    detect, collar = Mtcnn.detect, Face((0, 150, 90, 250))

    def slipping(self, image):
        return [collar] if image.getcolors() else detect(self, image)

    monkeypatch.setattr(DlibHog, "detect", lambda self, image: [])
    monkeypatch.setattr(Mtcnn, "detect", slipping)
    run = bench.run(
        lambda image: image.quantize(32).convert("RGB"), photos, cache=False, only="sid"
    )
    assert run.counts.no_output_face == 3


def test_a_long_run_says_at_once_that_it_will_be_incomplete(cli, photos, monkeypatch):
    monkeypatch.setattr("bench.execution.batching.WORTH_A_WARNING", 1)
    shutil.copytree(photos, "outputs", ignore=shutil.ignore_patterns("a.png"))
    done = cli("score", photos, "outputs", "--batch-size", 1, "--out", "run")
    assert done.stderr.count("will be incomplete, for lack of a.png: no output has this name") == 1
    refused = cli("leaderboard", "--add", "run", "--new-board")
    assert "Mend 1 image, such as a.png (no output has this name)" in refused.stderr


def test_a_moved_face_is_noticed_though_one_detector_misses_it(photos, monkeypatch):
    monkeypatch.setattr(DlibHog, "detect", lambda self, image: [])

    def move(image):
        return ImageOps.expand(image, (250, 0, 0, 0))

    assert bench.run(move, photos, cache=False, only=["sid", "detect"]).counts.failed == 3
    assert (
        bench.run(move, photos, cache=False, new_layout=True, only=["sid", "detect"])
        .metrics["sid"]
        .value
        < 0.05
    )


def test_a_false_find_in_the_untouched_background_is_no_moved_face(data):
    # MTCNN takes the hair and wall beside this photo's blocks for a large face.
    run = bench.run("pixelate", [data / "celeba-hq/images/28167.jpg"])
    assert (run.counts.no_output_face, run.complete) == (1, True)


def test_an_output_on_its_side_is_not_taken_for_another_person(photos, tmp_path):
    save(load_image(photos / "a.png").crop((30, 0, 226, 256)), tmp_path / "tall/a.png")
    [sample] = bench.run(lambda image: image.rotate(90, expand=True), "tall").samples
    assert (sample.status, "EXIF orientation" in sample.reason) == ("failed", True)


def test_the_figures_do_not_depend_on_the_batch_size_or_the_cache(photos):
    runs = [
        bench.run("pixelate", photos, out="cached"),
        bench.run("pixelate", photos, out="again"),
        bench.run("pixelate", photos, out="singly", batch_size=1, cache=False),
        bench.score(photos, "cached"),
    ]
    first, *others = ({name: m.value for name, m in run.metrics.items()} for run in runs)
    for other in others:
        assert other == pytest.approx(first, abs=1e-3)
    assert len({run.protocol for run in runs}) == 1


def test_swapping_faces_lowers_agreement_but_shifts_no_distribution(
    originals, tmp_path, monkeypatch
):
    # Such outputs are otherwise refused as mixed up.
    monkeypatch.setattr("bench.execution.screening._without_misnamed", lambda outcome, _: outcome)
    paths = sorted(originals.iterdir())
    (tmp_path / "swapped").mkdir()
    for path, other in zip(paths, paths[1:] + paths[:1], strict=True):
        shutil.copyfile(other, tmp_path / "swapped" / path.name)
    swapped, masked = (
        bench.score(
            originals, "swapped", only=["agreement", "gender", "sid", "wasserstein"]
        ).metrics,
        bench.run("mask", originals, only=["agreement", "gender", "sid", "wasserstein"]).metrics,
    )
    for guess in ("gender", "emotion", "ethnicity", "age_group"):
        agreement = swapped[f"agreement.{guess}"]
        assert agreement.value == agreement.matches / agreement.n < 1
    assert swapped["agreement.gender"].value == swapped["gender"].value
    assert swapped["sid"].value > 0.7
    assert swapped["wasserstein.Smiling"].value < 0.001 < 0.1 < masked["wasserstein.Smiling"].value
    assert swapped["wasserstein.Smiling"].band == "negligible"


@pytest.mark.parametrize(
    ("chosen", "labels", "is_withheld"),
    [("a", None, True), ("abc", [1, 1, 2], True), ("aab", None, True), ("abc", None, False)],
    ids=["one photo", "two people", "a copy", "three people"],
)
def test_attribute_shifts_do_not_reveal_one_or_two_peoples_attributes(
    three_photos, chosen, labels, is_withheld
):
    photos = {f"{n}": three_photos / f"{name}.png" for n, name in enumerate(chosen)}
    measures = ["delta_mean", "delta_var", "jsd", "wasserstein"]
    run = bench.run("mask", photos, labels=labels, only=measures)
    shifts = [each for key, each in run.metrics.items() if key.partition(".")[0] in measures]
    assert len(shifts) == 160
    assert {each.value is None for each in shifts} == {is_withheld}
    assert {"reveal" in each.reason for each in shifts} == {is_withheld}
