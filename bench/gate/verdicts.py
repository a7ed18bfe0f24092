"""Each check's verdict: its interval lies on the good side of its limit, the bad side, or both."""

import math
from collections.abc import Callable, Iterator
from typing import Literal

from pydantic import BaseModel

from bench.errors import UsageError
from bench.gate.rules import DEFAULT, DEFAULT_TOLERANCE, Rules, by_figure, figures_named
from bench.results.metric_names import OVER_GROUPS, higher_is_better, is_share
from bench.results.schema import Metric, Run
from bench.scoring.paired_runs import NOISE, paired, require_comparable, same_rows
from bench.util.table_formats import Table
from metrics.intervals import FEWEST_GROUPS, exact_interval, is_rare
from metrics.paired import Bounds, Difference, growth_to_settle

Verdict = Literal["pass", "fail", "inconclusive"]


class Check(BaseModel):
    figure: str
    rule: str
    baseline: float | None
    candidate: float | None
    interval: Bounds | None
    """Of the change for a tolerance, and of the candidate's figure for a limit."""
    verdict: Verdict
    images_needed: int | None = None
    remark: str | None = None
    seen: bool = False


class Outcome(BaseModel):
    verdict: Verdict
    summary: str
    checks: list[Check]

    def table(self) -> Table:
        def number(value: float | None) -> str:
            return "n/a" if value is None else f"{value:.3f}"

        rows = [
            [
                check.figure + "*" * check.seen,
                number(check.baseline),
                number(check.candidate),
                check.rule,
                "{:.3f} to {:.3f}".format(*check.interval) if check.interval else "n/a",
                "; ".join(filter(None, [check.verdict, check.remark])),
            ]
            for check in self.checks
        ]
        header = ["Figure", "Baseline", "Candidate", "Rule", "95% interval", "Verdict"]
        seen = ["* From a model that the candidate optimised against or followed."]
        notes = [self.summary, *seen * any(check.seen for check in self.checks)]
        return Table(f"deidbench gate: {self.verdict}", header, rows, notes)


def compare(baseline: Run, candidate: Run, rules: Rules) -> Outcome:
    require_comparable(baseline, candidate)
    if not baseline.complete:
        raise UsageError(f"The baseline {baseline.folder} is incomplete. Repeat its run.")
    if not candidate.complete:
        return Outcome(verdict="fail", summary="The candidate run is incomplete.", checks=[])
    checks = [*_changes(baseline, candidate, rules), *_limits(baseline, candidate, rules)]
    failed, open_ = ([c for c in checks if c.verdict == v] for v in ("fail", "inconclusive"))
    count = f"{candidate.metrics['sid'].n} images"
    if failed:
        names = ", ".join(dict.fromkeys(check.figure for check in failed))
        return Outcome(verdict="fail", summary=f"Failed on {count}: {names}.", checks=checks)
    if open_:
        needed = [check.images_needed for check in open_ if check.images_needed]
        summary = f"{count} don't settle {len(open_)} of {len(checks)} checks."
        if needed:
            which = "them" if len(needed) == len(open_) else f"{len(needed)} of them"
            summary += f" About {max(needed):,} would settle {which}."
        return Outcome(verdict="inconclusive", summary=summary, checks=checks)
    same = " The runs' rows are the same." * same_rows(baseline, candidate)
    return Outcome(verdict="pass", summary=f"All checks pass on {count}.{same}", checks=checks)


def _gated(names: list[str], *runs: Run) -> list[str]:
    """A family's members that are null in every run, such as too large a consensus, drop out."""
    known, figures = list({name: 0 for run in runs for name in run.metrics}), []
    for name in names:
        family = figures_named(name, known)
        defined = [
            figure
            for figure in family
            if any(figure in run.metrics and run.metrics[figure].value is not None for run in runs)
        ]
        figures += defined or family
    return list(dict.fromkeys(figures))


def _changes(baseline: Run, candidate: Run, rules: Rules) -> Iterator[Check]:
    figures = _gated(rules.gate, baseline, candidate)
    for figure in figures:
        _require_same_measure(figure, baseline, candidate)
    tolerances = by_figure(rules.tolerance, list(baseline.metrics | candidate.metrics))
    changes, same = paired(baseline, candidate, figures), same_rows(baseline, candidate)
    for figure in figures:
        old, new = baseline.metrics[figure], candidate.metrics[figure]
        tolerance = tolerances.get(figure, rules.tolerance.get(DEFAULT, DEFAULT_TOLERANCE))
        higher = higher_is_better(figure)
        change = changes.get(figure) or _unpaired(old, new)
        if same and change and (figure in changes or abs(change.value) <= NOISE):
            change = Difference(0, change.n, lambda _growth: (0, 0))
        yield _judged(
            Check(
                figure=figure,
                rule=f"change {'≥ -' if higher else '≤ +'}{tolerance:g}",
                baseline=old.value,
                candidate=new.value,
                interval=None,
                verdict="inconclusive",
                remark=new.reason or old.reason,
                seen=new.seen,
            ),
            change.bounds if change else lambda _growth: None,
            -tolerance if higher else tolerance,
            higher,
            candidate,
        )


