"""`bench apply` beside deface, each as a command at its defaults, and its memory on 1080p."""

import csv
import os
import runpy
import shutil
import subprocess
import sys
from collections import Counter, defaultdict
from contextlib import closing
from itertools import cycle, islice
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image

import bench
from bench.observation.cache import Cache
from bench.observation.clip_tracks import reference_tracks
from bench.observation.lazy_model import LazyModel
from bench.scoring.clip_comparison import LEAST_SCORE
from facemodels.imaging.faces import Face
from facemodels.imaging.images import load_image
from facemodels.imaging.likeness import keeps_detail
from facemodels.loader import ModelLoader
from facemodels.protocols import Finder
from facemodels.video.pairing import paired_frames
from facemodels.video.reading import Clip

pytestmark = pytest.mark.speed
BIN = Path(sys.executable).parent
PRINTED_SHIRT = "sign-brother.mp4"  # YuNet takes it for a face, which deface would be blamed for
LONG_CLIP_FRAMES = int(os.environ.get("BENCH_LONG_CLIP_FRAMES", 240))  # ten minutes are 18000


@pytest.fixture(scope="module")
def stretches(data, root, tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips") / "stretches"
    runpy.run_path(str(root / "examples/cut_clips.py"))["cut"](data / "clips", folder)
    return folder


@pytest.fixture(scope="module")
def outputs(stretches, yunet_folder):
    """Runs a tool on the stretches, once, and gives each one's output."""
    made = {}

    def run(tool):
        if tool not in made:
            folder, names = stretches.with_name(tool), sorted(p.name for p in stretches.iterdir())
            if tool == "deface":
                command = [BIN / "deface", shutil.copytree(stretches, folder)]
                made[tool] = {n: folder / n.replace(".mp4", "_anonymized.mp4") for n in names}
            else:
                command = [BIN / "bench", "apply", stretches, folder]
                made[tool] = {name: folder / name for name in names}
            variables = os.environ | {"BENCH_WEIGHTS": str(yunet_folder)}
            subprocess.run(command, env=variables, check=True, capture_output=True)
        return made[tool]

    return run


@pytest.mark.benchmark(group="595 frames of eight clips")
@pytest.mark.parametrize("tool", ["deface", "apply"])
def test_frames_a_second(timed, outputs, tool):
    made = timed(lambda: outputs(tool))
    assert sum(Clip(path).expected_frames for path in made.values()) == 595


def centerface():
    from deface.centerface import CenterFace

    detector = CenterFace()
    return lambda image, least: [
        Face(tuple(row[:4].tolist())) for row in detector(np.asarray(image), threshold=least)[0]
    ]


def test_it_misses_fewer_face_frames_than_deface(stretches, outputs, yunet_weights, capsys):
    """Each tool's own detector favours it, so the faces are those of either."""
    detect, counts = centerface(), Counter()
    with closing(Cache(False, "cpu")) as cache:
        finder = LazyModel("yunet", Finder, ModelLoader(), cache)
        for path in sorted(stretches.iterdir()):
            tracks, faces = reference_tracks(clip := Clip(path), finder, cache), defaultdict(list)
            for row in (row for track in tracks for row in track.sightings):
                if row["score"] >= LEAST_SCORE and path.name != PRINTED_SHIRT:
                    faces[row["frame"]].append(("YuNet", Face(tuple(row["box"].tolist()))))
            for frame in islice(clip.frames(), 0, None, 4):
                faces[frame.index] += [("CenterFace", face) for face in detect(frame.image, 0.5)]
            counts.update((by, "of") for each in faces.values() for by, _ in each)
            for tool in ("deface", "apply"):
                for frame, same in paired_frames(clip, Clip(outputs(tool)[path.name]), tracks):
                    shown = same.resized(clip.size)
                    for by, face in faces[frame.index]:
                        counts[by, tool] += bool(keeps_detail(frame.image, shown, face))
    with capsys.disabled():
        for by in ("YuNet", "CenterFace"):
            missed = ", ".join(f"{tool} {counts[by, tool]}" for tool in ("apply", "deface"))
            print(f"\nMissed of {by}'s {counts[by, 'of']} face-frames: {missed}")
    ours, theirs = (counts["YuNet", t] + counts["CenterFace", t] for t in ("apply", "deface"))
    assert ours < theirs


def test_memory_on_1080p(data, yunet_weights, capsys):
    frames = islice(Clip(data / "clips/head-pose.gif").frames(), 0, None, 4)
    large = [frame.decoded.reformat(1920, 1080, "yuv420p") for frame in frames]
    with av.open("long.mp4", "w") as file:
        stream = file.add_stream("libx264", 30, {"preset": "ultrafast"}, width=1920, height=1080)
        for number, frame in zip(range(LONG_CLIP_FRAMES), cycle(large + large[::-1])):
            frame.pts, frame.time_base = number, 1 / stream.codec_context.framerate
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    # The kernel's own peak: a child's `ru_maxrss` starts from its parent's size.
    script = "import bench; bench.apply('long.mp4', 'out'); print(open('/proc/self/status').read())"
    status = subprocess.check_output([sys.executable, "-c", script], text=True)
    megabytes = int(status.partition("VmHWM:")[2].split()[0]) / 1000
    with capsys.disabled():
        print(f"\nPeak memory for {LONG_CLIP_FRAMES} frames of 1080p: {megabytes:.0f} MB")
    assert Clip(Path("out/long.mp4")).expected_frames == LONG_CLIP_FRAMES
    assert megabytes < 1500


def test_crowds_are_covered_with_fewer_false_boxes_than_defaces(data, yunet_weights, capsys):
    labelled, photos = defaultdict(list), Path("photos")
    photos.mkdir()
    with (data / "wider/boxes.csv").open() as table:
        for row in csv.DictReader(table):
            if (name := row["file"].replace(".jpg", ".bmp")) not in labelled:
                image, size = load_image(data / "wider/squashed" / row["file"]), row["width"]
                image.resize((int(size), int(row["height"]))).save(photos / name)
            sides = (float(row[side]) for side in ("left", "top", "right", "bottom"))
            labelled[name].append(Face(tuple(sides)))
    detect, covered, false = centerface(), defaultdict(list), Counter()
    for report in bench.apply(photos, "out", parameters={"grey": 1}).files:
        faces, output = labelled[report.file], Image.open(Path("out", report.file))
        for face in faces:
            left, top, right, bottom = face.box
            if (side := min(right - left, bottom - top)) >= 10:
                share = (np.asarray(output.crop(face.region(0, output.size))) == 1).all(2).mean()
                covered[20 if side >= 20 else 10].append(share >= 0.9)
        theirs = detect(load_image(photos / report.file), 0.2)
        for tool, boxes in ("apply", [Face(f.box) for f in report.faces]), ("deface", theirs):
            false[tool] += sum(max(map(box.overlap, faces)) < 0.2 for box in boxes)
    with capsys.disabled():
        rates = [f"{sum(each)} of {len(each)} from {px} px" for px, each in covered.items()]
        print(f"\nCovered: {', '.join(rates)}. False boxes: {dict(false)}")
    assert np.mean(covered[20]) >= 0.93
    assert np.mean(covered[10]) >= 0.8
    assert false["apply"] < false["deface"]
