import numpy as np
import pytest

import metrics
from metrics.reidentification import fit_threshold
from metrics.separation import separation
from metrics.strangers import stranger_rate

# The template paper's Table 5. The single models' totals, less their shared matches, are exclusive.
TABLE_5 = {
    ("Dlib", "VGG", "ArcFace"): 6,
    ("Dlib", "VGG"): 9,
    ("Dlib", "ArcFace"): 8,
    ("VGG", "ArcFace"): 2,
    ("Dlib",): 119 - 23,
    ("VGG",): 33 - 17,
    ("ArcFace",): 33 - 16,
}


def test_table_5_gives_the_papers_consensus_rates():
    rows = [names for names, count in TABLE_5.items() for _ in range(count)]
    rows += [()] * (999 - len(rows))
    matches = {m: [m in row for row in rows] for m in ("FaceNet512", "Dlib", "VGG", "ArcFace")}
    assert [sum(each) for each in matches.values()] == [0, 119, 33, 33]
    assert metrics.exclusive_combinations(matches) == TABLE_5
    assert metrics.rate(metrics.consensus(matches, 2)).value == 25 / 999
    assert metrics.rate(metrics.consensus(matches, 3)).value == 6 / 999
    with pytest.raises(ValueError, match="needs 5 recognisers"):
        metrics.consensus(matches, 5)


def test_no_match_still_leaves_doubt_by_people_and_not_by_photos():
    assert metrics.rate([0] * 100).high == pytest.approx(0.0362, abs=1e-4)
    assert metrics.rate([0] * 100, [n % 10 for n in range(100)]).high > 0.3
    assert metrics.rate([]).value is None
    with pytest.raises(ValueError, match="true or false"):
        metrics.rate([0.5])


def people(count, photos, seed, spread=0.6):
    rng = np.random.default_rng(seed)
    centres = np.repeat(rng.normal(size=(count, 16)), photos, axis=0)
    return centres + spread * rng.normal(size=centres.shape), np.repeat(range(count), photos)


def test_a_threshold_keeps_its_false_match_rate_on_other_people():
    threshold, false_matches, true_matches = fit_threshold(*people(200, 3, seed=0), 0.01)
    assert 0.0099 < false_matches <= 0.01
    assert true_matches > 0.8
    embeddings, who = people(200, 3, seed=1)
    found = stranger_rate(embeddings, embeddings, [0] * 600, who.tolist(), threshold)
    assert found.low < 0.01 < found.high
    assert found.value == pytest.approx(0.01, abs=0.003)
    with pytest.raises(ValueError, match="too few"):
        fit_threshold(*people(3, 2, seed=0), 0.01)


def test_strangers_are_other_known_people_of_the_same_kind():
    x, y = [1, 0], [0, 1]
    rows = [
        (x, "young", "ada"),  # matches bo, and not cy
        (x, "young", "ada"),
        (x, "young", "bo"),  # matches two of three
        (y, "young", "cy"),  # matches nobody
        (x, "old", "di"),  # has no stranger
        (x, "young", None),  # might be ada
    ]
    faces, kinds, who = zip(*rows, strict=True)
    found = stranger_rate(faces, faces, kinds, who, 0.5)
    assert (found.value, found.n) == (pytest.approx((1 / 2 + 1 / 2 + 2 / 3 + 0) / 4), 4)
    alone = stranger_rate(faces[:2], faces[:2], kinds[:2], who[:2], 0.5)
    assert (alone.value, "no two people" in alone.reason) == (None, True)


def test_the_interval_of_the_strangers_rate_covers_it():
    def draw(count, seed):
        # Some people lie near the average face, and match many.
        rng = np.random.default_rng(seed)
        faces = rng.normal(size=(count, 8)) * rng.uniform(0.2, 2, (count, 1)) + 1
        return stranger_rate(faces, faces, [0] * count, range(count), 0.4)

    true = draw(2000, 99).value
    assert 0.3 < true < 0.7
    assert sum(each.low <= true <= each.high for each in (draw(50, s) for s in range(40))) >= 36


def test_separation_of_known_vectors():
    images = [[1, 0, 0], [2, 0, 0], [0, 1, 0], [0, 0, 1]]
    texts = [[1, 0, 0], [1, 0, 0], [0, 1, 0], [0, 1, 0]]
    found = separation(images, texts)
    assert found.global_separation == pytest.approx(1 - 1 / 6)
    assert (found.nearest_separation, found.collapse_rate, found.top1) == (0.5, 0.5, 0.5)


def test_separation_is_the_same_in_any_order_across_its_blocks():
    rng = np.random.default_rng(0)
    images, order = rng.normal(size=(600, 8)), rng.permutation(600)
    texts = images + 0.3 * rng.normal(size=images.shape)
    found = separation(images, texts)
    assert vars(separation(images[order], texts[order])) == pytest.approx(vars(found))
    assert 0.5 < found.top1 < separation(images, images).top1 == 1
