"""A photo is read, or named with the reason that it is not."""

import os
from pathlib import Path

import pytest

import bench
from bench.data.datasets import load_dataset
from facemodels.imaging.images import load_image


def test_photos_with_rare_extensions_or_none_are_scored(photos):
    names = {"2024.05.01": "JPEG", "2024.05.02": "PNG", "d.jpe": "JPEG", "e.jp2": None, "f": "JPEG"}
    photo = load_image(photos / "a.png")
    Path("odd").mkdir()
    for name, kind in names.items():
        photo.save(f"odd/{name}", kind)
    run = bench.run("none", "odd")
    assert [sample.file for sample in run.samples if sample.unchanged] == list(names)
    assert bench.score("odd", run.folder).counts.unchanged == len(names)


def test_what_may_show_a_face_and_is_not_read_is_named(photos):
    for name in ("a.png.bak", ".hidden.png"):
        (photos / name).write_bytes((photos / "a.png").read_bytes())
    for name in ("IMG.CR2", "scan.pdf", "more.zip", "README", "notes.txt", "._a.png", "Thumbs.db"):
        (photos / name).write_bytes(b"other")
    (photos / "drive").symlink_to("/no/such/folder")
    os.mkfifo(photos / "pipe")
    dataset = load_dataset(photos, None, None)
    assert [item.file for item in dataset.items] == ["a.png", "b.png", "c.png"]
    assert dataset.warnings == {
        "not read, as their names have no image's extension: a.png.bak": 1,
        "not read, as they are hidden: .hidden.png": 1,
        "not read, as they are a camera's raw files: IMG.CR2": 1,
        "not read, as their format is not supported: scan.pdf": 1,
        "not read, as they are archives: more.zip": 1,
        "not read, as links that lead nowhere: drive": 1,
    }


def test_a_folder_without_images_says_what_it_holds(tmp_path):
    Path("IMG.nef").write_bytes(b"raw")
    with pytest.raises(bench.UsageError, match=r"no images.* raw files: IMG\.nef"):
        bench.run("none", tmp_path)
