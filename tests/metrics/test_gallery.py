import tracemalloc

import numpy as np
import pytest

from metrics.gallery import Gallery
from metrics.reidentification import all_distances


def photos(people, each, noise=0.5, size=32):
    rng = np.random.default_rng(0)
    who = np.repeat(np.arange(people), each)
    return rng.normal(size=(people, size))[who] + rng.normal(0, noise, (len(who), size)), who


@pytest.mark.parametrize("distance", ["cosine", "euclidean"])
def test_ranks_and_auc_equal_the_plain_computation(distance):
    clean, who = photos(20, 3, noise=1.5)
    queries = clean + np.random.default_rng(1).normal(size=clean.shape)
    gallery, same = Gallery(clean, who.tolist(), distance), who[:, None] == who
    mates, table = same & ~np.eye(60, dtype=bool), all_distances(queries, clean, distance)
    best = np.where(mates, table, np.inf).min(axis=1, keepdims=True)
    assert gallery.ranks(queries).tolist() == (1 + ((table < best) & ~same).sum(axis=1)).tolist()
    own = all_distances(clean, clean, distance)
    assert gallery.auc().mean() == pytest.approx((own[mates][:, None] < own[~same]).mean())


def test_a_threshold_lets_in_its_share_or_is_none():
    clean, who = photos(40, 2)
    gallery = Gallery(clean, who.tolist())
    assert np.mean(gallery.impostor_distances <= gallery.threshold(0.01)) == 31 / 3120
    assert gallery.threshold(0.001) is None


def test_neither_the_source_nor_a_copy_of_it_is_in_the_gallery():
    clean = np.random.default_rng(0).normal(size=(40, 8))
    gallery = Gallery(clean, [0, 0, *np.repeat(range(1, 20), 2)], photos=[0, *range(39)])
    assert gallery.probes.tolist() == list(range(2, 40))
    assert np.mean(gallery.ranks(clean) == 1) < 0.2


def test_outputs_that_are_all_alike_are_linked_by_chance():
    alike, who = np.ones((400, 8)), np.repeat(range(100), 4).tolist()
    gallery = Gallery(alike, who)
    assert gallery.auc().mean() == 0.5
    assert np.mean(gallery.ranks(alike) <= 20) == pytest.approx(gallery.chance(20).mean(), abs=0.05)
    assert gallery.chance(1).mean() == pytest.approx(3 / 399)


@pytest.mark.parametrize("distance", ["cosine", "euclidean"])
def test_floating_point_noise_breaks_no_tie(distance):
    rng, who = np.random.default_rng(0), np.repeat(range(50), 4).tolist()
    alike = np.tile(rng.normal(size=128) / 11, (200, 1)).astype(np.float32)
    noisy = (alike * rng.normal(1, 3e-7, alike.shape)).astype(np.float32)
    plain, shaken = (Gallery(each, who, distance) for each in (alike, noisy))
    assert shaken.ranks(noisy).tolist() == plain.ranks(alike).tolist()
    assert shaken.auc().tolist() == plain.auc().tolist()


def test_100_000_embeddings_are_searched_in_bounded_memory():
    clean, who = photos(50_000, 2, noise=0.2, size=16)
    gallery = Gallery(clean, np.where(who < 1000, who, np.arange(100_000)).tolist())
    tracemalloc.start()
    ranks, threshold = gallery.ranks(clean), gallery.threshold(0.001)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (len(ranks), threshold > 0) == (2000, True)
    assert np.mean(ranks == 1) > 0.95
    assert peak < 100e6  # the table of distances would take 800 MB
