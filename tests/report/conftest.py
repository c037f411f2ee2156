import pytest
from files.command import run, save
from report.browser import Browser


@pytest.fixture(scope="session")
def browser(tmp_path_factory):
    browser = Browser(tmp_path_factory.mktemp("profile"))
    yield browser
    browser.close()


@pytest.fixture
def report(tmp_path):
    """Gives the page's text."""
    return lambda content, *flags: run("report", save(tmp_path, content), *flags).text


@pytest.fixture
def show(report, browser, tmp_path):
    """Opens a report in the browser. The test fails if the page then logs any error."""

    def show(content, *flags, **screen):
        path = tmp_path / "report.html"
        path.write_text(report(content, *flags), encoding="utf-8")
        browser.open(path, **screen)
        return browser

    yield show
    assert browser.errors == []
