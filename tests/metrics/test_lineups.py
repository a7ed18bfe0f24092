from itertools import combinations

import numpy as np
import pytest
from scipy import integrate, stats

from metrics import lineups, linkability
from metrics.canonical import PairModel, Whitening
from metrics.fusion import fused


def scores(probes, people, gain, seed=0):
    found = np.random.default_rng(seed).normal(size=(probes, people)).astype(np.float32)
    found[:, 0] += gain
    return found


def true_risk(gain):
    return integrate.quad(lambda x: stats.norm.pdf(x - gain) * stats.norm.cdf(x) ** 49, -9, 12)[0]


def test_the_chance_of_being_picked_equals_that_over_every_line_up(monkeypatch):
    monkeypatch.setattr(lineups, "SIZE", 4)
    rows = np.random.default_rng(0).integers(4, size=(30, 8)).astype(np.float32)  # with ties

    def counted(own, *others):
        return np.mean([(own >= max(c)) / (1 + c.count(own)) for c in combinations(others, 3)])

    assert lineups.picked(rows) == pytest.approx([counted(*row) for row in rows.tolist()])


@pytest.mark.parametrize("people", [50, 250])
def test_the_risk_does_not_depend_on_the_gallerys_size(people):
    assert lineups.picked(scores(6000, people, 1.5)).mean() == pytest.approx(
        true_risk(1.5), abs=0.02
    )


def test_equal_scores_are_picked_by_chance_among_as_many_as_there_are():
    rows = np.zeros((2, 80), np.float32)
    rows[1, 10:] = np.nan
    assert lineups.picked(rows) == pytest.approx([0.02, 0.1])
    assert lineups.chance(rows) == pytest.approx([0.02, 0.1])


@pytest.mark.parametrize("gain", [0, 1, 2])
def test_the_bits_reach_up_to_the_true_information(gain):
    rows, truth = scores(1500, 200, gain), gain**2 / 2 / np.log(2)
    bits = lineups.bits(fused([rows], np.arange(1500) % 5)).mean()
    assert 0.85 * truth - 0.02 < bits < truth + 0.1


def test_the_true_match_rate_is_that_of_the_threshold_or_is_none():
    rate = lineups.verified(scores(2000, 100, 3), 0.001).mean()
    assert rate == pytest.approx(stats.norm.sf(stats.norm.isf(0.001) - 3), abs=0.04)
    assert lineups.verified(scores(90, 100, 3), 0.001) is None


def test_weighing_finds_the_far_end_and_gains_nothing_from_many_blind_guesses():
    folds, blind = np.arange(1000) % 5, [scores(1000, 50, 0, seed) for seed in range(1, 21)]
    assert lineups.picked(fused(blind, folds)).mean() < 0.02 + 2 * np.sqrt(0.02 / 1000)
    reversed_ = fused([*blind, scores(1000, 50, -2)], folds)
    assert lineups.picked(reversed_).mean() == pytest.approx(true_risk(2), abs=0.06)


def test_the_pair_model_sees_through_a_fixed_rotation():
    random = np.random.default_rng(0)
    people = random.normal(size=(400, 16))
    probes, others = ((people + random.normal(0, 0.3, people.shape)).astype("f4") for _ in "ab")
    probes = probes @ np.linalg.qr(random.normal(size=(16, 16)))[0].astype("f4")
    sides = Whitening([probes[:300]]), Whitening([others[:300]])
    asked, known = sides[0].project([probes]), sides[1].project([others])
    found = PairModel(sides, asked[:300], known[:300], 0.3).scores(asked[300:], known[300:])
    assert np.mean(found.argmax(axis=1) == np.arange(100)) > 0.9
    assert np.mean((probes[300:] @ others[300:].T).argmax(axis=1) == np.arange(100)) < 0.1


def test_linkability_tells_people_from_noise():
    told, blind = (linkability.as_distances(scores(200, 100, gain)) for gain in (9, 0))
    assert linkability.equal_error_rate(*told) == pytest.approx(0, abs=0.01)
    assert linkability.linkability(*told) > 0.99
    assert linkability.equal_error_rate(*blind) == pytest.approx(0.5, abs=0.06)
    assert linkability.linkability(*blind) < linkability.linkability_floor(200, blind[1]) + 0.05


@pytest.mark.parametrize("outlier", [0, -4])
def test_one_outlier_among_twenty_pairs_takes_a_twentieth_of_the_linkability(outlier):
    rows = scores(20, 20, 9)
    rows[0, 0] = outlier
    found = linkability.linkability(*linkability.as_distances(rows))
    assert found == pytest.approx(0.95, abs=0.01)
