"""Two whole programs, on random weights, which time as the real ones do."""

import os
from pathlib import Path

import pytest

PHOTOS, BLURS = int(os.environ.get("BENCH_DEEPFACE_PHOTOS", 8)), (0.5, 1, 1.5, 2, 2.5)
MODELS = ("Facenet512", "Dlib", "VGG-Face", "ArcFace")
ROLES = {
    '"embedded-recogniser", "embedded-recogniser-2"': ", ".join(
        f'"deepface-{name.lower()}"' for name in MODELS
    ),
    'sid = "embedded-recogniser"': 'sid = "deepface-arcface"',
    'demographics = "embedded-judge"': 'demographics = "deepface-demographics"',
    'emotion = "embedded-judge"': 'emotion = "deepface-emotion"',
}
LOOP = f"""
import sys
from pathlib import Path
from deepface import DeepFace

originals, *methods = map(Path, sys.argv[1:])
for output in (path for folder in methods for path in folder.iterdir()):
    pair = str(originals / output.name), str(output)
    verdicts = [DeepFace.verify(*pair, name, enforce_detection=False) for name in {MODELS}]
    looks = [DeepFace.analyze(each, enforce_detection=False, silent=True) for each in pair]
    print("pair")
"""
OURS = """
import sys
import bench

originals, *methods = sys.argv[1:]
for folder in methods:
    run = bench.score(originals, folder, suite="suite.toml", only=["reid", "agreement"])
    assert len(run.reidentification.panel) == 4 and "agreement.age_group" in run.metrics
    print("pair\\n" * len(run.counted))
"""
pytestmark = pytest.mark.benchmark(group=f"DeepFace's roles: 5 methods, {PHOTOS} photos")


@pytest.fixture(scope="module")
def folders(make_pairs, portraits):
    return make_pairs(portraits[:PHOTOS], (256, 256), blurs=BLURS)


def test_deepface_pair_by_pair(timed_command, folders, all_weights, tmp_path, monkeypatch):
    (tmp_path / ".deepface").mkdir()
    (tmp_path / ".deepface/weights").symlink_to(all_weights)
    monkeypatch.setenv("DEEPFACE_HOME", str(tmp_path))
    monkeypatch.setenv("DEEPFACE_BACKEND_ENGINE", "pytorch")
    done = timed_command(*folders, code=LOOP)
    assert done.stdout.split().count("pair") == len(BLURS) * PHOTOS, done.stderr


def test_deidbench(timed_command, folders, all_weights, root, empty_cache):
    suite = (root / "bench/suites/embedded.toml").read_text()
    for old, new in ROLES.items():
        suite = suite.replace(old, new)
    Path("suite.toml").write_text(suite)
    done = timed_command(*folders, code=OURS, setup=empty_cache)
    assert done.stdout.split().count("pair") == len(BLURS) * PHOTOS, done.stderr
