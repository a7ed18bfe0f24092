import pytest

import bench
from bench.scoring.declared import image_quality
from bench.scoring.protocol import RULES


def test_a_cached_value_does_not_outlive_its_rules(photos, monkeypatch, tmp_path):
    monkeypatch.setenv("BENCH_HOME", str(tmp_path / "home"))
    assert bench.run("none", photos, limit=1).metrics["ssim"].value == 1
    monkeypatch.setattr(image_quality, "_of_pixels", lambda source, output: {"ssim": 0.5})
    assert bench.run("none", photos, limit=1).metrics["ssim"].value == 1
    monkeypatch.setitem(RULES, "version", 2)
    assert bench.run("none", photos, limit=1).metrics["ssim"].value == 0.5


def test_one_quality_metric_may_be_named_without_a_list(photos):
    with pytest.raises(bench.UsageError, match="'lpipz'"):
        bench.run("none", photos, metrics="lpipz")
