from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from metrics import Comparisons, rate, summarise


def comparisons(count, seed=0, rows=slice(None)):
    rng = np.random.default_rng(seed)
    return Comparisons(
        sid=rng.uniform(0.2, 1, count)[rows],
        detected={name: (rng.random(count) < 0.9)[rows] for name in ("one", "two")},
        same_emotion=(rng.random(count) < 0.6)[rows],
        same_gender=(rng.random(count) < 0.9)[rows],
        pose_deviation_deg=rng.uniform(0, 4, (count, 3))[rows],
        gaze_deviation_deg=rng.uniform(0, 10, (count, 2))[rows],
    )


def test_a_worked_example():
    figures = summarise(
        Comparisons(
            sid=[0.4, 1.2],
            detected={"dlib": [True, False], "mtcnn": [True, True]},
            same_emotion=[True, False],
            same_gender=[True, True],
            pose_deviation_deg=[[0, 0, 0], [8, 8, 8]],
            gaze_deviation_deg=[[6, 0], [0, 6]],
        )
    )
    expected = {
        "sid": 0.8,
        "detect": 0.75,
        "detect.dlib": 0.5,
        "pose": 0.2,  # the mean deviation comes first
        "pose.per_image": 0.5,
        "pose.yaw_deg": 4,
        "gaze": 0.8,
        "hm_attr": 4 / (2 + 1 + 5 + 1.25),
        "overall": 3 / (1.25 + 4 / 3 + 9.25 / 4),
    }
    assert {name: figures[name].value for name in expected} == pytest.approx(expected)


def test_no_images_give_nulls_with_a_reason_under_the_usual_names():
    figures = summarise(Comparisons([], {"one": [], "two": []}, [], [], [], []))
    assert figures.keys() == summarise(comparisons(9)).keys()
    assert {(f.value, f.low, f.high, f.n, f.reason) for f in figures.values()} == {
        (None, None, None, 0, "no image was scored")
    }


@given(st.permutations(range(12)), st.integers(0, 99))
def test_order_and_the_names_of_identities_change_nothing(order, seed):
    people = np.arange(12) % 7
    shuffled = summarise(comparisons(12, seed, order), [f"p{6 - who}" for who in people[order]])
    assert shuffled == summarise(comparisons(12, seed), list(people))


@given(st.integers(5, 30), st.integers(0, 99))
def test_an_interval_holds_its_value(count, seed):
    for figure in summarise(comparisons(count, seed)).values():
        assert 0 <= figure.low <= figure.value <= figure.high
        assert figure.n == count


def test_identities_may_be_an_array():
    people = np.arange(12) % 7
    assert summarise(comparisons(12), people) == summarise(comparisons(12), people.tolist())


def test_copies_of_one_person_add_no_certainty():
    people = np.repeat(np.arange(20), 10)
    copies, once = comparisons(20, rows=people), summarise(comparisons(20))["sid"]
    grouped, ungrouped = summarise(copies, list(people))["sid"], summarise(copies)["sid"]
    assert (grouped.low, grouped.high) == pytest.approx((once.low, once.high), abs=0.01)
    assert ungrouped.high - ungrouped.low < (once.high - once.low) / 2


def test_a_perfect_rate_gets_an_exact_bound_which_reaches_the_overall():
    perfect = Comparisons(
        [1] * 50, {"one": [1] * 50}, [1] * 50, [1] * 50, np.zeros((50, 3)), np.zeros((50, 2))
    )
    figures = summarise(perfect)
    assert (figures["gender"].low, figures["gender"].high) == pytest.approx((0.025 ** (1 / 50), 1))
    assert figures["overall"].low < figures["overall"].value == 1


def test_too_few_people_give_a_value_without_an_interval():
    sid = summarise(comparisons(8), ["a", "b"] * 4)["sid"]
    assert sid.value > 0
    assert (sid.low, sid.high, sid.reason) == (None, None, "an interval needs 5 different people")


def test_intervals_cover_the_truth_about_95_times_in_100():
    truth = summarise(comparisons(20_000))
    trials = [summarise(comparisons(30, seed)) for seed in range(1, 151)]
    for name in ("sid", "emotion", "pose", "overall"):
        covered = np.mean([t[name].low <= truth[name].value <= t[name].high for t in trials])
        assert covered >= 0.9, name
    assert np.mean([t["sid"].high - t["sid"].low for t in trials]) == pytest.approx(0.17, abs=0.02)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"sid": [np.nan] * 6}, "finite"),
        ({"same_gender": [1] * 5}, "shape"),
        ({"same_gender": [0.5] * 6}, "true or false"),
        ({"pose_deviation_deg": -np.ones((6, 3))}, "negative"),
    ],
)
def test_malformed_input_is_refused(change, message):
    with pytest.raises(ValueError, match=message):
        summarise(replace(comparisons(6), **change))


@pytest.mark.parametrize("first", [[1] * 30, [1, 0] * 15])
def test_a_share_that_is_the_same_for_everyone_is_still_in_doubt(first):
    detected = {"one": first, "two": 1 - np.array(first)}
    detect = summarise(replace(comparisons(30), detected=detected))["detect"]
    unseen = 1 - 0.025 ** (1 / 30)  # the share of people who could differ without one being met
    assert (detect.low, detect.high) == pytest.approx((0.5 - unseen / 2, 0.5 + unseen / 2))
    halves = rate([1, 0] * 30, np.repeat(np.arange(30), 2))
    assert (halves.low, halves.high) == pytest.approx((detect.low, detect.high))
