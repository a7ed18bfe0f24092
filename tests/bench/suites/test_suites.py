from pathlib import Path

import pytest

import bench


@pytest.fixture
def edited_suite(root):
    def edit(old, new):
        text = (root / "bench/suites/embedded.toml").read_text()
        assert old in text
        Path("suite.toml").write_text(text.replace(old, new))
        return "suite.toml"

    return edit


def test_other_judges_are_another_protocol(photos, edited_suite):
    run = bench.run("none", photos, suite=edited_suite('"dlib-hog", "mtcnn"', '"mtcnn"'))
    assert run.protocol != bench.run("none", photos).protocol
    assert "detect.dlib-hog" not in run.metrics


def test_a_suite_sets_defaults_which_a_parameter_overrides(photos, edited_suite):
    suite = edited_suite(
        "[methods.fluid]", "[methods.blur]\nsigma = 0.3\nmargin = 0.3\n[methods.fluid]"
    )
    run = bench.run("blur", photos, suite=suite, parameters={"margin": 0})
    assert run.method.parameters == {"sigma": 0.3, "margin": 0}
    assert run.protocol == bench.run("none", photos).protocol


def test_figures_from_a_model_that_the_method_saw_are_marked(photos, cli, monkeypatch):
    monkeypatch.setattr("methods.baselines.EachPhoto.seen", ["embedded-recogniser"])
    run = bench.run("blur", photos)
    seen = {name for name, metric in run.metrics.items() if metric.seen}
    assert {"sid", "overall", "reid.embedded-recogniser", "reid.consensus2"} <= seen
    assert not {"gender", "detect", "reid.embedded-recogniser-2"} & seen
    printed = cli("run", "--method", "blur", "--data", photos).stdout.splitlines()
    assert [line.count("*") for line in printed if line.startswith("blur ")] == [2]
    [headline] = [row for row, line in enumerate(printed) if "privacy (upper bound)" in line]
    assert [cell.endswith("*") for cell in printed[headline + 1].split()] == [True, True, False]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("gaze =", "gase =", "Did you mean gaze"),
        ('sid = "embedded-recogniser"', 'sid = "arcfaec"', "Did you mean arcface"),
        ('sid = "embedded-recogniser"', 'sid = "mtcnn"', "mtcnn can't serve as Recogniser"),
        ("[methods.fluid]", "[methods.fliud]", "Did you mean fluid"),
        ("recogniser-2", "recogniser", "names a recogniser twice"),
        ('"embedded-recogniser-2"', '"mtcnn"', "mtcnn can't serve as Attacker"),
        ("frame =", "fram =", "Did you mean frame"),
        ("format_version = 1", "format_version = 2", "format_version"),
        ("[models]", "[models", "line"),
    ],
)
def test_a_wrong_suite_is_an_error_and_never_a_substitution(
    photos, edited_suite, old, new, message
):
    with pytest.raises(bench.UsageError, match=message):
        bench.run("none", photos, suite=edited_suite(old, new))


@pytest.mark.parametrize("name", ["embedded", "standard"])
def test_a_removed_suite_is_refused_with_its_successor(cli, name):
    done = cli("list", "blur", "--suite", f"{name}-v1")
    assert (done.exit_code, f"Use {name}," in done.stderr) == (2, True)
