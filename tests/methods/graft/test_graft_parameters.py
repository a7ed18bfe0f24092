"""graft's strength, key and donors."""

import hashlib
import json
import os
from functools import cache
from pathlib import Path

import pytest
from PIL import Image

from facemodels.imaging.images import load_image
from methods.base import Photo
from tests.methods.graft.comparing import likeness

KEY = "correct horse battery staple"


def test_more_strength_leaves_less_of_the_person(faces, graft, embed):
    left = [likeness(embed(faces), embed(graft(faces, strength=each))) for each in (0.3, 0.65, 1)]
    assert left[0] > left[1] + 0.1 > left[2] + 0.2


def test_a_key_gives_each_person_one_face_and_no_key_links_nothing(people, graft, embed, find):
    paths = sorted(people.glob("*/*"))[:16]
    photos = [Photo(image := load_image(p), [find(image)], p.parent.name) for p in paths]
    first, second = photos[::2], photos[1::2]

    @cache
    def firsts(key):
        return graft(first, key=key)

    def linked(key, other_key):
        # Another seed too, which a pseudonym must not depend on.
        pairs = zip(firsts(key), graft(second, seed=1, key=other_key), strict=True)
        return likeness(
            *map(embed, zip(*(p for p in pairs if not p[0].warnings + p[1].warnings), strict=True))
        )

    same = linked(KEY, KEY)
    assert same > linked(KEY, "another") + 0.15
    assert same > linked(None, None) + 0.15


def test_the_key_is_never_stored_yet_a_run_is_not_resumed_with_another(photos, cli):
    Path("labels.csv").write_text("file,identity\na.png,1\nb.png,1\nc.png,2\n")
    run = ["run", "--method", "graft", "--data", photos, "--labels", "labels.csv", "--out", "run"]
    said = [
        cli(*run, "-p", f"key={KEY}", "--json"),
        cli(
            "apply", photos / "a.png", "out.png", "--method", "graft", "-p", f"key={KEY}", "--json"
        ),
        cli("sweep", "--method", "graft", "--grid", "strength=1", "-p", f"key={KEY}", "--limit", 1),
    ]
    assert [each.exit_code for each in said] == [0, 0, 0]
    assert json.loads(said[0].stdout)["method"]["parameters"]["key"] == "*" * 10
    files = [*Path().rglob("*"), *Path(os.environ["BENCH_HOME"]).rglob("*")]
    written = [path.read_bytes() for path in files if path.is_file()]
    written += [*(each.output.encode() for each in said), *map(os.fsencode, files)]
    for secret in (KEY, hashlib.sha256(KEY.encode()).hexdigest()[:16]):
        assert not any(secret.encode() in each for each in written)
    assert cli(*run, "-p", "key=another").exit_code == 2
    Path("labels.csv").write_text("file,identity\na.png,7\nb.png,7\nc.png,8\n")
    assert cli(*run, "-p", f"key={KEY}").exit_code == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "-p", "key="], "give the key itself"),
        (["run", "-p", "key=**********"], "give the key itself"),
        (["run", "-p", "strength=0"], "greater than 0"),
        (["run", "-p", "donors=nowhere"], "not a folder"),
        (["run", "-p", "donors=."], "has 0 images"),
        (["sweep", "--grid", "key=a,b"], "can't hold or vary the secret key"),
    ],
)
def test_wrong_parameters_are_named(cli, arguments, message):
    done = cli(*arguments, "--method", "graft")
    assert (done.exit_code, message in done.stderr) == (2, True)


def test_donors_lend_their_faces_and_a_bad_one_is_named(faces, graft, embed, cli):
    for name, photo in zip("ab", faces[2:4], strict=True):
        Path(name).mkdir()
        photo.image.save(f"{name}/donor.png")
    a, b = embed(faces[2:4])
    from_a, from_b = (embed(graft(faces[:2] + faces[4:], donors=name)) for name in "ab")
    assert likeness(from_a, a) > likeness(from_b, a) + 0.05
    assert likeness(from_b, b) > likeness(from_a, b) + 0.05
    Image.new("RGB", (99, 99)).save("a/blank.png")
    Path("a/cut.jpg").write_bytes(b"\xff\xd8")
    done = cli("run", "--method", "graft", "-p", "donors=a")
    assert (done.exit_code, "blank.png" in done.stderr, "cut.jpg" in done.stderr) == (2, True, True)
