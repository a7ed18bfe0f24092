"""The tables of what the attackers achieve. Each has a row for each named run."""

from collections.abc import Iterable, Iterator

from bench.attacks.registry import ATTACKS as LADDER
from bench.reporting.cells import cell, metric_table, number
from bench.reporting.eligibility import Runs, has_value, value_of
from bench.results.lineup import Lineup
from bench.results.schema import Result
from bench.scoring.declared.gallery_attacks import CLEAN
from bench.scoring.registry import BUILT_IN, labels
from bench.scoring.threats import ATTRIBUTES, CHANCE, CONTEXT, SOURCE, UNCHANGED
from bench.util.table_formats import Table
from bench.util.wording import count

ATTACKS = labels("gallery")


def attackers(runs: Runs) -> list[str]:
    return list({name: 0 for run in runs.values() for name in Lineup.of(run).attackers})


def gallery_of(run: Result) -> str:
    """What the attacker behind `risk` holds."""
    assert run.ladder
    if run.ladder.lineup:
        held = "the source" if run.ladder.gallery == "originals" else "another photo of the person"
        stand_ins = (run.ladder.stand_ins or 0) if run.ladder.gallery != "originals" else 0
        rest = f", or the source for {count(stand_ins, 'photo')} without one" * bool(stand_ins)
        return f"a line-up of {run.ladder.lineup} people with {held}{rest}"
    if run.ladder.gallery == "originals":
        return f"the {run.ladder.photos:,} originals"
    return f"other photos of each person ({run.ladder.photos:,} in all), and not the original"


def ladder(runs: Runs) -> Iterator[Table]:
    """Today's attacks and earlier ones measure different things, so each have a table."""
    for earlier in (False, True):
        if tried := {
            n: r for n, r in runs.items() if r.ladder and r.has_earlier_attacks == earlier
        }:
            yield from _attack_tables(tried, earlier)


def _attack_tables(runs: Runs, earlier: bool) -> Iterator[Table]:
    first = next(iter(runs.values()))
    names = list({a: 0 for run in runs.values() if run.ladder for a in run.ladder.attacks})
    names = [*(a for a in LADDER if a in names), *(a for a in names if a not in LADDER)]
    keys = [*(f"risk.{name}" for name in names), UNCHANGED, SOURCE, CONTEXT]
    columns = {key: key.removeprefix("risk.") for key in keys if has_value(runs, key)}
    table = metric_table("", runs, {key: f"{name} ↓" for key, name in columns.items()}, [])

    def unprotected(key: str) -> str:
        holders = [run for run in runs.values() if value_of(run, f"clean_{key}") is not None]
        if not holders:
            return ""
        best = max(holders, key=lambda run: value_of(run, f"clean_{key}") or 0)
        return cell(best.metrics[f"clean_{key}"]).replace("*", "")

    chance = [number(value_of(first, CHANCE)) * (key != UNCHANGED) for key in columns]
    rows = [["Unprotected", *map(unprotected, columns)], *table.rows, ["Chance", *chance]]
    share = "named by each attack's best recogniser" if earlier else "picked"
    notes = [
        f"The share of outputs whose person is {share}. The attacker holds {gallery_of(first)}.",
        *[f"Predicted attributes alone give {number(value_of(first, ATTRIBUTES))}."]
        * (not earlier),
        *["n/a: that attack was not run."] * any("n/a" in row[1:] for row in table.rows),
        *table.notes,
    ]
    meanings = [(name, f"It {LADDER[name].meaning}.") for name in names if name in LADDER]
    meanings += [(name, BUILT_IN[key].meaning) for key, name in columns.items() if key in BUILT_IN]
    yield Table(
        "The attacks" + " of deidbench 0.1.0" * earlier, table.header, rows, notes, meanings
    )
    if held := {key: f"{a} ↓" for a in names if has_value(runs, key := f"risk_original.{a}")}:
        note = (
            "From the face alone. The whole picture gives nearly every output away to someone who "
            "holds its source."
        )
        yield metric_table("If the attacker holds the original", runs, held, [note])


def reidentification(runs: Runs) -> Table:
    names = [
        name
        for name in (*attackers(runs), "consensus2", "consensus3")
        if has_value(runs, f"reid.{name}")
    ]
    points = {
        (name, each.threshold): each
        for run in runs.values()
        for name, each in (run.reidentification.panel | run.reidentification.extra).items()
    }
    notes = ["The share of outputs that are matched with their source; lower is better."]
    for (name, threshold), each in points.items():
        tmr = (
            "an unmeasured share" if each.true_match_rate is None else f"{each.true_match_rate:.0%}"
        )
        where = f" ({each.measured_on})" if each.measured_on else ""
        origin = f", set on {each.threshold_from}" if each.threshold_from else ""
        notes.append(
            f"{name} matches at {threshold:.3f}{origin}, and finds {tmr} of true pairs{where}."
        )
    return metric_table("Re-identification", runs, {f"reid.{name}": name for name in names}, notes)


def attacks(runs: Runs, by: Iterable[str]) -> Iterator[Table]:
    """One for each of these attackers that had other photos to try."""
    for attacker in by:
        if not (tried := {name: run for name, run in runs.items() if attacker in run.galleries}):
            continue
        first = next(iter(tried.values()))
        gallery = first.galleries[attacker]
        kinds = [kind for kind in ATTACKS if has_value(tried, f"{kind}.{attacker}")]
        chance = {"verify_fmr1": 0.01, "verify_fmr01": 0.001} | gallery.chance
        table = metric_table("", tried, {f"{kind}.{attacker}": ATTACKS[kind] for kind in kinds}, [])
        rows = [
            [
                "Unprotected",
                *(cell(first.metrics[f"{CLEAN}{k}.{attacker}"]).replace("*", "") for k in kinds),
            ],
            *table.rows,
            ["Chance", *(number(chance[kind]) for kind in kinds)],
        ]
        thresholds = (
            f"{number(t)} at {ATTACKS[k].split(', ')[1]}" for k, t in gallery.thresholds.items()
        )
        notes = [
            f"Lower is better. {first.metrics[f'rank1.{attacker}'].n} outputs were sought among "
            f"{gallery.photos} photos of {gallery.people} people, less their own source.",
            f"Thresholds, from {gallery.impostor_pairs:,} pairs of different people: "
            f"{'; '.join(thresholds)}.",
            *table.notes,
        ]
        yield Table(
            f"Attacks with other photos, by {attacker}", table.header, rows, notes, table.terms
        )
