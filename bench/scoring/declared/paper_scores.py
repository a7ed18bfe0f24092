"""The scores of FLUID's Table 1, and their parts. `metrics.fluid` has the formulas."""

from collections.abc import Iterator
from dataclasses import asdict
from functools import partial

import numpy as np

import metrics
from bench.results.schema import Metric
from bench.scoring.declaration import NOT_NEGATIVE, Declaration, Pair
from bench.scoring.declared.agreement import ROLE_OF, agreements
from bench.scoring.rows import Rows
from metrics.arrays import Floats
from metrics.paired import Difference, differences
from metrics.summary import ANGLES, figures_of, image_columns


def _sid(pair: Pair) -> float:
    return float(metrics.sid(pair.before["sid"], pair.after["sid"]))


def _detections(pair: Pair) -> dict[str, float]:
    return {f"detect.{name}": found for name, found in pair.look.detected.items()}


def _deviations(kind: str, pair: Pair) -> dict[str, float]:
    degrees = metrics.angle_deviation_deg(pair.before[kind], pair.after[kind])
    return {f"{kind}.{a}_deg": each for a, each in zip(ANGLES[kind], degrees, strict=True)}


def _comparisons(rows: Rows) -> metrics.Comparisons:
    def column(name: str, role: str) -> Floats:
        # The zeros reach only metrics that need this role, and those are reported as null.
        return rows.required(name) if role in rows.lineup.roles else np.zeros(len(rows.samples))

    pose, gaze = (
        np.column_stack([column(f"{kind}.{angle}_deg", kind) for angle in ANGLES[kind]])
        for kind in ("pose", "gaze")
    )
    return metrics.Comparisons(
        sid=column("sid", "sid"),
        detected={name: rows.required(f"detect.{name}") for name in rows.lineup.detectors},
        same_emotion=column("emotion", ROLE_OF["emotion"]),
        same_gender=column("gender", ROLE_OF["gender"]),
        pose_deviation_deg=pose,
        gaze_deviation_deg=gaze,
    )


class _OfMeans:
    """The paper's formulas over the means of the columns, which are resampled together."""

    def estimates(self, declared: Declaration, rows: Rows) -> dict[str, Metric]:
        summary = rows.once(self, lambda: metrics.summarise(_comparisons(rows), rows.people()))
        return {k: Metric(**asdict(each)) for k, each in summary.items() if declared.covers(k)}

    def difference(self, declared: Declaration, key: str, old: Rows, new: Rows) -> Difference:
        def every_change() -> dict[str, Difference]:
            (before, shares), (after, _) = (image_columns(_comparisons(s)) for s in (old, new))
            return differences(before, after, shares, old.people(), figures_of, old.resampler)

        return new.once((self, id(old)), every_change)[key]


_part = partial(Declaration, better="higher", aggregation=_OfMeans(), table=None)
_column = partial(_part, table="paper", gated=True, by_group=True)
CLASSIFIERS = ("emotion", "demographics")
ALL_FOUR, BOTH_TAUS = (*CLASSIFIERS, "pose", "gaze"), ("pose_tau_deg", "gaze_tau_deg")


def _angles(kind: str) -> Iterator[Declaration]:
    rules = (f"{kind}_tau_deg",)
    yield _column(
        name=kind,
        label=kind.capitalize(),
        meaning=f"How well {kind} is kept: 1 less the mean deviation over a tolerance, or 0.",
        roles=(kind,),
        rules=rules,
        per_image=partial(_deviations, kind),
    )
    yield _part(
        name=f"{kind}.per_image",
        label=f"{kind.capitalize()}, per image",
        meaning=f"The {kind} score of each image, averaged.",
        roles=(kind,),
        rules=rules,
    )
    for angle in ANGLES[kind]:
        yield _part(
            name=f"{kind}.{angle}_deg",
            label=f"{kind.capitalize()} {angle}, degrees",
            meaning=f"The mean absolute change in the {angle} of the {kind}.",
            better="lower",
            range=(0, 180),
            roles=(kind,),
        )


METRICS = [
    _column(
        name="sid",
        label="SID",
        meaning="Source identity distance: 1 less the cosine of the two faces' embeddings.",
        range=(0, 2),
        roles=("sid",),
        per_image=_sid,
    ),
    _column(
        name="detect",
        label="Detect",
        meaning="The share of outputs in which a detector finds the face, averaged over detectors.",
        is_share=True,
        per="detector",
        uses="detectors",
        per_image=_detections,
    ),
    *(
        _column(
            name=name,
            label=name.capitalize(),
            meaning=f"The share of pairs whose predicted {name} is the same.",
            is_share=True,
            roles=(ROLE_OF[name],),
            per_image=agreements,
        )
        for name in ("emotion", "gender")
    ),
    *_angles("pose"),
    *_angles("gaze"),
    _part(
        name="hm_attr",
        label="HM attr",
        meaning="The harmonic mean of Emotion, Gender, Pose and Gaze.",
        roles=ALL_FOUR,
        rules=BOTH_TAUS,
    ),
    _column(
        name="overall",
        label="Overall",
        meaning="FLUID's score: the harmonic mean of SID, Detect and HM attr.",
        range=NOT_NEGATIVE,
        roles=("sid", *ALL_FOUR),
        uses="detectors",
        rules=BOTH_TAUS,
    ),
    _part(
        name="overall_no_angles",
        label="Overall, no angles",
        meaning="Overall without pose and gaze, which a text-based method doesn't try to keep.",
        range=NOT_NEGATIVE,
        roles=("sid", *CLASSIFIERS),
        uses="detectors",
        by_group=True,
    ),
    _part(
        name="utility",
        label="Utility, harmonic",
        meaning="The harmonic mean of Detect and HM attr. It is 0 if any part is.",
        roles=ALL_FOUR,
        uses="detectors",
        rules=BOTH_TAUS,
    ),
    _part(
        name="utility_no_angles",
        label="Utility, no angles",
        meaning="The harmonic utility without pose and gaze.",
        roles=CLASSIFIERS,
        uses="detectors",
    ),
]
