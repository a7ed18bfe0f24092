"""When the gate takes two runs for the same, and so judges no interval."""

import pytest

from bench.results.run_folder import load_run
from bench.scoring.paired_runs import same_rows


def with_first_row_moved(run, changes):
    first, *others = run.samples
    figures = {name: value + changes.get(name, 0) for name, value in first.figures.items()}
    samples = [first.model_copy(update={"figures": figures}), *others]
    return run.model_copy(update={"samples": samples})


@pytest.mark.parametrize(
    ("changes", "is_same"),
    [
        ({"sid": 0.03, "pose.yaw_deg": 1}, True),  # a landmark moved in an unchanged output
        ({"sid": 0.03, "psnr_db": 0.002}, False),  # the output itself changed
        ({"sid": 0.002, "psnr_db": 0.002}, True),  # by no more than rounding
        ({"sid": 0.2}, False),
        ({"reid.embedded-recogniser": 1}, False),
        ({"reid.embedded-recogniser": 1, "distance.embedded-recogniser": -0.02}, True),
    ],
)
def test_only_an_output_with_the_same_pixels_may_be_measured_a_little_otherwise(
    runs, changes, is_same
):
    run = load_run(runs["blur"])
    assert same_rows(run, with_first_row_moved(run, changes)) == is_same
