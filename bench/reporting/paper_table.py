"""One LaTeX table, to go into a paper as it is. It needs the package booktabs and no other."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from bench.reporting.attack_tables import gallery_of
from bench.reporting.cells import declared, digits_for, heading
from bench.reporting.chosen import chosen_keys
from bench.reporting.drawing import MAKER
from bench.reporting.eligibility import Runs, has_value, is_control, objections, value_of
from bench.reporting.ranking import best_first, is_clearly_worse, ranked_by
from bench.reporting.tables import HEADLINE, TABLE_1, material, outdated
from bench.results.schema import Metric, Run
from bench.util.table_formats import latex, listed

OPENING = f"% {MAKER}. It needs \\usepackage{{booktabs}}."
BEST, TIED = r"\textbf", r"\underline"
MEANINGS = {
    BEST: "Bold marks the ranked method that is clearly the best, controls aside.",
    TIED: "Underlined methods tie for the best: the 95% interval of their difference includes 0.",
}


def _marks(runs: Mapping[str, Run], key: str, contest: Mapping[str, float]) -> dict[str, str]:
    """For the clear best, or else for the best and all that the images can't tell from it."""
    if not (better := declared(runs, key).better) or len(contest) < 2:
        return {}
    sign = 1 if better == "higher" else -1
    best, *rest = sorted(contest, key=lambda name: -sign * contest[name])
    behind = {name: is_clearly_worse(runs[name], runs[best], key, sign) for name in rest}
    if None in behind.values():
        return {}
    tied = [name for name in rest if not behind[name]]
    return dict.fromkeys([best, *tied], TIED if tied else BEST)


def _column(
    runs: Mapping[str, Run], key: str, rivals: Sequence[str], intervals: bool
) -> dict[str, str]:
    values = {name: v for name, run in runs.items() if (v := value_of(run, key)) is not None}
    digits = digits_for(max(map(abs, values.values()), default=0))
    contest = {
        name: values[name] for name in rivals if name in values and not runs[name].metrics[key].seen
    }
    marks = _marks(runs, key, contest)

    def cell(metric: Metric, value: float, mark: str | None) -> str:
        text = f"{value:.{digits}f}".replace("-", "$-$")
        text = "$^*$" * metric.seen + (f"{mark}{{{text}}}" if mark else text)
        if intervals and metric.low is not None and metric.high is not None:
            above, below = abs(metric.high - value), abs(value - metric.low)
            text += f"$^{{+{above:.{digits}f}}}_{{-{below:.{digits}f}}}$"
        return text

    return dict.fromkeys(runs, "--") | {
        name: cell(runs[name].metrics[key], value, marks.get(name))
        for name, value in values.items()
    }


def _subject(runs: Runs) -> str:
    first = next(iter(runs.values()))
    return (
        f"Face de-identification on {material(first)}, "
        f"measured with deidbench's {first.suite.name} suite."
    )


def _attacker(runs: Runs, ranked: Sequence[str]) -> list[str]:
    ladders = [runs[name].ladder for name in ranked]
    faced = [list(ladder.attacks) for ladder in ladders if ladder]
    if not faced:
        return []
    holder = next(run for run in runs.values() if run.ladder)
    return [f"The attacks are {listed(faced[0])}; the attacker holds {gallery_of(holder)}."]


def _unranked(barred: Mapping[str, Sequence[str]]) -> list[str]:
    names = defaultdict(list)
    for name, reasons in barred.items():
        names[listed(reasons)].append(name)
    said = "; ".join(f"{listed(each)} ({why})" for why, each in names.items())
    return [f"‡ Not ranked: {said}."] * bool(said)


def paper_table(
    runs: Mapping[str, Run],
    columns: Sequence[str] = (),
    caption: str | None = None,
    intervals: bool = True,
) -> str:
    """`caption` replaces the first sentence. The rest explains the table's marks."""
    key, barred = ranked_by(runs), objections(runs)
    usual = chosen_keys(runs) or (HEADLINE if key == "score" else TABLE_1)
    columns = columns or [each for each in usual if has_value(runs, each)]
    order = sorted(best_first(runs, key), key=barred.__contains__)
    controls = [name for name in order if is_control(runs[name])]
    methods = [name for name in order if name not in controls]
    rivals = [name for name in methods if name not in barred]
    cells = [_column(runs, each, rivals, intervals) for each in columns]

    def row(name: str) -> str:
        marked = name + "†" * (name in controls) + "‡" * (name in barred)
        return " & ".join([latex(marked), *(column[name] for column in cells)]) + r" \\"

    def shows(mark: str) -> bool:
        return any(mark in each for column in cells for each in column.values())

    of_the_ladder = any(declared(runs, each).attacked for each in columns)
    sentences = [
        caption or _subject(runs),
        *(_attacker(runs, [n for n in order if n not in barred]) if of_the_ladder else ()),
        *(outdated(runs) if of_the_ladder else ()),
        *["Arrows point to the better end."] * any(declared(runs, k).better for k in columns),
        *(meaning for mark, meaning in MEANINGS.items() if shows(mark)),
        *["Small figures reach the ends of the 95% interval."] * shows("^{+"),
        *["* From a model that the method has seen."] * shows("$^*$"),
        *["† A control, which tests the metrics."] * bool(controls),
        *_unranked({name: barred[name] for name in order if name in barred}),
    ]
    header = " & ".join(["Method", *(latex(heading(runs, each)) for each in columns)])
    blocks = ["\n".join([r"\midrule", *map(row, names)]) for names in (methods, controls) if names]
    lines = [
        OPENING,
        r"\begin{table}[t]",
        r"\centering\small",
        r"\setlength{\belowcaptionskip}{6pt}",
        *[r"\renewcommand{\arraystretch}{1.25}"] * shows("^{+"),
        rf"\caption{{{latex(' '.join(sentences))}}}",
        r"\label{tab:deidbench}",
        rf"\begin{{tabular}}{{l{'r' * len(columns)}}}",
        r"\toprule",
        rf"{header} \\",
        *blocks,
        r"\bottomrule",
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"
