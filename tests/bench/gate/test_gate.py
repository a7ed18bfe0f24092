import json
import shutil
import subprocess
from pathlib import Path

import pytest

import bench


def verdicts(done):
    return {(c["figure"], c["rule"][:2]): c["verdict"] for c in json.loads(done.stdout)["checks"]}


def test_the_same_run_passes_against_its_baseline(cli, runs):
    assert cli("baseline", runs["blur"], "baseline").exit_code == 0
    assert {p.name for p in Path("baseline").iterdir()} == {
        "entry.json",
        "result.json",
        "samples.csv",
    }
    Path("summary.md").write_text("earlier step\n")
    done = cli("compare", "baseline", runs["blur"], "--summary", "summary.md")
    assert done.exit_code == 0
    assert Path("summary.md").read_text().startswith("earlier step\n\n## deidbench gate: pass")
    assert "| reid.consensus2 |" in Path("summary.md").read_text()
    assert "holds more than a baseline" in cli("baseline", runs["blur"], runs["weak"]).stderr


def test_each_figure_is_judged_in_its_own_direction(cli, runs):
    weakened, strengthened = (
        cli("compare", runs[old], runs[new], "--json")
        for old, new in [("blur", "weak"), ("weak", "blur")]
    )
    assert weakened.exit_code == strengthened.exit_code == 1
    for figure, privacy in [("sid", True), ("reid.embedded-recogniser", True), ("pose", False)]:
        found = [verdicts(done)[figure, "ch"] for done in (weakened, strengthened)]
        assert found == (["fail", "pass"] if privacy else ["pass", "fail"])


def test_too_few_images_are_inconclusive_and_it_says_how_many_would_do(cli, runs):
    done = cli("compare", runs["weak"], runs["near"], "--gate", "reid")
    assert done.exit_code == 1
    assert "gate: inconclusive" in done.stdout
    assert 72 <= int(done.stdout.split("About ")[1].split()[0]) <= 100
    assert cli("compare", runs["weak"], runs["near"], "--gate", "sid").exit_code == 0


def test_a_limit_applies_to_the_confidence_bound(cli, runs):
    def verdict(run, limit):
        done = cli(
            "compare", runs[run], runs[run], "--at-most", f"reid.consensus2={limit}", "--json"
        )
        return verdicts(done)["reid.consensus2", "at"], done.exit_code

    assert verdict("blur", 0.6) == ("pass", 0)
    assert verdict("blur", 0.2) == ("inconclusive", 1)
    assert verdict("weak", 0.2) == ("fail", 1)


def test_rules_come_from_pyproject_and_flags_override_them(cli, runs):
    Path("pyproject.toml").write_text(
        '[project]\nname = "x"\n[tool.deidbench]\ngate = ["sid", "ssim"]\ntolerance = 2\n'
        "at_least.detect.mtcnn = 0.5\n"
    )
    done = cli("compare", runs["blur"], runs["weak"], "--json")
    assert (done.exit_code, [name for name, _ in verdicts(done)]) == (
        0,
        ["sid", "ssim", "detect.mtcnn"],
    )
    assert cli("compare", runs["blur"], runs["weak"], "--tolerance", "sid=0.1").exit_code == 1
    Path("pyproject.toml").write_text(
        "[tool.deidbench]\ngate = ['sid']\ntolerance.sid = 2\nat_most.reid.consensus2 = 1"
    )
    for flags in ("", "--tolerance 0.1", "--at-most reid=0.1", "--tolerance rank1=0"):
        assert cli("compare", runs["blur"], runs["weak"], *flags.split()).exit_code == bool(flags)
    Path("pyproject.toml").write_text("[tool.deidbench]\nat-most = {reid = 0.1}")
    assert "Did you mean at_most" in cli("compare", runs["blur"], runs["blur"]).stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--at-most ried=0.1", "Did you mean reid"),
        ("--at-most reid.dlib=0.1", "Unknown metric"),
        ("--at-most reid=5%", "METRIC=NUMBER"),
        ("--at-most reid=nan", "METRIC=NUMBER"),
        ("--tolerance sdi=0.1", "Unknown metric"),
        ("--tolerance -1", "0 or more"),
    ],
)
def test_a_rule_that_would_check_nothing_is_refused(cli, runs, flags, message):
    done = cli("compare", runs["blur"], runs["blur"], *flags.split())
    assert done.exit_code == 2
    assert message in done.stderr


def test_outputs_that_gain_a_face_count_in_reid_detected(cli, runs):
    done = cli("compare", runs["blur"], runs["weak"], "--gate", "reid_detected", "--json")
    for check in json.loads(done.stdout)["checks"]:
        assert (
            check["interval"][0] <= check["candidate"] - check["baseline"] <= check["interval"][1]
        )
    assert done.exit_code == 1


def test_a_figure_that_is_null_never_passes(cli, runs):
    for flags in (["--gate", "reid.consensus3"], ["--at-most", "verify_fmr01=1"]):
        assert "inconclusive" in cli("compare", runs["blur"], runs["blur"], *flags).stdout


def test_other_images_judges_or_attackers_are_refused_by_name(cli, runs, data, root, dlib_weights):
    hq, suite = data / "celeba-hq", (root / "bench/suites/embedded.toml").read_text()
    Path("s.toml").write_text(
        suite.replace('sid = "embedded-recogniser"', 'sid = "embedded-recogniser-2"')
    )
    other = bench.run("blur", hq, limit=2, suite="s.toml").folder
    message = cli("compare", runs["blur"], other).stderr
    assert "protocol (the sid model)" in message
    assert "12 of celeba-hq against 2 of celeba-hq" in message
    plain, dlib, strict = (
        bench.run("blur", hq, limit=2, attackers=each, out=f"run{i}").folder
        for i, each in enumerate([(), "dlib", "dlib@0.3"])
    )
    assert "has no reid.dlib" in cli("compare", dlib, plain).stderr
    assert "threshold of dlib" in cli("compare", dlib, strict).stderr


def test_an_incomplete_candidate_fails(cli, photos):
    shutil.copytree(photos, "outputs")
    whole = bench.score(photos, "outputs").folder
    Path("outputs/a.png").unlink()
    part = bench.score(photos, "outputs").folder
    assert (cli("compare", whole, part).exit_code, cli("compare", part, whole).exit_code) == (1, 2)
    assert "incomplete" in cli("leaderboard", "--add", part).stderr


def test_the_shipped_workflow_is_valid(root, actionlint):
    done = subprocess.run([actionlint, root / "examples/github-workflow.yml"], capture_output=True)
    assert (done.returncode, done.stdout) == (0, b"")
