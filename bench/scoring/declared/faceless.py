"""The images in which no face is found. `--group-by` reports them for each group."""

from bench.scoring.declaration import Declaration

METRICS = [
    Declaration(
        name=f"no_{side}_face",
        label=f"No face in {side}",
        meaning=f"The share of a group's {side}s in which no detector finds the face.",
        better="lower",
        is_share=True,
        uses="detectors",
        aggregation=None,
        table=None,
    )
    for side in ("source", "output")
]
