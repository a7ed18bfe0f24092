"""The published boards, and the figures that the docs take from them."""

from statistics import fmean

import pytest
from scipy.stats import spearmanr

import bench
from bench.boards.entries import load_boards
from bench.reporting.ranking import ranks
from methods.registry import METHODS

OURS = ("embedded-recogniser", "embedded-recogniser-2")
NOT_ENTERED = {"template-llm", "veil", "cloak", "stranger"}  # the first needs Ollama
CONTROLS = {name for name, entry in METHODS.items() if entry.is_control} - NOT_ENTERED


@pytest.fixture(scope="module")
def boards(root):
    found = load_boards(root / "leaderboards")
    return {(b.first.dataset.name, b.first.counts.total): b.runs for b in found}


@pytest.fixture(scope="module")
def portraits(boards):
    return boards["celeba-hq", 200]


@pytest.fixture(scope="module", params=[("celeba-hq", 200), ("lfw", 300)], ids=lambda each: each[0])
def ranked_board(boards, request):
    return boards[request.param]


def test_the_entries_and_their_pages_are_right(cli, root):
    done = cli("leaderboard", "--check", "--dir", root / "leaderboards")
    assert done.exit_code == 0, done.stdout


def test_every_entry_has_the_protocol_of_this_release(boards, portraits):
    today = bench.run("none", limit=1)
    entries = [run for runs in boards.values() for run in runs.values()]
    assert {run.protocol for run in entries if run.suite.name == "embedded"} == {today.protocol}
    assert set(METHODS) - set(portraits) == NOT_ENTERED


def test_a_board_of_earlier_attacks_says_that_it_overstates_privacy(boards):
    for runs in boards.values():
        if any(run.has_earlier_attacks for run in runs.values()):
            page = next(iter(runs.values())).folder.parent / "README.md"
            assert "privacy and score are overstated" in page.read_text()


def test_every_entry_faced_the_same_attacks_and_has_a_score_of_its_own(ranked_board):
    assert (
        len({(run.suite.name, *run.ladder.attacks.items()) for run in ranked_board.values()}) == 1
    )
    scores = {run.metrics["score"].value for run in ranked_board.values()}
    assert len(scores) == len(ranked_board)
    assert min(scores) > 0


def test_no_control_earns_privacy_or_a_rank(ranked_board):
    places = {name: int(rank.rstrip("=")) for name, rank in ranks(ranked_board, "score").items()}
    for control in CONTROLS:
        assert ranked_board[control].metrics["privacy"].value < 0.2
        assert places[control] > max(places["repaint"], places["fluid-tangent"])
    assert ranked_board["none"].metrics["privacy"].value < 0.05
    assert ranked_board["mask"].metrics["privacy"].value > 0.95


def test_a_board_shows_what_the_original_gives_away(portraits):
    page = (portraits["blur"].folder.parent / "README.md").read_text()
    table = page.split("## If the attacker holds the original")[1].split("## ")[0]
    [row] = [line for line in table.splitlines() if line.startswith("| blur |")]
    assert f"{portraits['blur'].metrics['risk_original.reversal'].value:.3f}" in row


@pytest.mark.slow
def test_the_standard_boards_have_the_protocol_of_this_release(ranked_board, dlib_weights):
    today = bench.run("none", limit=1, suite="standard")
    assert {run.protocol for run in ranked_board.values()} == {today.protocol}


def test_the_performance_page_says_what_the_approximation_costs(root, portraits):
    fast, exact = (portraits[name].metrics["overall"] for name in ("fluid-fast", "fluid-tangent"))
    assert f"{exact.value - fast.value:.3f} lower" in (root / "docs/performance.md").read_text()


def test_the_model_card_says_how_our_ranking_agrees_with_dlibs(root, portraits):
    runs = [run for name, run in portraits.items() if name not in CONTROLS - {"none"}]

    def ranked(attacker):
        rates = [run.metrics[f"reid.{attacker}"].value for run in runs]
        rows = (run.counted for run in runs)
        return rates, [fmean(s.figures[f"distance.{attacker}"] for s in each) for each in rows]

    for name in OURS:
        by = [spearmanr(*pair).statistic for pair in zip(ranked(name), ranked("dlib"), strict=True)]
        assert f"| `{name}` | {by[0]:.2f} | {by[1]:.2f} |" in (root / "docs/models.md").read_text()


@pytest.mark.slow
@pytest.mark.parametrize("method", sorted(set(METHODS) - NOT_ENTERED - {"k-same"}))
def test_dlib_finds_today_what_the_board_says(portraits, data, dlib_weights, method):
    run, entry = bench.run(method, data / "celeba-hq", attackers="dlib", limit=8), portraits[method]
    assert (run.method.parameters, run.method.models) == (
        entry.method.parameters,
        entry.method.models,
    )
    for figure in ("distance.dlib", "sid"):
        today, then = ([s.figures[figure] for s in each.samples[:8]] for each in (run, entry))
        assert today == pytest.approx(then, abs=0.03)
