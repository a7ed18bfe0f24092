"""Ways to buy a rank, and why none works."""

import json
import shutil
from pathlib import Path

import pytest

from bench.reporting import figure
from bench.reporting.chart import Chart
from bench.reporting.ranking import ranks
from bench.results.run_folder import load_run
from bench.results.schema import BenchmarkRecord
from tests.variants import variant, with_attack, without_attack


@pytest.fixture(autouse=True)
def _draw_empty_charts(_draw_each_chart_once, monkeypatch):
    """These tests read the tables, and the charts would take most of their time."""
    rendered = figure.rendered
    monkeypatch.setattr(figure, "rendered", lambda _, *more: rendered(Chart("x", "y"), *more))


@pytest.fixture
def standings(cli):
    def of(*folders):
        done = cli(
            "leaderboard", "--new-board", *(word for each in folders for word in ("--add", each))
        )
        assert done.exit_code == 0, done.stderr
        table = next(Path("leaderboards").glob("*/README.md")).read_text().split("## ")[1]
        header, *rows = (x[2:-2].split(" | ") for x in table.splitlines() if x.startswith("| "))
        return {row[1]: dict(zip(header, row, strict=True)) for row in rows}

    return of


def unranked(table):
    return {name: row["Note"] for name, row in table.items() if row["Rank"] == "unranked"}


def test_skipping_an_attack_buys_no_rank(runs, standings):
    skipping = without_attack(runs["blur"], "blur", "reversal")
    table = standings(skipping, with_attack(runs["blur"], "honest"))
    assert table["blur"]["Score ↑"] > table["honest"]["Score ↑"]
    assert [(name, row["Rank"], row["Pareto"]) for name, row in table.items()] == [
        ("honest", "1", "yes"),
        ("blur", "unranked", ""),
    ]
    assert table["blur"]["Note"] == "did not face reversal"
    assert table["honest"]["Worst attack"] == "reversal"
    page = next(Path("leaderboards").glob("*/README.md")).read_text()
    assert "| reversal ↓ |" in page.split("## The attacks")[1]


def test_adding_prints_each_new_entrys_rank_or_why_it_has_none(cli, runs):
    cli("leaderboard", "--new-board", "--add", with_attack(runs["blur"], "first"))
    more = with_attack(runs["blur"], "twin"), without_attack(runs["blur"], "lazy", "reversal")
    done = cli("leaderboard", *(word for each in more for word in ("--add", each)))
    assert [line.strip() for line in done.stdout.splitlines() if line[0] == " "] == [
        "lazy is unranked: it did not face reversal.",
        "twin has rank 1= of 2.",
    ]


def test_attack_data_costs_no_entry_its_rank(runs, standings):
    taught = [
        with_attack(runs["blur"], f"{n} pairs", rules="data", attack_data=n) for n in (8, 900)
    ]
    too_few = without_attack(runs["blur"], "too few for reversal", "reversal")
    assert unranked(standings(*taught, too_few)) == {}


def test_later_attacks_cost_no_rank_until_most_entries_have_faced_them(runs, standings):
    ladder = load_run(runs["blur"]).ladder
    later = {"revision": ladder.revision + 1, "attacks": dict.fromkeys(ladder.attacks, "later")}
    earlier = without_attack(runs["none"], "earlier", "informed")
    earlier = variant(earlier, "earlier", ladder={"revision": ladder.revision - 1})
    assert unranked(standings(earlier, variant(runs["blur"], "a", ladder=later))) == {}
    assert unranked(standings(variant(runs["blur"], "b", ladder=later))) == {
        "earlier": "faced an earlier revision of the attacks than most entries"
    }


def test_poorer_copies_of_a_benchmarks_photos_buy_no_rank(runs, standings):
    def on_copies(name, count, recognised):
        record = BenchmarkRecord(name="b", version=1, hash="h", photos=12, other_copies=count)
        changed = {"clean_risk.naive": recognised}
        return variant(runs["blur"], name, lambda old: old | changed, benchmark=record)

    table = standings(on_copies("a", 0, 1), on_copies("b", 12, 0.95), on_copies("c", 12, 0.4))
    assert set(unranked(table)) == {"c"}


