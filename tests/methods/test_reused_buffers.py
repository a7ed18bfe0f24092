"""A batch adapter may write each output over the one before it."""

from pathlib import Path

import pytest

import bench

ADAPTER = """
import numpy as np
from PIL import Image

buffer = np.zeros((256, 256, 3), np.uint8)

def in_buffer(image):
    buffer[:] = image
    return buffer

def in_file(image):
    image.save("output.png")
    return "output.png"

class Method:
    needs_dataset = {whole}

    def deidentify(self, images):
        return {outputs}
"""


@pytest.mark.parametrize(
    ("outputs", "whole"),
    [
        ("map(in_buffer, images)", False),
        ("map(in_buffer, images)", True),
        ("[in_buffer(image)[:] for image in images]", False),
        ("[in_file(image) for image in images]", False),
    ],
)
def test_each_photo_gets_its_own_output(photos, outputs, whole):
    Path("mine.py").write_text(ADAPTER.format(outputs=outputs, whole=whole))
    assert bench.run("mine.py:Method", photos).counts.unchanged == 3
