"""Metrics that stored results hold, and that no run computes any more."""

from functools import partial

from bench.scoring.declaration import Declaration

_retired = partial(Declaration, better="lower", is_share=True, aggregation=None, table=None)
RETIRED = {
    each.name: each
    for each in (
        _retired(
            name="risk_original",
            label="Named, with the original",
            meaning="The share of people whom an attack named from the face, given the source.",
            per="attack",
            uses="recognisers",
            attacked=True,
        ),
        *(
            _retired(
                name=f"{clean}{name}_rank1",
                label=f"{name.capitalize()}, rank-1" + ", unprotected" * bool(clean),
                meaning=f"The share found in a small gallery, {how} a learnt map of the embedding.",
                per="recogniser",
                uses="panel",
            )
            for name, how in (("informed", "with"), ("unmapped", "without"))
            for clean in ("", "clean_")
        ),
    )
}