def _limits(baseline: Run, candidate: Run, rules: Rules) -> Iterator[Check]:
    for limits, higher in ((rules.at_most, False), (rules.at_least, True)):
        if DEFAULT in limits:
            raise UsageError("A limit needs a figure's name, and has no default.")
        numbers = by_figure(limits, list(candidate.metrics))
        for figure in _gated(list(limits), candidate):
            new, old = candidate.metrics[figure], baseline.metrics.get(figure)
            check = Check(
                figure=figure,
                rule=f"{'at least' if higher else 'at most'} {numbers[figure]:g}",
                baseline=old.value if old else None,
                candidate=new.value,
                interval=None,
                verdict="inconclusive",
                remark=new.reason,
                seen=new.seen,
            )
            yield _judged(
                check, _narrowing(figure, new, candidate), numbers[figure], higher, candidate
            )


def _require_same_measure(figure: str, baseline: Run, candidate: Run) -> None:
    for run in (baseline, candidate):
        if figure not in run.metrics:
            raise UsageError(
                f"{run.folder} has no {figure}. Make both runs with the same --attacker, "
                "--quality and --group-by, or choose the figures with --gate."
            )
    for name, one in baseline.reidentification.extra.items():
        other = candidate.reidentification.extra.get(name, one)
        differ = (one.fingerprint, one.threshold) != (other.fingerprint, other.threshold)
        if differ and figure.endswith(f".{name}"):
            raise UsageError(f"The runs differ in the weights or the threshold of {name}. Use one.")
    groups = [
        run.groups and (run.groups.column, list(run.groups.groups)) for run in (baseline, candidate)
    ]
    if figure.startswith(OVER_GROUPS) and groups[0] != groups[1]:
        raise UsageError("The runs have different groups. Give both the same --group-by.")


def _unpaired(old: Metric, new: Metric) -> Difference | None:
    """For a figure that no row holds: the two intervals, added as if they were independent."""
    if old.value is None or new.value is None:
        return None
    before, after = old.value, new.value

    def bounds(growth: float) -> Bounds | None:
        if old.low is None or old.high is None or new.low is None or new.high is None:
            return None
        down = math.hypot(after - new.low, old.high - before) / math.sqrt(growth)
        up = math.hypot(new.high - after, before - old.low) / math.sqrt(growth)
        return after - before - down, after - before + up

    return Difference(after - before, new.n, bounds)


def _narrowing(figure: str, metric: Metric, run: Run) -> Callable[[float], Bounds | None]:
    people = _people(run) * metric.n / len(run.counted)

    def bounds(growth: float) -> Bounds | None:
        value, low, high = metric.value, metric.low, metric.high
        if value is None or low is None or high is None:
            return None
        if growth > 1 and is_share(figure) and is_rare(value, people * growth):
            return exact_interval(value, people * growth)
        shrink = 1 - 1 / math.sqrt(growth)
        return low + (value - low) * shrink, high + (value - high) * shrink

    return bounds


def _people(run: Run) -> int:
    return len({sample.file if sample.person is None else sample.person for sample in run.counted})


def _judged(
    check: Check, bounds: Callable[[float], Bounds | None], limit: float, higher: bool, run: Run
) -> Check:
    if (interval := bounds(1)) is None:
        too_few = check.candidate is not None and (people := _people(run)) < FEWEST_GROUPS
        needed = math.ceil(run.counts.total * FEWEST_GROUPS / people) if too_few else None
        return check.model_copy(update={"images_needed": needed})
    good = [end >= limit if higher else end <= limit for end in interval]
    verdict, needed, remark = "pass" if all(good) else "fail", None, None
    if good[0] != good[1]:
        verdict, remark = "inconclusive", "it lies too near the limit for more images to settle"
        if growth := growth_to_settle(bounds, limit):
            needed = _rounded_up(growth * run.counts.total)
            remark = f"about {needed:,} images would settle it"
    update = {"interval": interval, "verdict": verdict, "images_needed": needed, "remark": remark}
    return check.model_copy(update=update)


def _rounded_up(count: float) -> int:
    unit = int(10 ** max(0, math.floor(math.log10(count)) - 1))
    return math.ceil(count / unit) * unit
