"""Whole commands, from a cold cache. A photo has ten names, so that this takes minutes."""

import json
import re
import subprocess
import sys

import pytest

COPIES = 10
# Linux's own figure: `getrusage` would count what this process held when it forked.
SCORE = """
import sys, bench
bench.score(*sys.argv[1:], out="run", progress=False)
print(open("/proc/self/status").read())
"""


@pytest.fixture(scope="module")
def distinct(make_pairs, data):
    return make_pairs(sorted((data / "celeba/img_align_celeba").iterdir()))


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.benchmark(group="Streaming")
@pytest.mark.parametrize("pairs", [1000, 10_000])
def test_streaming(benchmark, timed, data, distinct, empty_cache, tmp_path, capsys, pairs):
    for folder in distinct:
        (tmp_path / folder.name).mkdir()
        for path in sorted(folder.iterdir())[: pairs // COPIES]:
            for copy in range(COPIES):
                (tmp_path / folder.name / f"{copy}-{path.name}").hardlink_to(path)
    known = (data / "celeba/identity_CelebA.txt").read_text().replace(".jpg", ".png").split()
    people, originals = dict(zip(known[::2], known[1::2], strict=True)), tmp_path / "originals"
    rows = [f"{p.name},{p.name[0]}-{people[p.name[2:]]}" for p in originals.iterdir()]
    (originals / "labels.csv").write_text("\n".join(["file,identity", *rows]))  # for the attacks
    command = [sys.executable, "-c", SCORE, *(folder.name for folder in distinct)]

    def score():
        status = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        benchmark.extra_info["peak_mb"] = int(re.search(r"VmHWM:\s*(\d+)", status)[1]) // 1024

    timed(score, setup=empty_cache)
    with capsys.disabled():
        print(f"\n{pairs:,} pairs: a peak of {benchmark.extra_info['peak_mb']} MiB")
    result = json.loads((tmp_path / "run/result.json").read_text())
    assert (result["counts"]["total"], result["complete"]) == (pairs, True)
    assert result["galleries"]
