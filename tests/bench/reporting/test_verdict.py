from bench.reporting.console import run_summary
from bench.results.run_folder import load_run
from tests.variants import variant, with_attack


def opening(folder):
    return " ".join(run_summary(load_run(folder)).split("\n\n")[0].split())


def test_it_says_who_names_how_many_and_what_was_not_tested(runs):
    said = opening(runs["none"])
    assert said.startswith("People can still be recognised. At worst, the naive attack with embed")
    assert "names the person in 12 of 12 outputs (100%" in said
    assert f"Chance is {load_run(runs['none']).metrics['chance_risk'].value:.1%}" in said
    assert "The attacker holds the 12 originals." in said
    assert "Not tested: reversal and trained (add --attack all); parrot (it needs" in said
    assert "hair, clothes and background (risk.context, in --suite standard)" in said


def test_it_names_the_attack_that_set_privacy(runs):
    folder = with_attack(runs["blur"], "undone")
    assert "At worst, the reversal attack" in opening(folder)
    assert "Not tested: trained" in opening(folder)
    lines = [line.split()[:2] for line in run_summary(load_run(folder)).splitlines()]
    assert ["reversal", "100%"] in lines
    assert lines.index(["Method", "Score"]) < lines.index(["Method", "SID"])


def test_few_images_without_a_hit_are_no_proof_and_context_is_reported(runs):
    def figures(old):
        return {k: 0.0 if k.startswith("risk.") else v for k, v in old.items()} | {
            "risk.context": 0.5
        }

    run = load_run(runs["blur"])
    suite = run.suite.model_copy(update={"judges": run.suite.judges | {"features": "dinov2-small"}})
    folder = variant(runs["blur"], "hidden", figures, suite=suite)
    low = load_run(folder).metrics["privacy"].low
    assert low < 0.8
    assert f"beat chance here, but privacy may be as low as {low:.2f}." in opening(folder)
    assert "hair, clothes and background name 50% (risk.context)" in opening(folder)


def test_a_leak_to_one_who_holds_the_original_is_not_called_chance(runs):
    def figures(old):
        missed = {key: 0.0 for key in old if key.startswith("risk.")}
        return old | missed | {key.replace("risk.", "risk_original."): 1.0 for key in missed}

    said = opening(variant(runs["blur"], "linkable", figures))
    assert said.startswith("People can still be recognised by someone who holds the original")
    assert "One who also holds the original names 100%." in said


def test_of_attacks_that_all_leave_no_privacy_it_names_the_one_that_finds_most(runs):
    def figures(old):
        return old | {key: 0.5 for key in old if "risk.naive." in key}

    said = opening(variant(runs["none"], "open", figures))
    assert "At worst, the normalised attack" in said
    assert "12 of 12 outputs" in said


def test_a_result_without_attacks_claims_nothing(root):
    assert opening(root / "tests/stored/release-1/run").startswith("No attack was run")
