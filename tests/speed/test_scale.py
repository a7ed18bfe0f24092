"""Whole commands on many different photos, from an empty cache."""

import json
import os
from pathlib import Path

import pytest

MOST = int(os.environ.get("BENCH_DISTINCT_PAIRS", 10_000))


@pytest.fixture(scope="module")
def many_photos():
    """The face data has only 1,000 of CelebA's."""
    if not (folder := os.environ.get("BENCH_MANY_PHOTOS")):
        pytest.skip(f"set BENCH_MANY_PHOTOS to a folder of {MOST:,} different portraits")
    paths = sorted(Path(folder).iterdir())[:MOST]
    assert len(paths) == MOST
    return paths


def assert_attacked(pairs):
    result = json.loads(Path("run/result.json").read_text())
    assert result["counts"]["total"] == pairs
    assert result["ladder"]["photos"] > 0.9 * pairs


@pytest.mark.benchmark(group="Distinct pairs")
@pytest.mark.parametrize("pairs", [MOST // 10, MOST])
def test_distinct_pairs(timed_command, make_pairs, many_photos, empty_cache, pairs):
    timed_command("score", *make_pairs(many_photos[:pairs]), "--out", "run", setup=empty_cache)
    assert_attacked(pairs)
