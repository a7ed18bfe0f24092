import csv
import json
from pathlib import Path

import pytest
from typer.main import get_command

from bench.cli import app
from bench.suites.suite import load_suite
from bench.sweeps.plan import BUILT_IN, load_sweep, points
from methods.baselines import EachPhoto


def test_a_grid_gives_a_table_and_a_curve_and_resumes(cli, photos, monkeypatch):
    command = ("sweep", "--method", "blur", "--data", photos, "--out", "sweep", "--json", "--grid")
    first = json.loads(cli(*command, "sigma=0.005,0.02").stdout)
    made, deidentify = [], EachPhoto.deidentify
    monkeypatch.setattr(
        EachPhoto, "deidentify", lambda self, *args: made.extend(args[0]) or deidentify(self, *args)
    )
    longer = json.loads(cli(*command, "sigma=0.005,0.02,0.1").stdout)
    assert len(made) == 3
    assert longer["sigma=0.02"] == first["sigma=0.02"]
    sids = [each["metrics"]["sid"]["value"] for each in longer.values()]
    assert sids == sorted(sids)
    assert f"| sigma=0.1 | {sids[2]:.3f} |" in Path("sweep/README.md").read_text()
    for plot in ("privacy", "tradeoff"):
        assert all(f">{name}<" in Path(f"sweep/{plot}.svg").read_text() for name in longer)
    assert "other than this sweep" in cli(*command, "margin=0.2").stderr


def test_a_sweep_takes_every_option_of_run():
    commands = get_command(app).commands
    run, sweep = ({o for p in commands[name].params for o in p.opts} for name in ("run", "sweep"))
    assert run <= sweep


def test_a_sweep_is_plotted_as_one_curve_for_each_other_setting(cli, photos, monkeypatch):
    options = ("--data", photos, "--only", "ssim", "--only", "psnr_db")
    grids = ("--grid", "blocks=12,4,8", "--grid", "margin=0,0.2")
    assert cli("sweep", "--method", "pixelate", *grids, *options, "--out", "sweep").exit_code == 0
    cli("run", "--method", "mask", *options, "--out", "mask")
    charts = []
    monkeypatch.setattr("bench.boards.exports.encoded", lambda c, _: charts.append(c) or b"")
    assert cli("plot", "sweep", "mask").exit_code == 0
    lines, markers = charts[0].lines, charts[0].markers
    assert {line.label for line in lines} == {"pixelate margin=0.0", "pixelate margin=0.2"}
    for line in lines:
        on_it = {each.at: each.label for each in markers if each.style == line.style}
        assert [on_it[at] for at in line.points] == ["blocks=4‡", "blocks=8‡", "blocks=12‡"]
    assert len({each.style for each in markers}) == 3
    assert ">pixelate margin=0.2<" in Path("sweep/tradeoff.svg").read_text()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[grid]\nsigma = [0.1, 7]", "sigma=7"),
        ("[grid]\nsgima = [0.1]", "Did you mean sigma"),
        ("[gird]\nsigma = [0.1]", "Did you mean grid"),
        ("[[variants]]\nparamters = {}", "Did you mean parameters"),
        ("[scale]\nsgima = [2]", "Did you mean sigma"),
        ("[grid]\nsigma = [0.1, 0.1]", "twice"),
        ("", "needs [grid]"),
    ],
)
def test_a_mistake_is_found_before_any_run(cli, text, message):
    Path("s.toml").write_text(f'format_version = 1\ntitle = "t"\nmethod = "blur"\n{text}')
    done = cli("sweep", "s.toml")
    assert done.exit_code == 2
    assert message in done.stderr
    assert not Path("runs").exists()


def test_the_shipped_sweeps_are_the_papers_tables():
    def values(name, *keys, suite="paper"):
        chosen = load_suite(suite)
        found = (
            chosen.parameters(p.method, p.parameters) for p in points(load_sweep(name), {}, chosen)
        )
        return [tuple(getattr(each, key) for key in keys) for each in found]

    weights = ("lambda_id", "lambda_attr", "lambda_mask")
    assert values("fluid-table2", *weights) == [(1, 1, 0.5), (0, 1, 0.5), (1, 0, 0.5), (1, 1, 0)]
    assert values("fluid-table4", *weights) == [
        (1, 1, 1), (0.5, 1, 1), (1.5, 1, 1), (1, 0.5, 1), (1, 1.5, 1), (1, 1, 0.5), (1, 1, 1.5),
    ]  # fmt: skip
    assert values("fluid-table5", "strength") == [(n,) for n in range(100, 1001, 100)]
    assert values("fluid-table6", "opt_steps") == [(n,) for n in range(10, 61, 10)]
    assert [len(values(name, suite="embedded")) for name in BUILT_IN] == [4, 5, 7, 10, 6, 6]


def test_a_tangent_edit_keeps_the_norm_and_a_linear_one_does_not(cli, photos):
    quick = ("-p", "opt_steps=3", "-p", "denoise_steps=2", "-p", "inversion_steps=2")
    done = cli(
        "trajectories",
        "--data",
        photos,
        "--limit",
        2,
        "--out",
        "paths",
        *quick,
        "-p",
        "strength=1000",
    )
    assert done.exit_code == 0
    with Path("paths/points.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["image"] == "0"]
    linear, tangent = (
        [float(row["norm"]) for row in rows if row["method"] == f"fluid-{edit}"]
        for edit in ("linear", "tangent")
    )
    assert tangent == pytest.approx([tangent[0]] * 4, rel=1e-4)
    assert linear[-1] > 1.2 * linear[0]
    assert len(list(Path("paths").glob("*.svg"))) == 4
