"""Runs that differ from a real one in their rows or records, and still agree with themselves."""

from pathlib import Path

from bench.results.lineup import Lineup
from bench.results.run_folder import load_run
from bench.results.samples_csv import samples_csv
from bench.scoring.aggregate import from_rows, marked
from bench.scoring.fingerprints import fingerprinted


def variant(source, name, figures=dict, seen=(), ladder=None, **fields):
    """`figures` maps a row's figures to new ones, and `ladder` holds changed fields."""
    run = load_run(source)
    run = run.model_copy(
        update={
            "samples": [s.model_copy(update={"figures": figures(s.figures)}) for s in run.samples],
            "method": run.method.model_copy(
                update={"name": name, "overridden": [], "seen": [*seen]}
            ),
            "ladder": run.ladder.model_copy(update=ladder or {}),
            **fields,
        }
    )
    lineup = Lineup.of(run)
    nulls = {key: each for key, each in run.metrics.items() if each.value is None}
    metrics = marked(nulls | from_rows(run.samples, lineup), lineup, seen)
    run = run.model_copy(update={"metrics": metrics})
    run = run.model_copy(update={"metrics": fingerprinted(run)})
    (folder := Path("variants", str(len([*Path().glob("variants/*")])))).mkdir(parents=True)
    (folder / "result.json").write_text(run.model_dump_json(), encoding="utf-8")
    (folder / "samples.csv").write_text(samples_csv(run.samples, []), encoding="utf-8")
    return folder


def with_attack(source, name, attack="reversal", rules="folds", attack_data=None):
    """It faced an attack that picks everyone."""
    attacks = load_run(source).ladder.attacks | {attack: rules}
    ladder = {"attacks": attacks, "attack_data": attack_data}
    return variant(source, name, lambda old: old | {f"risk.{attack}": 1.0}, ladder=ladder)


def without_attack(source, name, attack):
    attacks = {key: each for key, each in load_run(source).ladder.attacks.items() if key != attack}

    def figures(old):
        return {key: value for key, value in old.items() if attack not in key.split(".")}

    return variant(source, name, figures, ladder={"attacks": attacks})
