import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from facemodels.class_names import ATTRIBUTES, EMOTIONS, ETHNICITIES
from facemodels.util.config_files import load_settings
from methods.template.calibration import EVEN_LEVELS, Means
from methods.template.record import Record
from methods.template.text import describe
from methods.template.vocabulary import DEFAULT_VOCABULARY, Vocabulary

VOCABULARY = load_settings(DEFAULT_VOCABULARY, Vocabulary)


def text(age=30, emotion=None, ethnicity=None, means=None, **attributes):
    record = Record(
        age=age,
        gender={"woman": 2, "man": 98},
        emotion=dict.fromkeys(EMOTIONS, 0) | (emotion or {"happy": 100}),
        ethnicity=dict.fromkeys(ETHNICITIES, 0) | (ethnicity or {"white": 100}),
        attributes=dict.fromkeys(ATTRIBUTES, 0) | attributes,
    )
    return describe(record, VOCABULARY, means or {})


def test_the_papers_example_gives_its_first_sentence():
    ethnicity = dict(zip(ETHNICITIES, [72.82, 8.69, 7.89, 0.16, 0.03, 10.38], strict=True))
    assert text(ethnicity=ethnicity).startswith(
        "A profile portrait of a 30-year-old man, asian with a slight latino hispanic background, "
        "with a happy expression. "
    )


def test_the_attributes_split_as_in_the_paper():
    categories = VOCABULARY.categories.values()
    assert len(categories) + 3 == 13
    assert [len(c.gradient) for c in categories if c.gradient] == [4, 5, 5]
    assert (sum(len(c.scalar) for c in categories), sum(len(c.boolean) for c in categories)) == (
        19,
        5,
    )
    phrases = [p for c in categories for w in (c.scalar | c.gradient).values() for p in w if p]
    assert len(phrases) == len(set(phrases))


@pytest.mark.parametrize(
    ("asian", "black", "blended"), [(84, 11, True), (85, 11, False), (84, 10, False)]
)
def test_a_secondary_ethnicity_needs_both_thresholds(asian, black, blended):
    assert (
        "slight black background" in text(ethnicity={"asian": asian, "black": black})
    ) == blended


def test_an_uncertain_emotion_gets_a_second():
    assert "an angry expression and a slightly sad look." in text(emotion={"angry": 59, "sad": 41})
    assert "an angry expression." in text(emotion={"angry": 60, "sad": 40})


def test_the_article_fits_the_age():
    with_an = [age for age in range(120) if f"of an {age}-year-old" in text(age=age)]
    assert with_an == [8, 11, 18, *range(80, 90)]


def test_levels_lie_between_the_means_or_evenly():
    means = Means(negative=0.1, positive=0.4)
    assert [means.level(score) for score in (0.09, 0.1, 0.25, 0.35, 0.4)] == [0, 1, 2, 3, 4]
    assert [EVEN_LEVELS.level(score) for score in (0.19, 0.2, 0.4, 0.6, 0.8)] == [0, 1, 2, 3, 4]
    assert "a broad smile" in text(Smiling=0.45, means={"Smiling": means})
    assert "a faint smile" in text(Smiling=0.45)


def test_a_boolean_attribute_must_exceed_its_positive_mean():
    means = {"Wearing_Hat": Means(negative=0, positive=0.7)}
    assert "include a hat." in text(Wearing_Hat=0.71, means=means)
    assert "include nothing of note." in text(Wearing_Hat=0.7, means=means)
    assert "include eyeglasses and a hat." in text(Wearing_Hat=0.6, Eyeglasses=0.6)


@pytest.mark.parametrize(
    ("gray", "hair"), [(0.31, "black hair and graying hair,"), (0.29, "black hair,")]
)
def test_the_delta_rule(gray, hair):
    means = {
        "Black_Hair": Means(negative=0.1, positive=0.7),
        "Gray_Hair": Means(negative=0.1, positive=0.5),
    }
    assert f"appears as {hair}" in text(
        Black_Hair=0.9, Gray_Hair=gray, Brown_Hair=0.28, means=means
    )


def test_subtle_traits_and_makeup_have_clauses_of_their_own():
    assert "traits such as a faintly oval face are" in text(Oval_Face=0.5)
    assert ", with heavy makeup. Grooming" in text(Heavy_Makeup=0.9)
    assert not re.search("subtle traits|makeup", text())


@given(st.lists(st.floats(0, 1), min_size=40, max_size=40))
def test_any_record_gives_seven_sentences_in_order(scores):
    description = text(**dict(zip(ATTRIBUTES, scores, strict=True)))
    openings = " ".join(sentence.split()[0] for sentence in description.split(". "))
    assert re.fullmatch("A The Grooming (Facial|Subtle) Skin Accessories The", openings)
    assert not re.search(r"[{}]|  | [,.]|\ba [aeiou]", description)
    assert len(description) < 1200  # at three characters a token, well within 512
