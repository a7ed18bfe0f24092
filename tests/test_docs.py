"""The manual's guides run as printed, its links hold, and it stays short."""

import re
import shutil
from pathlib import Path
from urllib.parse import unquote

import pytest

import bench
from bench.benchmarks.definition import BUILT_IN
from bench.results.run_folder import load_result
from tests.guides import DOCS, commands_of, text_of, write_files
from tests.own_benchmark import HEAD, pinned

MANUAL = [DOCS.parent / "README.md", *sorted(DOCS.glob("*.md"))]


def succeed(cli, commands):
    for command in commands:
        done = cli(*command)
        assert done.exit_code == 0, (command, done.output)


@pytest.fixture(scope="module")
def small_lfw(people, tmp_path_factory):
    """A benchmark of six people under the real one's name, and a board with one entry."""
    folder = tmp_path_factory.mktemp("small-lfw")
    file = pinned(people, folder, head=HEAD.replace("mine", "lfw-1000"))
    bench.run("mask", people, benchmark=file, out=folder / "mask")
    return folder


@pytest.fixture
def _as_published(cli, small_lfw, people, monkeypatch):
    monkeypatch.setitem(BUILT_IN, "lfw-1000", small_lfw / "mine.toml")
    monkeypatch.setattr("bench.boards.admission.PUBLISHED", Path("wheel"))
    succeed(cli, [["leaderboard", "--add", small_lfw / "mask", "--dir", "wheel"]])
    shutil.copytree(people, "lfw")
    write_files(text_of("evaluate.md"))


@pytest.mark.usefixtures("_as_published")
def test_a_newcomer_gets_from_an_adapter_to_a_board_a_table_and_a_figure(cli, small_lfw):
    shutil.copytree(small_lfw / "mask/images", "outputs")
    commands = commands_of(text_of("evaluate.md"))
    succeed(cli, commands)
    assert "pixelate" in Path("more.tex").read_text("utf-8")
    for file in ("table.tex", "leaderboards/lfw-1000/index.html"):
        assert all(name in Path(file).read_text("utf-8") for name in ("My method", "mask"))
    assert {Path(file).read_bytes()[:4] for file in ("figure.pdf", "grid.pdf")} == {b"%PDF"}

    readme = text_of("../README.md").partition("docs/evaluate.md")[2].partition("docs/release")[0]
    assert [command in commands for command in commands_of(readme)] == [True] * 3


def test_a_benchmark_of_ones_own_gets_a_board(cli, photos):
    write_files(guide := text_of("extending.md", "A benchmark"))
    succeed(cli, commands_of(guide))
    assert "| mask |" in Path("leaderboards/mine/README.md").read_text("utf-8")


@pytest.mark.parametrize(
    ("heading", "key"), [("A metric", "sharpness"), ("A face recogniser", "reid.Net")]
)
def test_a_plug_in_runs_as_printed(cli, heading, key):
    write_files(guide := text_of("extending.md", heading))
    succeed(cli, commands_of(guide))
    found = [load_result(folder).metrics[key] for folder in Path("runs").iterdir()]
    assert {each.low < each.high for each in found} == {True}


def test_the_gates_guide_passes_the_same_method_and_fails_a_weaker_one(cli, originals):
    shutil.copytree(originals, "photos")
    write_files(text_of("evaluate.md"))
    *_, run, compare = commands = commands_of(text_of("gate.md"))
    succeed(cli, commands)
    shutil.rmtree("runs/second")
    succeed(cli, [[*run, "-p", "factor=2"]])
    done = cli(*compare)
    assert (done.exit_code, done.stdout.splitlines()[0]) == (1, "deidbench gate: fail")


def prose_of(page):
    return re.sub(r"(?s)```.*?```", "", page.read_text("utf-8"))


def leads_somewhere(folder, link):
    file, _, anchor = unquote(link).partition("#")
    if not (target := folder / file).exists():
        return False
    headings = re.findall(r"(?m)^#+ (.*)", prose_of(target)) if anchor else []
    anchors = {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}
    return anchor in {"", *anchors}


def test_every_link_between_pages_holds(root):
    pages = {*MANUAL, *root.glob("*.md"), *root.glob("leaderboards/**/*.md")}
    links = [
        (page, page.name + link if link.startswith("#") else link)
        for page in pages
        for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose_of(page))
    ]
    assert links
    assert [each for each in links if not leads_somewhere(each[0].parent, each[1])] == []


def test_every_page_that_the_code_names_is_there(root):
    folders = ("bench", "examples", "facemodels", "methods", "metrics", "recipes")
    files = [root / "LICENSE"] + [
        path
        for folder in folders
        for path in (root / folder).rglob("*")
        if path.suffix in {".py", ".toml", ".html", ".yml"}
    ]
    links = {
        link
        for path in files
        for link in re.findall(r"docs/[\w-]+\.md(?:#[\w-]+)?", path.read_text("utf-8"))
    }
    assert links
    assert [link for link in links if not leads_somewhere(root, link)] == []


def test_the_manual_holds_at_most_16_000_words():
    assert sum(len(page.read_text("utf-8").split()) for page in MANUAL) <= 16_000
