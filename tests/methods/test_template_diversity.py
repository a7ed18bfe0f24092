import math

import pytest

from methods.template import diversity
from methods.template.vocabulary import DEFAULT_VOCABULARY, load_vocabulary


def test_the_default_vocabulary_has_the_factors_of_the_papers_equations_3_to_6():
    found = diversity.capacity(load_vocabulary(None))
    total = found.pop("total")
    assert found == {"categorical": 28224, "gradient": 170 * 275**2, "scalar": 5**19, "boolean": 32}
    assert total == math.prod(found.values()) == pytest.approx(2.2e26, rel=0.01)


@pytest.mark.parametrize(
    ("old", "new", "ratio"),
    [
        ('"a faint smile"', '"a clear smile"', 4 / 5),
        ('boolean.Wearing_Hat = "a hat"', "", 1 / 2),
        ("{secondary_emotion}", "", 1 / 7),
        ("primary_below = 85", "primary_below = 0", 1 / 6),
        ("gradient.Gray_Hair", "# ", 90 / 170),
    ],
)
def test_capacity_follows_the_vocabulary(tmp_path, old, new, ratio):
    (tmp_path / "words.toml").write_text(DEFAULT_VOCABULARY.read_text().replace(old, new))
    changed, default = (diversity.capacity(load_vocabulary(p)) for p in ("words.toml", None))
    assert changed["total"] / default["total"] == pytest.approx(ratio)


def test_every_pair_falls_in_one_band_after_normalising():
    same = ["A 7-year-old  Man", "a 81-year-old\nman "]
    assert diversity.identical_pairs(same * 2) == 6
    # Against the first, 90%, 80% and 70% exactly.
    edges = ["a" * 10, "a" * 9 + "b", "a" * 8 + "cc", "a" * 7 + "ddd"]
    assert list(diversity.similarity_bands(edges).values()) == [0, 1, 2, 3]
    bands = diversity.similarity_bands(same * 100 + ["zzz"] * 100)
    assert list(bands.values()) == [math.comb(200, 2) + math.comb(100, 2), 0, 0, 200 * 100]
