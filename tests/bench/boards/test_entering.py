"""A benchmark's board: entering it, scoring it again, and its web page."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from PIL import Image
from selenium.webdriver.common.by import By

import bench
from bench.attacks.registry import ATTACKS
from bench.boards.entries import about, load_board
from bench.results.run_folder import load_run
from hatch_build import abridge
from tests.own_benchmark import pinned

BOARD = Path("leaderboards/mine")
CODE = "https://example.org/code_(1)?a=1&b=2"
HOSTILE = '<img src=x onerror="document.title=1">'


@pytest.fixture(scope="module")
def made(people, tmp_path_factory):
    """mine.toml, and two runs on it."""
    folder = tmp_path_factory.mktemp("made")
    benchmark = pinned(people, folder)
    for method in ("blur", "mask"):
        bench.run(method, people, benchmark=benchmark, out=folder / "kept" / method)
    return folder


@pytest.fixture(scope="module")
def entered(cli, made):
    add = "leaderboard", "--dir", made / "leaderboards", "--add"
    cli(*add, made / "kept/mask", "--new-board")
    assert cli(*add, made / "kept/blur", "--code", CODE).exit_code == 0
    return made / "leaderboards"


@pytest.fixture
def board(made, entered):
    shutil.copytree(made / "kept", "kept")
    shutil.copytree(entered, "leaderboards")
    return BOARD


@pytest.fixture
def rescore(cli, made, people, board):
    words = "--rescore", "kept", "--benchmark", made / "mine.toml", "--data", people
    return lambda: cli("leaderboard", *words)


def files(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("[!.]*") if path.is_file()}


def test_an_empty_folder_starts_from_the_published_entries(cli, made, board, monkeypatch):
    for entry in board.glob("*/"):
        abridge(entry, Path("wheel/mine", entry.name))
    shutil.rmtree("leaderboards")
    monkeypatch.setattr("bench.boards.admission.PUBLISHED", Path("wheel"))
    before = files("wheel")
    clash = cli("leaderboard", "--add", "kept/blur", "--name", "mask")
    assert "has an entry named mask" in clash.stderr
    assert not board.exists()
    done = cli("leaderboard", "--add", "kept/blur", "--name", "Ours")
    assert "from its 2 published entries" in done.stdout
    assert list(load_board(board).runs) == ["blur", "mask", "Ours"]
    assert about(load_run(board / "blur")).links == {"code": CODE}
    checked = cli("leaderboard", "--check")
    assert (files("wheel"), checked.exit_code) == (before, 0)
    assert "Not recomputed: 2 entries" in checked.stdout
    assert cli("compare", board / "blur", "kept/blur").exit_code == 0
    assert cli("compare", board / "mask", "kept/blur").exit_code == 1
    assert cli("table", board, "--columns", "score,sid,rank1.embedded-recogniser").exit_code == 0


def test_the_published_board_can_be_had_without_entering(cli, board, monkeypatch):
    shutil.move("leaderboards", "wheel")
    Path("wheel/mine").rename("wheel/london")
    monkeypatch.setattr("bench.boards.admission.PUBLISHED", Path("wheel"))
    assert "These have: london." in cli("leaderboard", "--benchmark", "../kept").stderr
    assert cli("leaderboard", "--benchmark", "london").exit_code == 0
    shutil.rmtree("leaderboards/london/mask")
    assert cli("leaderboard", "--benchmark", "london").exit_code == 0
    assert list(load_board(Path("leaderboards/london")).runs) == ["blur"]


def test_a_run_that_fits_no_board_is_told_why(cli, made, people, runs, board):
    part = bench.run("mask", people, benchmark=made / "mine.toml", limit=4).folder
    for run, reason in (
        (part, "mine: it differs in --limit (the board has 12 photos, the run 4)"),
        (
            runs["blur"],
            "mine: it differs in --benchmark (the board has mine version 1, the run none",
        ),
    ):
        done = cli("leaderboard", "--add", run)
        assert (done.exit_code, reason in done.stderr) == (2, True), done.stderr
    assert list(Path("leaderboards").glob("*/")) == [board]
    shutil.rmtree("leaderboards")
    assert "--new-board" in cli("leaderboard", "--add", runs["blur"]).stderr


def test_an_entry_records_its_outputs_and_where_its_code_is(cli, board):
    blur, mask = (json.loads((board / n / "entry.json").read_text()) for n in ("blur", "mask"))
    assert (blur["links"], blur["outputs_hash"] == mask["outputs_hash"]) == ({"code": CODE}, False)
    assert f"[code](<{CODE}>)" in (board / "README.md").read_text()
    done = cli("leaderboard", "--add", "kept/mask", "--paper", "javascript:alert(1)")
    assert "--paper: 'javascript:alert(1)' is no address" in done.stderr
    Image.new("RGB", (250, 250)).save(next(Path("kept/mask/images").rglob("*.png")))
    assert "changed after they were scored" in cli("leaderboard", "--add", "kept/mask").stderr


def test_a_board_is_scored_again_from_plain_outputs_and_keeps_what_its_runs_knew(
    cli, board, rescore, monkeypatch
):
    before = load_board(board).runs
    for path in Path("kept/blur/images").rglob("*.png"):
        (plain := Path("plain", *path.parts[3:])).parent.mkdir(parents=True, exist_ok=True)
        Image.open(path).save(plain.with_suffix(".bmp"))
    shutil.rmtree("kept/blur")
    Path("plain").rename("kept/blur")
    stated = (board / "blur/entry.json").read_text()
    (board / "blur/entry.json").write_text(json.dumps(json.loads(stated) | {"is_abridged": True}))
    monkeypatch.setitem(ATTACKS, "naive", replace(ATTACKS["naive"], version=9))
    assert rescore().exit_code == 0
    for name, new in load_board(board).runs.items():
        old = before[name]
        assert new.ladder.revision > old.ladder.revision
        for kept in ("method", "origin", "seconds_per_image", "seed"):
            assert getattr(new, kept) == getattr(old, kept)
        assert new.metrics["score"].value == pytest.approx(old.metrics["score"].value)
    assert (board / "blur/entry.json").read_text() == stated
    assert cli("leaderboard", "--check").exit_code == 0

    finished = files("leaderboards")
    monkeypatch.setattr("bench.execution.runner.scored", None)  # a repeat scores nothing
    assert (rescore().exit_code, files("leaderboards")) == (0, finished)


def test_other_outputs_are_not_scored_in_an_entrys_place(board, rescore):
    before = files("leaderboards")
    shutil.rmtree("kept/blur")
    shutil.copytree("kept/mask", "kept/blur")
    assert "does not hold the outputs whose hash" in rescore().stderr
    assert files("leaderboards") == before
    shutil.rmtree("kept/blur")
    done = rescore()
    assert (done.exit_code, "Scored 1 of 2" in done.stdout) == (1, True)
    assert (board / "blur/result.json").read_bytes() == before[board / "blur/result.json"]


def test_misleading_attack_data_buys_no_privacy(people, made):
    for person in sorted(people.iterdir())[6:14]:  # as if the method did nothing
        shutil.copytree(person, f"others/originals/{person.name}")
        shutil.copytree(person, f"others/outputs/{person.name}")
    options = {"benchmark": made / "mine.toml", "only": "risk"}
    alone = bench.run("blur", people, **options)
    misled = bench.run("blur", people, attack_data="others", out="misled", **options)
    assert misled.metrics["risk"].value >= alone.metrics["risk"].value


def test_the_page_sorts_shows_the_attacks_and_fits_a_phone(cli, board, phone):
    cli("leaderboard", "--add", "kept/mask", "--name", HOSTILE)
    phone.get((board / "index.html").resolve().as_uri())

    def names_after(heading):
        phone.find_element(By.XPATH, f"//button[starts-with(., '{heading}')]").click()
        return [each.text for each in phone.find_elements(By.CSS_SELECTOR, "#ranking tbody th")]

    assert (names_after("Privacy")[-1], names_after("Privacy")[0]) == ("blur", "blur")
    assert names_after("Risk")[-1] == "blur"
    assert names_after("Method") == [HOSTILE, "blur", "mask"]
    phone.find_element(By.LINK_TEXT, "blur").click()
    [opened] = phone.find_elements(By.CSS_SELECTOR, "details[open]")
    metrics = load_run(board / "blur").metrics
    assert f"{metrics['privacy'].set_by} (worst)" in opened.text
    naive = opened.find_element(By.XPATH, ".//tr[starts-with(th, 'risk.naive')]/td")
    assert naive.text.startswith(f"{metrics['risk.naive'].value:.3f}")
    assert opened.find_element(By.LINK_TEXT, "code").get_attribute("href") == CODE
    assert "Predicted attributes" in phone.find_element(By.TAG_NAME, "body").text
    assert phone.find_elements(By.CSS_SELECTOR, "figure svg")
    assert phone.find_elements(By.CSS_SELECTOR, "img, image") == []
    assert phone.execute_script("return document.documentElement.scrollWidth") <= 360
    assert phone.execute_script("return performance.getEntriesByType('resource')") == []


def test_a_users_own_page_is_not_overwritten(cli, board):
    (board / "index.html").write_text("mine")
    assert "was not generated" in cli("leaderboard").stderr
    assert (board / "index.html").read_text() == "mine"
