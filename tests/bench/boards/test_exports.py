"""`bench table` and `bench plot`."""

import re
import subprocess
from itertools import combinations
from pathlib import Path

import pytest
from PIL import Image

from bench.results.run_folder import load_run
from methods.registry import METHODS
from tests.conftest import program
from tests.variants import variant, with_attack, without_attack

HOSTILE = r"λ=0.1 --x \input{y} 5% & $z$_ #[a]~^ <é>"


def cells(text):
    rows = (line.removesuffix(r" \\").split(" & ") for line in text.splitlines() if " & " in line)
    return {row[0]: row[1:] for row in rows}


def test_the_table_has_arrows_the_best_in_bold_and_the_controls_apart(cli, runs):
    columns = "privacy,utility_graded,risk.naive"
    text = cli("table", *runs.values(), "--columns", columns, "--no-intervals").stdout
    table, blur = cells(text), load_run(runs["blur"]).metrics
    assert table.pop("Method") == [
        r"Privacy $\uparrow$", r"Graded utility $\uparrow$", r"Risk, naive $\downarrow$"
    ]  # fmt: skip
    assert table["blur"] == [
        rf"\textbf{{{blur['privacy'].value:.3f}}}",
        f"{blur['utility_graded'].value:.3f}",
        rf"\textbf{{{blur['risk.naive'].value:.3f}}}",
    ]
    assert text.split(r"\midrule")[2].split(r" \\")[0].split(" & ") == [
        "\nnone$^\\dagger$", "0.000", "1.000", "1.000"
    ]  # fmt: skip
    assert re.search(
        r"\\caption\{Face de-identification on 12 images of celeba-hq.*a line-up of 11", text
    )


def test_methods_that_the_images_cannot_tell_apart_tie(cli, runs):
    def marked(*names):
        options = ("--columns", "privacy,ssim", "--no-intervals")
        text = cli("table", *(runs[name] for name in names), *options).stdout
        found = {
            name: re.findall(r"textbf|underline", "".join(r)) for name, r in cells(text).items()
        }
        return found, "tie for the best" in text

    assert marked("weak", "near") == (
        {
            "Method": [],
            "blur sigma=0.01": ["underline", "textbf"],
            "blur sigma=0.011": ["underline"],
        },
        True,
    )


def test_a_slightly_higher_value_is_not_bold(cli, runs):
    turns = iter(range(12))

    def wobbled(figures):
        return figures | {"sid": figures["sid"] + (0.11 if next(turns) % 2 else -0.1)}

    other = variant(runs["blur"], "other", wobbled)
    table = cells(cli("table", runs["blur"], other, runs["weak"], "--columns", "sid").stdout)
    assert load_run(other).metrics["sid"].value > load_run(runs["blur"]).metrics["sid"].value
    assert [name for name, [sid] in table.items() if "underline" in sid] in (
        ["blur", "other"], ["other", "blur"]
    )  # fmt: skip
    assert "textbf" not in str(table)


def test_a_row_is_renamed_by_its_name_or_its_folder(cli, runs):
    renames = ("--rename", "blur sigma=0.01=Ours, λ=1", "--rename", f"{runs['blur']}=Blur & co")
    text = cli("table", runs["blur"], runs["weak"], *renames).stdout
    assert set(cells(text.replace(r"\&", "and"))) == {"Method", r"Ours, $\lambda$=1", "Blur and co"}
    clash = cli("table", runs["blur"], runs["weak"], "--rename", "blur sigma=0.01=blur")
    assert (clash.exit_code, "same name" in clash.stderr) == (2, True)


def test_a_run_that_skipped_an_attack_is_never_the_best(cli, runs):
    skipping = without_attack(runs["blur"], "blur", "reversal")
    text = cli("table", skipping, with_attack(runs["blur"], "honest")).stdout
    assert not re.search("textbf|underline", text)  # the other is left without a rival
    assert "Not ranked: blur (did not face reversal)" in text


def test_a_boards_folder_gives_the_boards_table_with_its_names(cli, runs):
    cli("leaderboard", "--new-board", "--add", runs["blur"], "--name", "Ours")
    [board] = Path("leaderboards").glob("*/")
    assert cli("table", board, "--out", "t.tex").exit_code == 0
    assert Path("t.tex").read_text() == (board / "table.tex").read_text()
    assert list(cells(Path("t.tex").read_text())) == ["Method", "Ours"]


