"""The page, in a real browser."""

from zlib import crc32

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.page.steps import SCREENS

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
PATIENCE_MS = 90_000


def pytest_generate_tests(metafunc):
    """Every test runs on each screen. Unless it names its screens, one is left to the matrix."""
    if all(mark.args[0] != "screen" for mark in metafunc.definition.iter_markers("parametrize")):
        usual = [*SCREENS][crc32(metafunc.function.__name__.encode()) % len(SCREENS)]
        cases = [pytest.param(s, marks=[pytest.mark.matrix] * (s != usual)) for s in SCREENS]
        metafunc.parametrize("screen", cases)


@pytest.fixture(scope="package")
def browser(program):
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        # The whole of Chromium would draw a window for each test, at twice the cost.
        path = program("chromium-headless-shell")
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def blank_page(browser, screen):
    permissions = ["clipboard-read", "clipboard-write"]
    with browser.new_context(permissions=permissions, **SCREENS[screen]) as context:
        context.set_default_timeout(PATIENCE_MS)
        page, errors, addresses = context.new_page(), [], []
        context.on("weberror", lambda error: errors.append(error.error))
        context.on("request", lambda request: addresses.append(request.url))
        yield page
    assert errors == []
    assert all(url.removeprefix("blob:").startswith("http://127.0.0.1:") for url in addresses)


@pytest.fixture
def page(blank_page, http):
    blank_page.goto(str(http.base_url))
    expect(blank_page.locator("#rules-in-force")).to_contain_text("9×9")
    return blank_page
