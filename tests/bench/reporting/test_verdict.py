"""A run's summary: one screen, which can't contradict itself."""

import pytest

from bench.reporting.console import run_summary
from bench.results.lineup import Lineup
from bench.results.run_folder import load_result, load_run
from bench.results.schema import Sample
from bench.scoring.aggregate import from_rows
from bench.scoring.verdict import verdict
from tests.variants import variant, with_attack


def opening(folder):
    return " ".join(run_summary(load_run(folder)).split("\n\n")[0].split())


def picking(runs, share):
    """Every attack picks each person with this chance."""

    def figures(old):
        return old | {key: share for key in old if key.startswith("risk.")} | {"risk.unchanged": 0}

    return variant(runs["blur"], "made up", figures)


def test_it_says_how_many_are_picked_and_the_result_keeps_that(runs):
    said = opening(runs["none"])
    assert said.startswith("People can still be recognised. 12 of 12 outputs still show the source")
    assert "for 100% of the outputs" in said
    assert "the source stands in" in said
    assert "Anyone who holds a source photo can tell which output was made from it." in said
    assert load_result(runs["none"]).verdict == said


def test_it_fits_a_screen_and_names_each_number_by_its_key(runs):
    run = load_run(runs["blur"])
    short, whole = run_summary(run), run_summary(run, verbose=True)
    assert len(short.splitlines()) <= 28 < len(whole.splitlines())
    assert max(map(len, short.splitlines()[:-1])) <= 100
    for words in ("risk.source", "risk.context", "privacy (upper bound)", "utility_graded", "SID"):
        assert words in short
    assert ("Utility" in short, "leak_bits" in whole) == (False, True)


def test_it_names_the_attack_that_set_privacy(runs):
    said = opening(with_attack(picking(runs, 0.2), "undone", "mine"))
    assert "The worst attack, mine, picks the person" in said


@pytest.mark.parametrize(
    ("share", "answer"),
    [
        (0.08, "No attack on the face is shown to beat chance, but the risk may be as high as"),
        (0.25, "People may still be recognised: there are too few here to rule out luck."),
        (0.75, "People can still be recognised."),
    ],
)
def test_the_answer_agrees_with_the_figures(runs, share, answer):
    assert opening(picking(runs, share)).startswith(answer)


def test_a_thousand_people_at_exactly_chance_are_not_called_recognised(runs):
    run = load_run(runs["blur"])
    figures = {"risk.naive": 0.02 + 1e-15, "chance_risk": 0.02, "risk.unchanged": 0}
    rows = [Sample(file=str(row), status="scored", figures=figures) for row in range(1000)]
    found = from_rows(rows, Lineup.of(run), lambda each: each.name in ("risk", "chance_risk"))
    assert found["risk"].low < 0.02 < found["risk"].high - 0.003
    assert verdict(run.model_copy(update={"metrics": run.metrics | found})).startswith("No attack")


def test_the_source_never_gives_away_less_than_another_photo(runs):
    folder = variant(runs["blur"], "odd", lambda old: old | {"risk.source": 0.0})
    found = load_result(folder).metrics
    assert found["risk.source"].value == found["risk"].value > 0


def test_a_result_without_todays_attacks_claims_nothing(root):
    assert opening(root / "tests/stored/release-1/run").startswith("No attack was run")
    assert "its privacy is overstated" in opening(root / "tests/stored/release-2/run")
