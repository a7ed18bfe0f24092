import shutil
from pathlib import Path

import bench
from facemodels.imaging.images import load_image


def test_the_page_stands_alone_and_fits_a_phone(cli, runs, phone, tmp_path):
    done = cli("report", runs["blur"], runs["weak"], "--faces", 3)
    assert "holds original faces" in done.stderr
    phone.get((tmp_path / "report.html").as_uri())
    ask = phone.execute_script
    assert "This page holds original faces" in ask("return document.body.innerText")
    assert ask("return [...document.images].map(i => i.naturalWidth)") == [256] * 12
    assert ask("return performance.getEntriesByType('resource').length") == 0
    assert ask("return document.documentElement.scrollWidth") <= 360
    assert ask("return document.querySelectorAll('.bins').length") == 40 * 3
    assert ask("return document.querySelectorAll('svg').length") >= 2


def test_the_most_recognisable_come_first_and_names_stay_text(cli, photos, browser, tmp_path):
    name = "<img src=x onerror=alert(1)>.png"
    (photos / "c.png").rename(photos / name)
    outputs = shutil.copytree(bench.run("mask", photos).folder / "images", tmp_path / "outputs")
    load_image(photos / "b.png").save(outputs / "b.png")
    cli("report", bench.score(photos, outputs, name="</title><script>x</script>").folder)
    browser.get((tmp_path / "report.html").as_uri())
    files = browser.execute_script(
        "return [...document.querySelectorAll('b')].map(b => b.innerText)"
    )
    assert files[0] == "b.png"
    assert name in files
    assert browser.execute_script("return [document.scripts.length, document.images.length]") == [
        0,
        6,
    ]


def test_no_images_leaves_every_face_out(cli, runs):
    done = cli("report", runs["blur"], "--no-images")
    assert done.stderr == ""
    assert "data:image" not in Path("report.html").read_text()


def test_other_photos_are_never_shown_as_the_originals(cli, photos):
    run = bench.run("blur", photos).folder
    moved = photos.rename("moved")
    assert "--data" in cli("report", run).stderr
    assert cli("report", run, "--data", moved).exit_code == 0
    shutil.copyfile(moved / "a.png", moved / "b.png")
    assert cli("report", run, "--data", moved).exit_code == 2


def test_a_users_file_is_not_overwritten(cli, runs):
    Path("report.html").write_text("mine")
    assert cli("report", runs["blur"]).exit_code == 2
    assert Path("report.html").read_text() == "mine"
