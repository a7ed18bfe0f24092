"""The published boards, and the figures that the docs take from them."""

from pathlib import Path
from statistics import fmean

import pytest
from scipy.stats import spearmanr

import bench
from bench.benchmarks.definition import BUILT_IN, load_benchmark
from bench.boards.entries import about, load_boards
from bench.reporting.ranking import attribute_floor, ranks
from methods.registry import METHODS

OURS = ("embedded-recogniser", "embedded-recogniser-2")
CONTROLS = {name for name, entry in METHODS.items() if entry.is_control}
SEEN_THROUGH = CONTROLS - {"stranger"}
ENTERED = {path.name for path in Path(__file__).parents[1].glob("leaderboards/lfw-1000/*/")}


@pytest.fixture(scope="module")
def boards(root):
    found = load_boards(root / "leaderboards")
    return {(b.first.dataset.name, b.first.counts.total): b.runs for b in found}


@pytest.fixture(scope="module")
def portraits(boards):
    return boards["celeba-hq-200", 200]


@pytest.fixture(scope="module")
def ranking(boards):
    return boards["lfw-1000", 2000]


@pytest.fixture(scope="module")
def places(ranking):
    return ranks(ranking, "score")


def test_the_entries_and_their_pages_are_right(cli, root):
    done = cli("leaderboard", "--check", "--dir", root / "leaderboards")
    assert done.exit_code == 0, done.stdout


def test_every_embedded_entry_has_the_protocol_of_this_release(boards):
    today = bench.run("none", limit=1)
    entries = [run for runs in boards.values() for run in runs.values()]
    assert {run.protocol for run in entries if run.suite.name == "embedded"} == {today.protocol}


@pytest.mark.parametrize("name", BUILT_IN)
def test_each_benchmark_has_a_board_of_today_that_can_be_scored_again(boards, ranking, name):
    [runs] = (runs.values() for (dataset, _), runs in boards.items() if dataset == name)
    for run in runs:
        assert run.benchmark.hash == load_benchmark(name).hash
        assert run.ladder.attacks == ranking["none"].ladder.attacks
        assert about(run).outputs_hash
        assert not about(run).is_abridged


def test_each_entrys_privacy_is_known_to_three_hundredths(ranking):
    for run in ranking.values():
        assert run.metrics["privacy"].high - run.metrics["privacy"].low <= 2 * 0.03


def test_no_control_that_hides_no_one_ranks_above_a_method(ranking, places):
    rank = {name: int(place.rstrip("=")) for name, place in places.items() if place[0].isdigit()}
    last_method = max(place for name, place in rank.items() if name not in CONTROLS)
    for control in SEEN_THROUGH & {*rank}:
        assert ranking[control].metrics["privacy"].value < 0.1
        assert rank[control] >= last_method


def test_no_attack_beats_chance_on_strangers_faces(ranking):
    assert ranking["stranger"].metrics["risk"].low <= 0.02


def test_the_readmes_table_is_the_boards(root, ranking, places):
    section = (root / "README.md").read_text().split("## Main results")[1].split("\n## ")[0]
    _, *rows, floor = (line[2:-2].split(" | ") for line in section.splitlines() if line[:2] == "| ")
    assert [(row[1].split("`")[1], row[0]) for row in rows] == list(places.items())
    for _, name, *cells in rows:
        metrics = ranking[name.split("`")[1]].metrics
        keys = ("score", "privacy", "utility_graded", "realism")
        assert cells == [*(f"{metrics[k].value:.2f}" for k in keys), f"{metrics['risk'].value:.0%}"]
    assert floor[3] == f"{attribute_floor(ranking):.2f}"
    assert floor[6] == f"{ranking['none'].metrics['risk.attributes'].value:.0%}"


@pytest.mark.slow
@pytest.mark.parametrize("method", sorted(ENTERED & {*METHODS} - {"k-same"}))
def test_a_method_gives_today_what_its_entry_says(ranking, data, dlib_weights, method):
    options = {"benchmark": "lfw-1000", "suite": "embedded", "attackers": "dlib", "limit": 4}
    run = bench.run(method, data / "lfw-1000", only=["sid", "reid"], **options)
    entry = ranking[method]
    assert run.method.parameters == entry.method.parameters
    # `cloak` follows its gradients' signs, so another processor's rounding moves it by 0.05.
    tolerance = 0.1 if method == "cloak" else 0.03
    for figure in ("distance.dlib", "sid"):
        today, then = ([s.figures[figure] for s in each.samples[:4]] for each in (run, entry))
        assert today == pytest.approx(then, abs=tolerance)


def test_a_board_of_earlier_attacks_shows_the_papers_metrics_and_no_ranking(boards):
    entry, *_ = boards["celeba-hq", 50].values()
    page = (entry.folder.parent / "README.md").read_text()
    headers = [line for line in page.splitlines() if line.startswith("| Method |")]
    assert "privacy and score are overstated" in page
    assert "| Overall" in headers[0]
    assert not any(word in page for word in ("| Rank |", "| Privacy", "| Score", "## The attacks"))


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
