import json
from pathlib import Path

import pytest

from facemodels.imaging.images import load_image

ADAPTER = """
import os

def deidentify(image):
    level = int(open("level").read()) + int(os.environ["LEVEL"])
    return image.point(lambda _: level)
"""


@pytest.mark.parametrize(("in_file", "in_environment"), [(20, 0), (10, 10)])
def test_files_are_kept_until_the_method_changes(cli, photos, monkeypatch, in_file, in_environment):
    Path("mine.py").write_text(ADAPTER)

    def applied(level, more):
        Path("level").write_text(str(level))
        monkeypatch.setenv("LEVEL", str(more))
        done = cli("apply", photos, "out", "--method", "mine.py", "--json")
        statuses = {each["status"] for each in json.loads(done.stdout)["files"]}
        return statuses, load_image(Path("out/c.png")).getpixel((128, 150))[0]

    assert applied(10, 0) == ({"written"}, 10)
    assert applied(10, 0) == ({"kept"}, 10)
    assert applied(in_file, in_environment) == ({"written"}, 20)
