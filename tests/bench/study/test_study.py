import http.client
import json
import threading
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import WebDriverWait

import bench
from bench.study.design import load_study
from bench.study.server import StudyServer


@contextmanager
def serving(folder="study"):
    with StudyServer(Path(folder), 0) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield server
        finally:
            server.shutdown()


def ask(server, path, form=None, **headers):
    with closing(http.client.HTTPConnection(*server.server_address)) as connection:
        connection.request("GET" if form is None else "POST", path, form, headers)
        response = connection.getresponse()
        return response.status, response.getheader("Location")


def click(browser, index):
    browser.execute_script("window.old = true")
    browser.find_elements(By.TAG_NAME, "button")[index].click()
    loaded = "return !window.old && document.readyState == 'complete'"
    WebDriverWait(browser, 30, 0.05).until(lambda each: each.execute_script(loaded))


def shown(browser, study):
    name = browser.find_element(By.TAG_NAME, "img").get_attribute("src").rpartition("/")[2]
    return next(trial for trial in study.trials if trial.image == name)


@pytest.fixture
def study(cli, runs):
    cli("study", "create", "study", runs["blur"], runs["weak"], "--per-method", 2, "--controls", 3)
    return load_study(Path("study"))


def test_a_blind_test_in_a_browser_survives_a_restart(cli, study, phone):
    def answer(count):
        for _ in range(count):
            trial = shown(phone, study)
            assert not any(w in phone.page_source for w in ("blur", "unprotected", trial.file))
            assert phone.execute_script("return document.images[0].naturalWidth") == 384
            click(phone, int(trial.method == "blur"))

    with serving() as server:
        phone.get(server.url)
        click(phone, 0)
        answer(3)
        sheet = phone.current_url.removeprefix(server.url)
    assert json.loads(cli("study", "summary", "study", "--json").stdout)["finished"] == 0
    with serving() as server:
        phone.get(server.url + sheet)
        assert phone.find_element(By.ID, "progress").text == "4 of 7"
        answer(4)
        assert "Thank you" in phone.page_source
    rates = json.loads(cli("study", "summary", "study", "--json").stdout)["rates"]
    assert {name: (each["matches"], each["n"]) for name, each in rates.items()} == {
        "(unprotected photos)": (0, 3), "blur": (2, 2), "blur sigma=0.01": (0, 2),
    }  # fmt: skip
    assert rates["blur"]["low"] < 0.2


def test_the_forced_choice_offers_another_photo_of_the_person(cli, people, photos, phone):
    run = bench.run("mask", people, limit=12).folder
    cli("study", "create", "study", run, "--mode", "match", "--per-method", 2, "--controls", 2)
    study = load_study(Path("study"))
    for trial in study.trials:
        pictures = {
            Path("study/images", name).read_bytes() for name in (trial.image, *trial.choices)
        }
        assert len(pictures) == 5
    with serving() as server:
        phone.get(server.url)
        click(phone, 0)
        for _ in study.trials:
            assert phone.execute_script("return document.documentElement.scrollWidth") <= 360
            trial = shown(phone, study)
            click(phone, trial.correct - (trial.method == "mask"))
    summary = json.loads(cli("study", "summary", "study", "--json").stdout)
    assert (summary["chance"], [each["value"] for each in summary["rates"].values()]) == (
        0.25,
        [1, 0],
    )
    unlabelled = bench.run("mask", photos).folder
    assert "two photos" in cli("study", "create", "other", unlabelled, "--mode", "match").stderr
    assert not Path("other").exists()


def test_the_seed_decides_the_images_and_their_order(cli, runs, study):
    for seed in (1006, 1):
        cli(
            "study",
            "create",
            seed,
            runs["blur"],
            runs["weak"],
            "--per-method",
            2,
            "--controls",
            3,
            "--seed",
            seed,
        )
    assert load_study(Path("1006")) == study != load_study(Path("1"))
    assert study.order(1) != study.order(2)
    assert len({trial.file for trial in study.trials}) == 7
    assert "not empty" in cli("study", "create", "study", runs["blur"]).stderr


def test_it_serves_the_studys_images_and_nothing_else(study):
    Path("study/images/other.png").write_bytes(b"x")
    image = f"/images/{study.trials[0].image}"
    with serving() as server:
        assert server.server_address[0] == "127.0.0.1"
        assert ask(server, image)[0] == 200
        for path in (
            "/study.json",
            "/images/../study.json",
            "/images/other.png",
            "/images/",
            "/answers",
        ):
            assert ask(server, path)[0] == 404
        assert ask(server, image, Host="example.test")[0] == 403
        assert ask(server, "/", "", Origin="http://example.test")[0] == 403


def test_the_first_answer_stands_and_a_wrong_one_is_refused(study):
    with serving() as server:
        _, sheet = ask(server, "/", "")
        for form in ("step=0&choice=2", "step=-1&choice=0", "step=7&choice=0", "step=0"):
            assert ask(server, sheet, form)[0] == 400
        assert ask(server, sheet, "step=0&choice=1") == ask(server, sheet, "step=0&choice=0")
    [path] = Path("study/answers").glob("*.json")
    assert json.loads(path.read_text())["answers"] == {str(study.order(1)[0]): 1}
