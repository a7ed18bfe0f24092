"""The published boards, and the figures that the docs take from them."""

from statistics import fmean

import pytest
from scipy.stats import spearmanr

import bench
from bench.boards.entries import load_boards
from methods.registry import METHODS

OURS = ("embedded-recogniser", "embedded-recogniser-2")
NOT_ON_THE_BOARD = {name for name, entry in METHODS.items() if entry.is_control} - {"none"}


@pytest.fixture(scope="module")
def boards(root):
    found = load_boards(root / "leaderboards")
    return {(b.first.dataset.name, b.first.counts.total): b.runs for b in found}


@pytest.fixture(scope="module")
def portraits(boards):
    return boards["celeba-hq", 200]


def test_the_entries_and_their_pages_are_right(cli, root):
    done = cli("leaderboard", "--check", "--dir", root / "leaderboards")
    assert done.exit_code == 0, done.stdout


def test_every_entry_has_the_protocol_of_this_release(boards, portraits):
    today = bench.run("none", limit=1)
    of_photos = [run for runs in boards.values() for run in runs.values() if not run.clips]
    assert {run.protocol for run in of_photos} == {today.protocol}
    # The default of template-llm needs Ollama.
    assert set(METHODS) - set(portraits) == {"template-llm", *NOT_ON_THE_BOARD}


def test_the_performance_page_says_what_the_approximation_costs(root, portraits):
    fast, exact = (portraits[name].metrics["overall"] for name in ("fluid-fast", "fluid-tangent"))
    assert f"{exact.value - fast.value:.3f} lower" in (root / "docs/performance.md").read_text()


def test_the_readme_quotes_the_board(root, portraits):
    readme = (root / "README.md").read_text()
    for name, run in portraits.items():
        figures = ("sid", "detect", "gender", "overall", "reid.dlib", f"reid.{OURS[0]}")
        cells = " | ".join(f"{run.metrics[figure].value:.2f}" for figure in figures)
        assert f"| `{name}` | {cells} |" in readme


def test_the_model_card_says_how_our_ranking_agrees_with_dlibs(root, portraits):
    def ranked(attacker):
        rates = [run.metrics[f"reid.{attacker}"].value for run in portraits.values()]
        rows = (run.counted for run in portraits.values())
        return rates, [fmean(s.figures[f"distance.{attacker}"] for s in each) for each in rows]

    for name in OURS:
        by = [spearmanr(*pair).statistic for pair in zip(ranked(name), ranked("dlib"), strict=True)]
        assert f"| `{name}` | {by[0]:.2f} | {by[1]:.2f} |" in (root / "docs/models.md").read_text()


@pytest.mark.slow
@pytest.mark.parametrize(
    "method", sorted(set(METHODS) - {"template-llm", "k-same", *NOT_ON_THE_BOARD})
)
def test_dlib_finds_today_what_the_board_says(portraits, data, dlib_weights, method):
    run, entry = bench.run(method, data / "celeba-hq", attackers="dlib", limit=8), portraits[method]
    assert (run.method.parameters, run.method.models) == (
        entry.method.parameters,
        entry.method.models,
    )
    for figure in ("distance.dlib", "sid"):
        today, then = ([s.figures[figure] for s in each.samples[:8]] for each in (run, entry))
        assert today == pytest.approx(then, abs=0.03)
