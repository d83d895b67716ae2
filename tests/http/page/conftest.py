"""One database, server and Chromium for the whole folder.

Playwright keeps an event loop running while it is open, so no test here is async, and it ends with them.
"""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests import platform
from tests.http.page import worlds
from tests.http.page.support import apply_names
from tests.http.support import load, start_serve
from tests.support.servers import fresh_database


@pytest.fixture(scope="session")
def page_url(postgres):
    """The platform under its naming rules, and the made-up worlds. Write nothing to it."""
    with fresh_database(postgres) as url:
        apply_names(url, platform.NAMES)
        load(url, [*platform.events(), *worlds.events()])
        yield url


@pytest.fixture(scope="session")
def site(page_url, tmp_path_factory):
    """The address of the page."""
    process = start_serve(page_url, tmp_path_factory.mktemp("page"), serve_timeout="60")
    yield f"{process.url}/"
    process.kill()


@pytest.fixture(scope="package")
def browser():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not program:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program) as launched:
        yield launched


@pytest.fixture(scope="package")
def window(browser, site):
    return browser.new_context(base_url=site).new_page()


@pytest.fixture
def tab(window):
    """A test fails if a script does, if the security policy refuses anything, or if another host is asked."""
    faults = []
    watchers = {
        "pageerror": lambda error: faults.append(error),
        "console": lambda said: "Content Security Policy" in said.text and faults.append(said.text),
        "request": lambda request: request.url.startswith("http://127.0.0.1:") or faults.append(request.url),
    }
    for event, watcher in watchers.items():
        window.on(event, watcher)
    window.set_viewport_size({"width": 1400, "height": 850})
    window.emulate_media(color_scheme="light")
    yield window
    for event, watcher in watchers.items():
        window.remove_listener(event, watcher)
    window.context.clear_cookies()
    assert not faults
