import base64
import hashlib
import json
import re
import shutil

import pytest
from PIL import Image
from selenium.webdriver import Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import WebDriverWait

from bench.data.boxes import load_boxes
from facemodels.imaging.images import load_image

ODD_NAME = """<img src=x onerror=alert(1)>'"&.png"""


@pytest.fixture
def report(audit, photos, outputs, tmp_path):
    """b.png is untouched, c.png has a comment, and one photo shows no face."""
    shutil.copy(photos / "b.png", outputs)
    load_image(outputs / "c.png").save(outputs / "c.jpg", comment="Secret")
    (outputs / "c.png").unlink()
    for folder in (photos, outputs):
        Image.new("RGB", (400, 200), "green").save(folder / ODD_NAME)
    (labels := tmp_path / "labels.csv").write_text(
        "file,identity,race\na.png,1,Martian\nb.png,2,Lunar\n"
    )
    earlier = {"file": "a.png", "action": "spare", "box": [0, 0, 9, 9]}
    (boxes := tmp_path / "earlier.json").write_text(json.dumps({"boxes": [earlier]}))
    flags = ["--labels", labels, "--group-by", "race", "--boxes", boxes]
    audit("--report", page := tmp_path / "audit.html", *flags)
    return page


def downloaded(browser, path):
    WebDriverWait(browser, 20).until(lambda _: path.exists() and path.stat().st_size)
    return path


def tab_to(browser, is_wanted):
    for _ in range(30):
        browser.switch_to.active_element.send_keys(Keys.TAB)
        if is_wanted(element := browser.switch_to.active_element):
            return element
    raise AssertionError("the keyboard doesn't reach it")


def test_a_person_reads_it_and_corrects_it_by_keyboard(report, phone, audit, outputs, tmp_path):
    saved = {"behavior": "allow", "downloadPath": str(tmp_path)}
    phone.execute_cdp_cmd("Browser.setDownloadBehavior", saved)
    phone.get(report.as_uri())
    text = phone.find_element(By.TAG_NAME, "body").text
    order = ["faces that identify", "Do not release", "What to do", "b.png", "A comment", ODD_NAME]
    order += ["What was not checked", hashlib.sha256((outputs / "c.jpg").read_bytes()).hexdigest()]
    assert sorted(order, key=text.index) == order
    assert not re.search("Martian|Lunar|Secret|embedding|" + str(tmp_path), report.read_text())
    assert phone.execute_script("return document.documentElement.scrollWidth") <= 360
    assert (
        phone.execute_script("return [...document.images].map(i => i.naturalWidth > 0)")
        == [True] * 5
    )

    tab_to(phone, lambda each: each.get_attribute("type") == "checkbox").send_keys(Keys.SPACE)
    tab_to(phone, lambda each: ODD_NAME in each.get_attribute("textContent")).send_keys(Keys.ENTER)
    phone.switch_to.active_element.send_keys(Keys.RIGHT * 10)
    phone.find_element(By.CLASS_NAME, "frame").click()
    assert phone.find_element(By.ID, "status").text == "To cover: 2. To leave uncovered: 1."
    tab_to(phone, lambda each: each.text == "Remove this mark").send_keys(Keys.ENTER)
    tab_to(phone, lambda each: each.get_attribute("id") == "save").send_keys(Keys.ENTER)
    earlier, added, spared = load_boxes(boxes := downloaded(phone, tmp_path / "boxes.json")).boxes
    assert (earlier.file, spared.file, spared.action) == ("a.png", "b.png", "spare")
    assert (added.file, added.action, added.box) == (ODD_NAME, "add", (200, 80, 240, 120))
    assert audit("--boxes", boxes)["files"]["spared"] == {"b.png": 1}

    phone.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": "print"})
    assert not any(each.is_displayed() for each in phone.find_elements(By.TAG_NAME, "button"))
    assert base64.b64decode(phone.print_page()).startswith(b"%PDF")
    phone.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": ""})

    phone.find_element(By.ID, "copy").click()
    copy = downloaded(phone, tmp_path / "audit-no-pictures.html")
    assert "base64" not in copy.read_text()
    phone.get(copy.as_uri())
    text = phone.find_element(By.TAG_NAME, "body").text
    assert text.startswith("This page holds no pictures")
    assert "This face was left uncovered" in text


def test_it_can_be_written_without_pictures(audit, photos, outputs, tmp_path):
    shutil.copy(photos / "b.png", outputs)
    audit("--report", page := tmp_path / "audit.html", "--no-images", attacker=None)
    assert "This face was left uncovered" in page.read_text()
    assert not re.search("base64|<script|faces that identify", page.read_text())


def test_it_is_never_put_among_the_outputs_or_over_another_file(cli, photos, tmp_path):
    (tmp_path / "notes.html").write_text("mine")
    for page, cause in ((photos / "r.html", "released"), (tmp_path / "notes.html", "is no report")):
        done = cli("audit", tmp_path, photos, "--report", page)
        assert (done.exit_code, cause in done.stderr) == (2, True)
    assert (tmp_path / "notes.html").read_text() == "mine"
