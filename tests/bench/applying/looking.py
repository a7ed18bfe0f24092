"""Where things are in the `couple` picture, and how tests look at a release."""

import json
from pathlib import Path

import numpy as np

from facemodels.imaging.images import load_image

FACES = (34, 42, 62, 76), (134, 42, 162, 76)
SKY = (216, 104)


def is_black(path, box):
    return np.asarray(load_image(Path(path)).crop(box)).max() < 12


def contents(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def boxes_file(*boxes, version=2):
    Path("boxes.json").write_text(json.dumps({"format_version": version, "boxes": boxes}))
    return "boxes.json"