def test_a_run_beside_its_own_entry_is_one_row(cli, runs):
    cli("leaderboard", "--new-board", "--add", runs["blur"], "--name", "Ours")
    [board] = Path("leaderboards").glob("*/")
    text = cli("table", runs["blur"], board, runs["weak"]).stdout
    assert set(cells(text)) == {"Method", "Ours", "blur sigma=0.01"}
    text = cli("table", board, runs["blur"], "--rename", f"{runs['blur']}=Mine").stdout
    assert list(cells(text)) == ["Method", "Mine"]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("table --columns privcy", "Did you mean privacy"),
        ("table --columns realism", "No run has a value for realism"),
        ("table --columns ,", "Name the table's metrics"),
        ("table --out mine.tex", "didn't write it"),
        ("table --out new.png", "ends in .tex"),
        ("table --rename blurr=Ours", "one of: blur"),
        ("table --rename blur=", "OLD=NEW"),
        ("grid --out mine.png", "didn't write it"),
        ("grid --out new.svg", "End it in .pdf, .png."),
        ("grid --photo nobody.jpg", "is not in the samples.csv"),
        ("grid --photo 25 --seed 1", "leave out --count and --seed"),
        ("plot --y qqq", "Known: "),
        ("plot --out new.pdf --out mine.png", "didn't write it"),
        ("plot --out new.pdf --out new.jpg", "End it in .pdf"),
    ],
)
def test_wrong_usage_is_one_message_and_writes_nothing(cli, runs, command, message):
    own = dict.fromkeys(["mine.png", "mine.tex"], "mine")
    for name, text in own.items():
        Path(name).write_text(text)
    done = cli(*command.split(), runs["blur"])
    assert (done.exit_code, message in done.stderr) == (2, True), done.stderr
    assert {path.name: path.read_text() for path in Path().iterdir()} == own


@pytest.mark.slow
@pytest.mark.parametrize("more", [[], ["--columns", "score,psnr_db,delta_mean.Smiling,ssim"]])
def test_the_table_compiles_and_fits_the_page(cli, runs, more):
    others = [with_attack(runs["weak"], HOSTILE[:20]), variant(runs["near"], HOSTILE[20:])]
    others.append(variant(runs["blur"], "tuned", seen=["embedded-recogniser"]))
    folders = [runs["none"], runs["blur"], *others]
    assert cli("table", *folders, *more, "--caption", HOSTILE, "--out", "t.tex").exit_code == 0
    Path("paper.tex").write_text(
        r"\documentclass{article}\usepackage[margin=2cm]{geometry}\usepackage{booktabs}"
        r"\begin{document}Text.\input{t}\end{document}"
    )
    command = [program("pdflatex"), "-interaction=nonstopmode", "-halt-on-error", "paper"]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    assert (done.returncode, "Overfull" in done.stdout) == (0, False), done.stdout
    assert Path("paper.pdf").read_bytes().startswith(b"%PDF")


def test_the_plot_comes_as_pdf_and_png_and_can_be_made_again(cli, runs):
    named = variant(runs["blur"], HOSTILE)
    assert cli("plot", named, runs["none"]).exit_code == 0
    pdf = Path("plot.pdf").read_bytes()
    assert (pdf[:4], b"/Type3" in pdf) == (b"%PDF", False)
    with Image.open("plot.png") as image:
        assert image.width > 1500
        assert (0, 114, 178, 255) in {colour for _, colour in image.getcolors(1 << 20)}
    assert cli("plot", named, runs["none"]).exit_code == 0
    assert Path("plot.pdf").read_bytes() == pdf


def test_every_method_is_named_apart(cli, runs, browser, tmp_path):
    # On four spots, so that they are more crowded than on any board.
    folders = [variant([*runs.values()][n % 4], name) for n, name in enumerate(METHODS)]
    assert (
        cli("plot", *folders, "--x", "risk.naive", "--y", "ssim", "--out", "p.svg").exit_code == 0
    )
    browser.get((tmp_path / "p.svg").as_uri())
    boxes = dict(
        browser.execute_script(
            "return [...document.querySelectorAll('text')].reverse().map(t => [t.textContent,"
            " t.getBoundingClientRect().toJSON()])"
        )
    )
    assert {"Risk, naive (lower is better)", "SSIM (higher is better)", "negative†"} <= set(boxes)
    named = [box for text, box in boxes.items() if text.rstrip("†") in METHODS]
    assert len(named) == len(METHODS)
    width = browser.execute_script("return document.documentElement.getBoundingClientRect().width")
    assert all(0 <= box["left"] < box["right"] <= width for box in named)
    for a, b in combinations(named, 2):
        across, down = a["left"] < b["right"], a["top"] < b["bottom"]
        assert not (across and down and b["left"] < a["right"] and b["top"] < a["bottom"])
