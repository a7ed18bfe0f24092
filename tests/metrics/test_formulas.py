import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import metrics

scores = st.floats(0, 1)
angles = st.floats(-720, 720)


def test_sid_is_one_minus_cosine_and_is_not_clipped():
    outputs = [[5, 0], [1, 1], [0, 2], [-3, 0]]
    assert metrics.sid([[1, 0]] * 4, outputs) == pytest.approx([0, 1 - 0.5**0.5, 1, 2])


@given(st.lists(st.floats(0.001, 100), min_size=1, max_size=16))
def test_sid_of_an_embedding_with_itself_is_exactly_zero(embedding):
    assert metrics.sid(embedding, embedding) == 0


@pytest.mark.parametrize(
    ("output", "message"), [([0, 0], "zeros"), ([np.nan, 1], "finite"), ([[1, 0], [0, 1]], "shape")]
)
def test_a_broken_embedding_is_an_error_and_not_a_distance(output, message):
    with pytest.raises(ValueError, match=message):
        metrics.sid([1, 0], output)


def test_angles_wrap():
    assert metrics.angle_deviation_deg([179, -10, 0], [-179, 10, 180]).tolist() == [2, 20, 180]


@given(angles, angles)
def test_a_deviation_is_symmetric_and_at_most_half_a_turn(first, second):
    deviation = metrics.angle_deviation_deg(first, second)
    assert 0 <= deviation <= 180
    assert deviation == metrics.angle_deviation_deg(second, first)


def test_an_angle_score_stops_at_zero():
    assert metrics.angle_score([[0, 0], [3, 3], [40, 0]], 15).tolist() == [1, 0.8, 0]


@given(st.lists(scores, min_size=3, max_size=3), st.integers(0, 3), st.sampled_from([0.0, -0.0]))
def test_one_zero_makes_the_harmonic_means_zero(others, place, zero):
    assert metrics.hm_attr(*others[:place], zero, *others[place:]) == 0
    assert metrics.overall(zero, *others[:2]) == 0


@given(st.lists(scores, min_size=4, max_size=4))
def test_the_harmonic_mean_lies_between_the_least_score_and_the_mean(values):
    assert min(values) - 1e-9 <= metrics.hm_attr(*values) <= np.mean(values) + 1e-9


def test_a_negative_score_is_refused():
    with pytest.raises(ValueError, match="negative"):
        metrics.overall(-0.1, 1, 1)


def test_a_single_value_is_a_number():
    values = [
        metrics.overall(0.685, 1, 0.71),
        metrics.hm_attr(1, 1, 0.5, 0.5),
        metrics.sid([1, 0], [0, 1]),
        metrics.angle_deviation_deg(350, 10),
        metrics.angle_score([3, 3], 5),
    ]
    assert json.dumps([round(value, 2) for value in values]) == "[0.78, 0.67, 1.0, 20.0, 0.4]"
