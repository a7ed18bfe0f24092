import numpy as np
import pytest
from scipy import sparse

from metrics import linkability
from metrics.privacy import advantage, interval_of_maximum, score
from metrics.realism import kernel_distances, realism
from metrics.search import People, centred, named

COUNT = 200


@pytest.fixture
def people():
    alike = sparse.csr_array((COUNT, COUNT), dtype=bool)
    return People(np.arange(COUNT) // 2, np.ones(COUNT, bool), np.arange(COUNT), alike)


@pytest.fixture
def faces(people):
    random = np.random.default_rng(0)
    rows = random.normal(size=(COUNT, 32))[people.numbers] + random.normal(0, 0.1, (COUNT, 32))
    return centred(rows, "cosine")


def test_the_opposite_of_a_face_is_named_at_the_far_end(people, faces):
    nearest, farthest = named(-faces, faces, people, originals=False).mean(axis=1)
    assert (nearest, farthest) == (0, 1)


def test_outputs_that_are_all_alike_are_named_at_chance(people, faces):
    blank = centred(np.ones_like(faces), "cosine")
    assert named(blank, blank, people, originals=False)[0] == pytest.approx(1 / (COUNT - 1))
    assert people.chance(originals=False) == pytest.approx(1 / (COUNT - 1))


def test_advantage_runs_from_chance_to_the_unprotected_rate():
    assert advantage([0.05, 0.1, 0.5, 0.9, 1], 0.9, 0.1) == pytest.approx([0, 0, 0.5, 1, 1])
    assert np.isnan(advantage(0.15, 0.15, 0.1))


def test_the_interval_of_the_worst_of_equal_attacks_holds_their_true_rate():
    random, held, plain = np.random.default_rng(0), [], []
    for _ in range(200):
        rates = random.binomial(100, 0.3, 20) / 100
        low, high = interval_of_maximum(rates, None, np.full(20, 100), 100)
        held.append(low <= 0.3 <= high)
        plain.append(interval_of_maximum(rates.max(keepdims=True), None, [100], 100)[0] <= 0.3)
    assert np.mean(held) >= 0.95
    assert np.mean(plain) < 0.85


def test_no_quality_makes_up_for_a_leak():
    assert score(0, 1, 1) == pytest.approx(0.01)
    assert score(1, 0.25, 1) == pytest.approx(0.5)


def test_linkability_tells_faces_from_noise(people, faces):
    noise = centred(np.random.default_rng(1).normal(size=faces.shape), "cosine")
    told, blind = (linkability.pair_distances(each, faces, people) for each in (faces, noise))
    assert linkability.equal_error_rate(*told) == pytest.approx(0, abs=0.01)
    assert linkability.linkability(*told) > 0.95
    assert linkability.equal_error_rate(*blind) == pytest.approx(0.5, abs=0.08)
    assert linkability.linkability(*blind) < linkability.linkability_floor(COUNT, blind[1]) + 0.05


def test_the_kernel_distance_is_zero_for_real_faces_and_large_for_one_face():
    sources, others = np.random.default_rng(0).normal(size=(2, COUNT, 16))
    real, collapsed = (
        kernel_distances(each, sources, np.arange(COUNT)).mean()
        for each in (others, others[[0] * COUNT])
    )
    assert real == pytest.approx(0, abs=0.05)
    assert collapsed > 1
    assert realism([-1, 0, 20]) == pytest.approx([1, 1, 0.5])
