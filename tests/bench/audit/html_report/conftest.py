import json
from pathlib import Path

import pytest
from selenium.webdriver import Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import WebDriverWait


class Reviewer:
    """Someone who reads the page, and knows its controls by their words."""

    def __init__(self, browser, folder):
        self.browser, self.folder = browser, folder
        saved = {"behavior": "allow", "downloadPath": str(folder)}
        browser.execute_cdp_cmd("Browser.setDownloadBehavior", saved)

    def open(self, page="audit.html"):
        self.browser.get(Path(page).absolute().as_uri())
        self.wait_until_drawn()
        return self.text()

    def wait_until_drawn(self):
        """Boxes are drawn in the first frame after the start, which may follow the load."""
        for status in self.all("#status"):
            WebDriverWait(status, 20, 0.02).until(lambda each: each.text)
        self.browser.execute_async_script(
            "requestAnimationFrame(() => requestAnimationFrame(arguments[0]))"
        )

    def text(self, selector="body"):
        return self.browser.find_element(By.CSS_SELECTOR, selector).text

    def all(self, selector):
        return self.browser.find_elements(By.CSS_SELECTOR, selector)

    def control(self, words, within=None):
        path = f'.//*[self::button or self::label][contains(., "{words}")]'
        return (within or self.browser).find_element(By.XPATH, path)

    def type_time(self, key, seconds):
        [field] = self.all(f"input[name={key}]")
        field.send_keys(Keys.CONTROL, "a", Keys.NULL, str(seconds), Keys.TAB)

    def download(self, words, name):
        (path := self.folder / name).unlink(missing_ok=True)
        self.control(words).click()
        WebDriverWait(self.browser, 20, 0.05).until(lambda _: path.exists() and path.stat().st_size)
        return path

    def save(self):
        return json.loads(self.download("Save boxes.json", "boxes.json").read_text())["boxes"]


# What a busy Chromium does now and then, made certain.
EARLY_STORAGE_KEEPS_NOTHING = """{
  const { get } = Object.getOwnPropertyDescriptor(window, "localStorage");
  const forgetful = { getItem: () => null, setItem() {} };
  let storage;
  Object.defineProperty(window, "localStorage", {
    get: () => (storage ??= document.currentScript ? forgetful : get.call(window)),
  });
}"""


@pytest.fixture
def reviewer(phone, tmp_path):
    source = {"source": EARLY_STORAGE_KEEPS_NOTHING}
    script = phone.execute_cdp_cmd("Page.addScriptToEvaluateOnNewDocument", source)
    yield Reviewer(phone, tmp_path)
    phone.execute_cdp_cmd("Page.removeScriptToEvaluateOnNewDocument", script)
    assert not [each for each in phone.get_log("browser") if each["source"] == "javascript"]
