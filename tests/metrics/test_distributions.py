from dataclasses import astuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import jensenshannon

from metrics import distribution_shift
from metrics.distributions import band

scores = st.lists(st.floats(0, 1), min_size=1, max_size=30)


def test_a_worked_example():
    shift = distribution_shift([0.11, 0.11, 0.91, 0.91], [0.11, 0.91, 0.91, 0.91])
    divergence = jensenshannon([0.5, 0.5], [0.25, 0.75], base=2) ** 2
    assert astuple(shift) == pytest.approx((0.2, 0.04, divergence, 0.2))


def test_scores_with_no_bin_in_common_diverge_by_one():
    assert astuple(distribution_shift([0, 0], [1])) == pytest.approx((1, 0, 1, 1))


@given(scores)
def test_order_is_no_shift(values):
    assert astuple(distribution_shift(values, values[::-1])) == (0, 0, 0, 0)


@given(scores, scores)
def test_a_shift_is_symmetric_and_wasserstein_bounds_the_mean(first, second):
    shift = distribution_shift(first, second)
    assert astuple(shift) == pytest.approx(astuple(distribution_shift(second, first)))
    assert shift.delta_mean <= shift.wasserstein + 1e-9


@pytest.mark.parametrize("values", [[], [55.0], [-0.1], [np.nan], [[0.5]]])
def test_what_is_not_a_list_of_scores_is_refused(values):
    with pytest.raises(ValueError, match="scores must"):
        distribution_shift([0.5], values)


def test_the_bands_of_the_papers_table_4():
    assert [band("jsd", v) for v in (0.006, 0.06, 0.22)] == [
        "nearly identical",
        "mild",
        "pronounced",
    ]
    assert [band("wasserstein", v) for v in (0.015, 0.041, 0.062, 0.159)] == [
        "negligible", "small", "moderate", "large",
    ]  # fmt: skip
