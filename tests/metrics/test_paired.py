import numpy as np
import pytest

from metrics.paired import differences, growth_to_settle


def change(old, new, people=None, share=False):
    columns = ({"x": np.asarray(each, float)} for each in (old, new))
    return differences(*columns, ["x"] * share, people or [None] * len(old))["x"]


def test_pairing_sees_a_small_change_among_very_different_images():
    rng = np.random.default_rng(0)
    old = rng.normal(0, 1, 50)
    low, high = change(old, old + rng.normal(0.05, 0.02, 50)).bounds(1)
    assert 0.03 < low < high < 0.07


@pytest.mark.parametrize(("rise", "fall"), [(0.02, 0), (0.1, 0.05), (0.3, 0.3)])
def test_the_interval_of_a_rate_covers_the_truth(rise, fall):
    rng, covered = np.random.default_rng(1), []
    for _ in range(100):
        kind = rng.choice(3, 40, p=[rise, fall, 1 - rise - fall])
        low, high = change(kind == 1, kind == 0, share=True).bounds(1)
        covered.append(low <= rise - fall <= high)
    assert np.mean(covered) >= 0.92


def test_no_flip_in_a_few_images_settles_nothing():
    found = change([0] * 8, [0] * 8, share=True)
    assert found.bounds(1) == pytest.approx((-0.369, 0.369), abs=0.001)
    assert 72 <= 8 * growth_to_settle(found.bounds, 0.05) < 80


def test_photos_of_one_person_count_once():
    new = np.repeat(np.random.default_rng(0).normal(size=6), 10)
    apart, together = (
        np.ptp(change(0 * new, new, people).bounds(1))
        for people in (None, np.repeat(range(6), 10).tolist())
    )
    assert together > 2.5 * apart


@pytest.mark.parametrize("seed", range(5))
def test_naming_the_runs_the_other_way_round_mirrors_the_interval(seed):
    random = np.random.default_rng(seed)
    one, other = ({k: 1.0 * (random.random(40) < random.random() / 3) for k in "ab"} for _ in "12")

    def bounds(*sides):
        found = differences(
            *sides, ["a", "b"], [None] * 40, lambda m: {"x": np.maximum(*m.values())}
        )
        return found["x"].bounds(1)

    low, high = bounds(one, other)
    assert bounds(other, one) == pytest.approx((-high, -low))