def test_a_weak_recogniser_under_a_strong_ones_name_buys_no_rank(runs, standings):
    *_, last = recognisers = load_run(runs["blur"]).ladder.recognisers
    swapped = variant(runs["blur"], "swapped", ladder={"recognisers": recognisers | {last: "weak"}})
    found = unranked(standings(runs["blur"], runs["weak"], swapped))
    assert found == {"swapped": f"was not attacked with the others' {last}"}


def test_an_extra_recogniser_costs_the_others_no_rank(runs, standings):
    def with_extra(name):
        run = load_run(runs["blur"])
        found = run.reidentification
        [(model, point), *_] = found.panel.items()
        return variant(
            runs["blur"],
            name,
            lambda old: old | {k.replace(model, "mine"): old[k] for k in old if k.endswith(model)},
            ladder={"recognisers": run.ladder.recognisers | {"mine": "own"}},
            reidentification=found.model_copy(update={"extra": {"mine": point}}),
        )

    assert unranked(standings(runs["none"], with_extra("a"), with_extra("b"))) == {}


def test_a_method_that_has_seen_any_recogniser_of_the_ladder_is_not_ranked(runs, standings):
    table = standings(runs["none"], variant(runs["blur"], "tuned", seen=["embedded-recogniser-2"]))
    assert unranked(table) == {"tuned": "has seen a model behind Privacy"}
    assert "\\*" in table["tuned"]["Privacy ↑"]


def test_an_entrants_own_attack_costs_the_others_no_rank(runs, standings):
    rules = load_run(runs["blur"]).ladder.attacks["reversal"]
    own = [with_attack(runs["blur"], name, "mine", rules) for name in "ab"]
    assert unranked(standings(runs["none"], *own)) == {}


@pytest.fixture
def scoring(root):
    run = load_run(root / "tests/stored/release-2/run")

    def with_figures(score, privacy=0.9, margin=0.1):
        metrics = {
            key: run.metrics[key].model_copy(
                update={"value": value, "low": value - margin, "high": value + margin}
            )
            for key, value in (("score", score), ("privacy", privacy))
        }
        return run.model_copy(update={"metrics": run.metrics | metrics})

    return with_figures


def test_good_looks_lift_no_entry_that_hides_hardly_anyone_above_another(scoring):
    figures = {"cloak": (0.09, 0.09), "blur": (0.04, 0.2), "none": (0.01, 0), "snow": (0.002, 0)}
    runs = {name: scoring(*each, margin=0.001) for name, each in figures.items()}
    assert ranks(runs, "score") == {"blur": "1", "cloak": "2=", "none": "2=", "snow": "2="}


def test_a_rank_counts_the_entries_that_are_clearly_better(scoring):
    """b is not clearly below a, nor c below b, but c is clearly below a."""
    runs = dict(zip("abcd", map(scoring, (0.8, 0.7, 0.6, 0.2)), strict=True))
    assert ranks(runs, "score") == {"a": "1=", "b": "1=", "c": "2", "d": "4"}


def test_a_released_board_ranks_by_overall_until_an_entry_has_a_score(runs, standings):
    def as_released(name, source):
        folder = variant(
            source, name, lambda old: {k: v for k, v in old.items() if "risk" not in k}
        )
        result = json.loads((folder / "result.json").read_text())
        (folder / "result.json").write_text(json.dumps(result | {"ladder": None}))
        return folder

    table = standings(as_released("strong", runs["blur"]), as_released("weak", runs["weak"]))
    assert [(name, row["Rank"]) for name, row in table.items()] == [("weak", "1"), ("strong", "2")]
    assert "Overall" in table["weak"]
    assert unranked(standings(runs["none"])) == {"strong": "has no score", "weak": "has no score"}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda r: r["ladder"]["attacks"].update(mine="x"), "disagree about risk.mine"),
        (lambda r: r["metrics"]["privacy"].update(set_by="risk.x.y"), "privacy states set_by"),
        (lambda r: r["metrics"]["realism"].update(value=1), "realism is stated, and its rows"),
    ],
)
def test_an_entry_cannot_claim_what_its_rows_lack(cli, runs, change, message):
    shutil.copytree(runs["blur"], "run")
    result = json.loads(Path("run/result.json").read_text())
    change(result)
    Path("run/result.json").write_text(json.dumps(result))
    done = cli("leaderboard", "--add", "run")
    assert (done.exit_code, message in done.stderr) == (2, True), done.stderr
