"""Our own methods against `tests/baselines/`, under the rules in our pyproject.toml."""

import json

import pytest

import bench


@pytest.fixture
def gate(cli, root, data):
    def verdict(method, **parameters):
        run = bench.run(method, data / "celeba-hq", parameters=parameters, limit=8)
        baseline, rules = root / "tests/baselines" / method, root / "pyproject.toml"
        done = cli("compare", baseline, run.folder, "--config", rules, "--json")
        print(done.stdout, done.stderr)
        return done.exit_code, json.loads(done.stdout)["verdict"]

    return verdict


@pytest.mark.parametrize(
    "method", ["blur", "template", pytest.param("fluid-tangent", marks=pytest.mark.slow)]
)
def test_a_method_is_no_worse_than_its_baseline(gate, method):
    assert gate(method) == (0, "pass")


@pytest.mark.parametrize(
    ("method", "weakened"),
    [
        ("blur", {"sigma": 0.01}),
        pytest.param("fluid-tangent", {"opt_steps": 1, "max_angle": 0.1}, marks=pytest.mark.slow),
    ],
)
def test_a_weakened_method_fails(gate, method, weakened):
    assert gate(method, **weakened) == (1, "fail")
