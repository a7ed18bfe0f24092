"""`bench.Scorer`, and the other ways to score from a program that holds tensors."""

import copy
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image, ImageFilter

import bench
from facemodels.imaging.images import load_image
from facemodels.loader import ModelLoader

PEOPLE = ["ada", "bo", "Ada", None, "cy", "bo"]


def as_tensor(images):
    return torch.from_numpy(np.array(images)).permute(0, 3, 1, 2) / 255


@pytest.fixture(scope="module")
def images(originals):
    sources = [load_image(path) for path in sorted(originals.iterdir())[:6]]
    return sources, [each.filter(ImageFilter.GaussianBlur(3)) for each in sources]


@pytest.fixture(scope="module")
def tensors(images):
    return tuple(map(as_tensor, images))


@pytest.fixture
def scorer():
    return bench.Scorer(only=["sid"])


def rows(scorer, sources, outputs):
    scorer.reset()
    scorer.update(sources, outputs)
    return scorer.compute().to_frame()["sid"].tolist()


def state():
    return (
        torch.get_rng_state().tolist(), np.random.get_state()[1].tolist(), random.getstate(),
        torch.get_num_threads(), torch.is_grad_enabled(), torch.is_inference_mode_enabled(),
        torch.is_autocast_enabled("cpu"), torch.get_default_dtype(),
    )  # fmt: skip


def test_every_metric_equals_that_of_score_whatever_the_loop_has_switched_on(tensors):
    sources, outputs = tensors
    run = bench.score(sources, outputs, labels=PEOPLE, progress=False)
    with torch.inference_mode(), torch.autocast("cpu", torch.bfloat16):
        before, scorer = state(), bench.Scorer()
        for part in (slice(4), slice(4, None)):
            scorer.update(sources[part], outputs[part], identities=PEOPLE[part])
        scores = scorer.compute()
        assert state() == before
    assert list(scores) == list(run.metrics)
    for key, metric in scores.items():
        assert metric.model_dump() == pytest.approx(run.metrics[key].model_dump(), abs=2e-3), key
    assert [each.person for each in scores.samples] == [0, 1, 0, None, 2, 1]
    assert scorer.compute() == scores


def test_it_loads_once_and_leaves_no_trace(tensors, monkeypatch, capfd):
    monkeypatch.setenv("BENCH_HOME", "home")
    before, scorer = state(), bench.Scorer(only="sid")
    monkeypatch.setattr(ModelLoader, "_load", lambda *_: pytest.fail("a model was loaded again"))
    first = rows(scorer, *(each[:2] for each in tensors))
    assert rows(scorer, *(each[:2] for each in tensors)) == first
    assert state() == before
    assert capfd.readouterr() == ("", "")
    assert not [*Path().iterdir()]


