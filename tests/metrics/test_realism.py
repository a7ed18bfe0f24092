import numpy as np
import pytest

from metrics import realism as formulas
from metrics.realism import face_realism, kernel_distances, realism

COUNT = 200


def test_the_kernel_distance_is_zero_for_real_faces_and_large_for_one_face():
    sources, others = np.random.default_rng(0).normal(size=(2, COUNT, 16))
    real, collapsed = (
        kernel_distances(each, sources, np.arange(COUNT)).mean()
        for each in (others, others[[0] * COUNT])
    )
    assert real == pytest.approx(0, abs=0.05)
    assert collapsed > 1


def test_both_the_faces_and_the_set_must_be_real():
    assert realism([1, 1, 1, 0.3], [-1, 0, 20, 20]) == pytest.approx([1, 1, 0.5, 0.15])


@pytest.mark.parametrize("times_the_cap", [1, 5])
def test_the_distances_interval_holds_the_truth_however_large_the_set(monkeypatch, times_the_cap):
    monkeypatch.setattr(formulas, "MOST_REFERENCES", 100)
    random, count, found, errors = np.random.default_rng(0), 100 * times_the_cap, [], []
    for _ in range(300):
        sources, outputs = random.normal(size=(2, count, 16))
        values = kernel_distances(outputs + 0.5, sources, np.arange(count))
        found.append(values.mean())
        errors.append(values.std(ddof=1) / count**0.5)
    held = np.abs(found - np.mean(found)) <= 1.96 * np.array(errors)
    assert 0.92 <= held.mean() <= 0.98


def test_a_large_set_of_nearly_one_person_has_a_distance(monkeypatch):
    monkeypatch.setattr(formulas, "MOST_REFERENCES", 10)
    sources, outputs = np.random.default_rng(0).normal(size=(2, 50, 16))
    assert np.isfinite(kernel_distances(outputs, sources, np.array([0] * 49 + [1]))).all()


@pytest.mark.parametrize(
    ("output", "source", "value"),
    [
        ([0.6, 4, 30], [0.6, 4, 30], 1),
        ([0, 1, 0], [0.6, 4, 30], 1),
        ([0.6, 1, 0], [0, 1, 0], 0.4),
        ([0, 2.5, 0], [0, 1, 0], 0.5),
        ([0, 1, 20], [0, 1, 0], 0.5),
        ([0.6, 4, 0], [0, 4, 0], 0.4),
        ([0.99, 1, 0], [0.99, 1, 0], 0.04),
    ],
    ids=["as poor", "better", "flaw", "blur", "grain", "blur excuses no flaw", "no face in either"],
)
def test_a_face_is_blamed_for_what_its_source_lacks(output, source, value):
    assert face_realism([output], [source]) == pytest.approx([value])
