import json


def test_runs_of_one_method_are_told_apart_by_their_parameters(cli, runs):
    found = json.loads(cli("contrast", runs["blur"], runs["weak"], "--json").stdout)
    assert found["methods"] == ["blur", "blur sigma=0.01"]
    assert "blur sigma=0.01" in cli("contrast", runs["blur"], runs["weak"]).stdout.splitlines()[0]
