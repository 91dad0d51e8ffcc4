import pytest
from watch import Browser, Server


@pytest.fixture
def browser(lab):
    browser = Browser(lab.folder("chromium"))
    yield browser
    browser.driver.quit()


@pytest.fixture
def page(browser, lab, manager):
    browser.server = Server(lab, "dashboard")
    browser.go = lambda view: browser.driver.get(f"{browser.server.url}#{view}")
    browser.look()
    browser.go("queue")
    yield browser
    assert browser.complaints() == []