def test_the_first_use_in_a_program_draws_no_random_number(photos):
    program = """
import random, torch
states = lambda: (random.getstate(), torch.get_rng_state().tolist())
before = states()
import bench
bench.Scorer("sid").update("photos/a.png", "photos/b.png")
assert states() == before
bench.run(lambda image: image, "photos", only="sid", limit=1, cache=False)
assert states() == before
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_a_function_that_draws_random_numbers_gets_new_ones_in_each_run(photos):
    drawn = []

    def noisy(image):
        drawn.append((random.random(), torch.rand(1).item()))
        return image

    for _ in range(2):
        bench.run(noisy, photos, only="detect", limit=1)
    assert len({*drawn[0], *drawn[1]}) == 4


def test_a_copy_holds_the_same_pairs_and_goes_its_own_way(scorer, tensors):
    scorer.update(*(each[0] for each in tensors))
    other = copy.deepcopy(scorer)
    other.update(*(each[1] for each in tensors))
    assert [each.compute()["sid"].n for each in (scorer, other)] == [1, 2]


def test_each_form_of_the_same_pixels_gives_the_same_value(scorer, images, tensors):
    sources, outputs = (each[:1] for each in tensors)
    expected = rows(scorer, images[0][0], images[1][0])
    assert expected[0] > 0.01
    forms = {
        "NCHW": lambda x: x,
        "CHW": lambda x: x[0],
        "a list": lambda x: [x[0]],
        "a list of batches of one": lambda x: [x],
        "half": torch.Tensor.half,
        "double": torch.Tensor.double,
        "with gradients": lambda x: x.clone().requires_grad_() * 1,
        "uint8": lambda x: (x * 255).round().byte(),
        "NHWC": lambda x: x.permute(0, 2, 3, 1).numpy(),
        "HWC, half": lambda x: x[0].permute(1, 2, 0).half().numpy(),
        "NCHW array": torch.Tensor.numpy,
    }
    for name, form in forms.items():
        scorer.update(form(sources), form(outputs))
        assert scorer.compute().samples[-1].figures["sid"] == pytest.approx(expected[0]), name
    assert rows(scorer, sources.bfloat16(), outputs.bfloat16()) == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda x: x * 2 - 1, "range 0 to 1, and these run from -"),
        (lambda x: x * 255, "range 0 to 1"),
        (lambda x: x / 255, "all but black"),
        (lambda x: x.round().byte(), "all but black"),
        (lambda x: (x * 255).long(), "int64 has no known range"),
        (lambda x: torch.cat([x[:1], x[1:] * torch.nan]), "output at index 1 .* NaN"),
        (lambda x: x[:, :2], "shape"),
        (lambda x: x[:1], "2 sources and 1 outputs"),
        (lambda x: {"a": x}, "not dict"),
    ],
)
def test_a_wrong_batch_is_named_and_adds_nothing(tensors, spoil, message):
    scorer = bench.Scorer(only="detect", batch_size=1)
    with pytest.raises(bench.UsageError, match=message):
        scorer.update(tensors[0][:2], spoil(tensors[1][:2]))
    with pytest.raises(bench.UsageError, match="Call update"):
        scorer.compute()


def test_identities_must_be_one_for_each_pair(scorer, tensors):
    sources, outputs = (each[:2] for each in tensors)
    for wrong in (["a"], "ab", torch.eye(2)):
        with pytest.raises(bench.UsageError, match="identit"):
            scorer.update(sources, outputs, wrong)
    scorer.update(sources, outputs, torch.tensor([7, 7]))
    assert [each.person for each in scorer.compute().samples] == [0, 0]


def test_a_pair_that_is_in_no_metric_is_reported(scorer, images):
    (source, *_), (output, *_), wall = *images, Image.new("RGB", (64, 64), "grey")
    scorer.update(wall, wall)
    with pytest.warns(UserWarning, match="no detector found a face"):
        assert scorer.compute()["sid"].value is None
    scorer.update([source, source], [output, Image.new("RGB", source.size, "grey")])
    scores = scorer.compute()
    assert scores.to_frame()["status"].tolist() == ["no_source_face", "scored", "no_output_face"]
    assert (scores.complete, scores["sid"].n) == (True, 2)
    scorer.update(source, source.rotate(90))
    with pytest.warns(UserWarning, match="pair 3: the output lies on its side"):
        assert "INCOMPLETE" in repr(scorer.compute())


def test_labels_may_be_a_list_or_a_mapping(photos, images):
    def people(sources, labels):
        run = bench.score(sources, sources, labels=labels, only="detect")
        return [each.person for each in run.samples]

    assert people(photos, {"c.png": "x", "a": "x"}) == [0, None, 0]
    assert people(photos, np.array([5, 5, 6])) == [0, 0, 1]
    assert people(dict(zip("zyx", images[0], strict=False)), ['a, "b"', "c", "c"]) == [0, 0, 1]
    with pytest.raises(bench.UsageError, match="2 identities for 3 pictures"):
        people(photos, [1, 2])
    for old, new in (("a", "2"), ("b", "10")):
        (photos / f"{old}.png").rename(photos / f"{new}.png")
    with pytest.raises(bench.UsageError, match="Give a mapping"):
        people(photos, [1, 2, 3])


def test_a_run_is_short_in_print_and_a_table_in_a_notebook(tensors):
    sources, outputs = (each[:2] for each in tensors)

    def noisy(_source, _output):
        return torch.rand(1)

    before = state()
    run = bench.score(sources, outputs, name="<b>", metrics=noisy, only=["sid", "noisy"])
    assert state() == before
    assert f"sid={run.metrics['sid'].value:.3f}" in repr(run)
    assert "<td>noisy</td>" in run._repr_html_()
    assert "<b>" not in run._repr_html_()
    frame = run.to_frame()
    assert frame["file"].tolist() == ["0.png", "1.png"]
    assert frame["sid"].mean() == pytest.approx(run.metrics["sid"].value)


def test_a_full_run_prints_in_two_lines(runs):
    from bench.results.run_folder import load_run

    run = load_run(runs["blur"])
    assert len(repr(run)) == len(str(run)) < 200
    assert run.to_frame()["risk.naive"].mean() == pytest.approx(run.metrics["risk.naive"].value)
