import shutil
from pathlib import Path

from PIL import Image

import bench
from bench.results.run_folder import RECOVERED, load_run, notes_folder, photos_of
from facemodels.imaging.images import load_image


def test_the_page_stands_alone_and_fits_a_phone(cli, runs, phone, tmp_path):
    done = cli("report", runs["blur"], runs["weak"], "--faces", 3)
    assert "holds original faces" in done.stderr
    phone.get((tmp_path / "report.html").as_uri())
    ask = phone.execute_script
    assert "This page holds original faces" in ask("return document.body.innerText")
    # The original, the output, and the smaller face that reversal brought back.
    assert (
        ask("return [...document.images].map(i => i.naturalWidth > 200)") == [True, True, False] * 6
    )
    assert ask("return [...document.querySelectorAll('h2')].map(h => h.innerText)")[:3] == [
        "Verdict", "Contents", "Ranking"
    ]  # fmt: skip
    assert "picks the person from" in ask("return document.querySelector('#verdict').innerText")
    links = ask(
        "return [...document.querySelectorAll('nav a')]"
        ".map(a => a.innerText == document.querySelector(a.hash).innerText)"
    )
    assert links == [True] * (ask("return document.querySelectorAll('h2').length") - 2)
    defined = ask("return [...document.querySelectorAll('dt')].map(t => t.textContent)")
    assert {"Score ↑", "Privacy ↑", "naive", "SID ↑", "ReID ↓", "SSIM ↑"} <= set(defined)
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


def test_the_reversed_face_stands_beside_source_and_output_for_the_owner_alone(
    cli, runs, browser, tmp_path
):
    run = load_run(shutil.copytree(runs["blur"], tmp_path / "run"))
    for sample in run.samples:
        (records := notes_folder(run.folder, sample.file)).mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (80, 96)).save(records / RECOVERED)
    command = ("report", "run", "--data", photos_of(runs["blur"]), "--faces", 1)
    cli(*command, "--no-images")
    assert cli(*command).exit_code == 0
    assert Path("report.html").stat().st_mode & 0o777 == 0o600
    browser.get((tmp_path / "report.html").as_uri())
    shown = browser.execute_script(
        "return [...document.images].map(i => [i.alt.split(':')[0], i.y, i.width])"
    )
    assert [each[0] for each in shown] == ["Original", "Output", "Reversed"]
    assert len({each[1] for each in shown}) == 1
    assert min(each[2] for each in shown) >= 180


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
