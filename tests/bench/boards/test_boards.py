import csv
import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

import bench
from bench.boards.recompute import mismatches
from bench.results.lineup import Lineup
from bench.results.run_folder import load_run
from bench.scoring.aggregate import from_rows
from bench.scoring.declared.reidentification import panel_findings
from metrics.intervals import as_first_released

HOSTILE = "=cmd|<b>x</b> [a](http://x) \\input{y} 5% & $z$_"


@pytest.fixture(scope="module")
def entered(cli, runs, tmp_path_factory):
    boards = tmp_path_factory.mktemp("entered") / "leaderboards"
    added = (word for run in runs.values() for word in ("--add", run))
    assert cli("leaderboard", "--dir", boards, "--new-board", *added).exit_code == 0
    return boards


@pytest.fixture
def board(entered):
    shutil.copytree(entered, "leaderboards")
    [folder] = Path("leaderboards").glob("*/")
    return folder


def rows(board):
    table = (board / "README.md").read_text().split("## ")[1]
    cells = [line.strip("|").split(" | ") for line in table.splitlines() if line.startswith("| ")]
    return {row[1]: [each.strip() for each in row] for row in cells[1:]}


def files(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_a_board_ranks_marks_ties_and_says_what_it_is(cli, runs, board):
    cli("leaderboard", "--add", runs["blur"], "--name", "twin")
    ranks = {name: row[0] for name, row in rows(board).items()}
    assert (ranks["blur"], ranks["twin"], ranks["none"]) == ("1=", "1=", "3=")
    assert rows(board)["none"][-2:] == ["control", "yes"]
    assert rows(board)["blur sigma=0.01"][-2:] == ["", ""]
    page = (board / "README.md").read_text()
    assert "# 12 images of celeba-hq, embedded suite" in page
    assert "can't be compared with the papers'" in page
    assert "bench run --method blur -p sigma=0.01 --data celeba-hq --limit 12" in page
    assert {p.name for p in board.glob("*/*")} == {"entry.json", "result.json", "samples.csv"}


def test_the_pages_depend_on_the_entries_alone(cli, runs, board):
    for run in reversed(runs.values()):
        cli("leaderboard", "--add", run, "--dir", "again")
    assert sorted(files("again").values()) == sorted(files("leaderboards").values())


def test_other_images_get_a_board_of_their_own_only_when_asked(cli, board, photos):
    run = bench.run("blur", photos).folder
    before, done = files("leaderboards"), cli("leaderboard", "--add", run)
    assert (done.exit_code, files("leaderboards")) == (2, before)
    assert f"{board.name}: it differs in images" in done.stderr
    assert "as a new board" in cli("leaderboard", "--add", run, "--new-board").stdout
    [other] = Path("leaderboards").glob("photos-3-embedded-*")
    assert len(rows(board)) == 4
    shutil.move(other / "blur", board / "stray")
    (board / "stray/entry.json").write_text('{"name": "stray"}')
    assert "differs from" in cli("leaderboard", "--check").stderr


@pytest.mark.parametrize(
    ("file", "change", "message"),
    [
        (
            "blur/result.json",
            lambda r: r["metrics"]["sid"].update(value=1.5),
            "sid states value 1.5",
        ),
        ("blur/result.json", lambda r: r["metrics"]["ssim"].update(high=2), "ssim states high"),
        ("blur/result.json", lambda r: r["method"].update(seen=["embedded-recogniser"]), "seen"),
        (
            "none/result.json",
            lambda r: r["reidentification"]["panel"]["embedded-recogniser"].update(threshold=-1),
            "contradicts its distance",
        ),
        ("blur/result.json", lambda r: r.update(seconds_per_image=9), "README.md is stale"),
        ("blur/entry.json", lambda r: r.update(name="best"), "utility.svg is stale"),
    ],
)
def test_check_finds_a_changed_figure_or_a_stale_page(cli, board, file, change, message):
    content = json.loads((board / file).read_text())
    change(content)
    (board / file).write_text(json.dumps(content))
    before, done = files("leaderboards"), cli("leaderboard", "--check")
    assert done.exit_code == 1
    assert message in done.stdout
    assert files("leaderboards") == before


def test_check_says_what_it_could_not_recompute(cli, board):
    done = cli("leaderboard", "--check")
    assert done.exit_code == 0
    assert "Can't be recomputed from samples.csv: delta_mean, delta_var, dsys" in done.stdout


def test_an_entry_or_a_users_page_is_not_overwritten_unasked(cli, runs, board):
    assert "--replace" in cli("leaderboard", "--add", runs["weak"], "--name", "blur").stderr
    assert cli("leaderboard", "--add", runs["weak"], "--name", "blur", "--replace").exit_code == 0
    assert rows(board)["blur"][2] == rows(board)["blur sigma=0.01"][2]
    Path("README.md").write_text("mine")
    assert cli("leaderboard", "--add", runs["weak"], "--dir", ".").exit_code == 2
    assert Path("README.md").read_text() == "mine"


def test_a_method_whose_sid_is_seen_is_listed_and_not_ranked(cli, photos):
    Path("m.py").write_text(
        "def deidentify(image):\n    return image.reduce(8).resize(image.size)\n"
        "deidentify.seen = ['embedded-recogniser']"
    )
    cli("leaderboard", "--new-board", "--add", bench.run("m.py", photos).folder)
    [row] = rows(next(Path("leaderboards").glob("*/"))).values()
    assert (row[0], row[-1]) == ("unranked", "")
    assert "\\*" in row[2]


def test_names_stay_text(cli, runs):
    cli("leaderboard", "--new-board", "--add", runs["blur"], "--name", HOSTILE)
    [board] = Path("leaderboards").glob("*/")
    escaped = r"=cmd\|\<b\>x\</b\> \[a\](http\://x) \\input{y} 5% \& \$z\$\_"
    assert escaped in rows(board)
    assert r"\textbackslash{}input\{y\} 5\% \& \$z\$\_" in (board / "tables.tex").read_text()
    with (board / "figures.csv").open() as file:
        assert {row["method"] for row in csv.DictReader(file)} == {f"'{HOSTILE}"}
    assert HOSTILE in list(ElementTree.parse(board / "privacy.svg").getroot().itertext())


def test_an_entry_of_the_first_release_keeps_the_interval_that_it_had(data):
    def rewrite(folder, with_hashes):
        run = load_run(folder)
        rows = [
            run.samples[0].model_copy(
                update={
                    "file": f"{n}.jpg",
                    "person": None,
                    "source_hash": f"a{n}" if with_hashes else None,
                    "figures": run.samples[0].figures | {"detect.dlib-hog": 0.0},
                }
            )
            for n in range(30)
        ]
        with as_first_released():
            metrics = from_rows(rows, Lineup.of(run))
        assert (metrics["detect"].low, metrics["detect"].high) == (0.5, 0.5)
        panel = run.reidentification.panel
        found = panel_findings(rows, panel, list(panel))
        changed = {"samples": rows, "metrics": metrics, "reidentification": found}
        return mismatches(run.model_copy(update=changed))[0]

    folder = bench.run("none", data / "celeba-hq", limit=1).folder
    assert rewrite(folder, with_hashes=False) == []
    assert "detect states low 0.5" in " ".join(rewrite(folder, with_hashes=True))
