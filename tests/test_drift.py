"""How far the papers' metrics have moved since the last release, whose baselines must gate."""

import pytest
from PIL import ImageFilter

import bench
from bench.results.run_folder import load_run
from bench.scoring.fingerprints import what_differs_in
from facemodels.imaging.images import load_image
from tests.speed.commands import BENCH, RELEASE, checked_out, python

MEANS = ["sid", "detect", "pose", "gaze", "hm_attr", "overall", "utility"]
RATES = ("reid.", "detect.", "agreement.")
# Small faces with bystanders; portraits; and a size at which the search takes its shortcuts.
PHOTOS = {
    "lfw": ("lfw-1000", 200, None),
    "portraits": ("celeba-hq/images", 60, None),
    "large": ("celeba-hq/images", 40, (1024, 1024)),
}


@pytest.mark.slow
@pytest.mark.parametrize("kind", PHOTOS)
def test_each_mean_moves_by_under_a_hundredth_and_each_rate_by_little_of_its_interval(
    kind, data, root, tmp_path, dlib_weights
):
    folder, count, size = PHOTOS[kind]
    release, *sides = (tmp_path / name for name in ("release", "originals", "outputs"))
    for each in (release, *sides):
        each.mkdir()
    if not checked_out(RELEASE, root, release):
        pytest.skip(f"this checkout lacks commit {RELEASE}")
    paths = sorted((data / folder).rglob("*.jpg"))
    for number, path in enumerate(paths[:: len(paths) // count][:count]):
        image = load_image(path).resize(size) if size else load_image(path)
        # From softened to past where the detectors give up, since close calls move first.
        blur = ImageFilter.GaussianBlur((number % 8 + 1) * image.width / 300)
        for side, picture in zip(sides, (image, image.filter(blur)), strict=True):
            picture.save(side / f"{path.stem}.png", compress_level=1)
    done = python(
        release, BENCH, "score", *sides, "--attacker", "dlib", "--no-cache", "--out", "old"
    )
    assert done.status == 0, done.stderr
    new = bench.score(*sides, attackers=["dlib"], cache=False, progress=False)
    assert_near(load_run(tmp_path / "old"), new)


def assert_near(old, new):
    rates = [k for k, each in old.metrics.items() if k.startswith(RATES) and each.value is not None]
    for key in (*MEANS, *rates):
        before, after = old.metrics[key], new.metrics[key]
        print(f"{key}: {before.value:.4f} {after.value - before.value:+.4f}")
        assert not what_differs_in(key, old, new)
        bound = (before.high - before.low) / 5 if key in rates else 0.01
        assert abs(after.value - before.value) < bound, key
    faces = [sum(1 + (each.other_faces or 0) for each in run.counted) for run in (old, new)]
    print(f"{faces} faces")
    assert faces[1] >= 0.99 * faces[0]
