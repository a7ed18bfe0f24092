"""On random weights, which time as the real ones do. Both sides have their networks loaded."""

import warnings
from pathlib import Path

import pytest

import bench
from facemodels.loader import ModelLoader
from facemodels.published import deepface_crops

GROUP = pytest.mark.benchmark(group="DeepFace's roles: 5 methods, 4 photos")
MODELS = ("Facenet512", "Dlib", "VGG-Face", "ArcFace")
# Beside DeepFace's roles we also fill pose, gaze and attributes, and run two more detectors.
ROLES = {
    '"embedded-recogniser", "embedded-recogniser-2"': ", ".join(
        f'"deepface-{name.lower()}"' for name in MODELS
    ),
    'sid = "embedded-recogniser"': 'sid = "deepface-arcface"',
    'demographics = "embedded-judge"': 'demographics = "deepface-demographics"',
    'emotion = "embedded-judge"': 'emotion = "deepface-emotion"',
}


@pytest.fixture(scope="module")
def folders(make_pairs, portraits):
    return make_pairs(portraits[:4], (256, 256), blurs=(0.5, 1, 1.5, 2, 2.5))


@GROUP
def test_deepface_pair_by_pair(timed, folders, all_weights, tmp_path, monkeypatch):
    (tmp_path / ".deepface").mkdir()
    (tmp_path / ".deepface/weights").symlink_to(all_weights)
    monkeypatch.setenv("DEEPFACE_HOME", str(tmp_path))
    monkeypatch.setenv("DEEPFACE_BACKEND_ENGINE", "pytorch")
    with warnings.catch_warnings():
        from deepface import DeepFace
    originals, *methods = folders

    def score(output):
        pair = str(originals / output.name), str(output)
        verdicts = [DeepFace.verify(*pair, name, enforce_detection=False) for name in MODELS]
        return verdicts, [DeepFace.analyze(f, enforce_detection=False, silent=True) for f in pair]

    outputs = [path for folder in methods for path in folder.iterdir()]
    score(outputs[0])
    assert len(timed(lambda: [score(path) for path in outputs])) == 20


@GROUP
def test_deidbench(timed, folders, all_weights, root, empty_cache, monkeypatch):
    suite = (root / "bench/suites/embedded.toml").read_text()
    for old, new in ROLES.items():
        suite = suite.replace(old, new)
    Path("suite.toml").write_text(suite)
    loader, (originals, *methods) = ModelLoader(offline=True), folders
    monkeypatch.setattr("bench.execution.session.ModelLoader", lambda *_: loader)

    def score(outputs, **options):
        return bench.score(originals, outputs, suite="suite.toml", progress=False, **options)

    assert len(score(methods[0], limit=1).reidentification.panel) == len(MODELS)
    deepface_crops._levelled.cache_clear()
    runs = timed(lambda: [score(folder) for folder in methods], setup=empty_cache)
    assert sum(run.counts.scored for run in runs) == 20
