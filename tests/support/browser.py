import os
import shutil
from threading import current_thread

import pytest
from django.core.signals import request_finished, request_started
from playwright.sync_api import expect, sync_playwright

from tests.support.server import eventually

TIMEOUT_MS = 30_000
expect.set_options(timeout=TIMEOUT_MS)

QUIET_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]

# A page shows its buttons before its scripts have run, and a click on one would then be lost.
# Playwright holds a click back for as long as its target takes no pointer events.
NO_CLICKS_UNTIL_LOADED = """{
  const sheet = new CSSStyleSheet();
  sheet.replaceSync("* { pointer-events: none !important }");
  document.adoptedStyleSheets.push(sheet);
  addEventListener("load", () => sheet.replaceSync(""));
}"""


@pytest.fixture(autouse=True)
def live_requests_end_with_their_test(request):
    """The live server goes on with what a closed page has asked, and would do so while the
    database is being emptied, or during the next test."""
    if "live_server" not in request.fixturenames:
        yield
        return
    request.getfixturevalue("transactional_db")
    answering = set()

    def begin(**_):
        answering.add(current_thread())

    def end(**_):
        answering.discard(current_thread())

    request_started.connect(begin)
    request_finished.connect(end)
    yield
    eventually(lambda: answering <= {current_thread()})
    request_started.disconnect(begin)
    request_finished.disconnect(end)


@pytest.fixture(scope="session")
def chromium():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if not path:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH")
    # Playwright's loop makes Django take the test's thread for async code, which it is not.
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "true")
        yield playwright.chromium.launch(executable_path=path, args=QUIET_FLAGS)


@pytest.fixture
def new_page(chromium):
    """Opens a page in a fresh profile. A script error or a blocked resource fails the test."""
    contexts, faults = [], []

    def note_policy_violation(message):
        if "Content Security Policy" in message.text:
            faults.append(message.text)

    def open_page(base_url):
        context = chromium.new_context(base_url=base_url, viewport={"width": 1440, "height": 900})
        context.set_default_timeout(TIMEOUT_MS)
        context.add_init_script(NO_CLICKS_UNTIL_LOADED)
        context.on("weberror", lambda error: faults.append(str(error.error)))
        context.on("console", note_policy_violation)
        contexts.append(context)
        return context.new_page()

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture
def browse(chromium, live_server, new_page, settings):
    """`browse(person)` is a page on the live server, signed in as one of the cast."""
    settings.TRACEJURY_BASE_URL = live_server.url

    def signed_in(person):
        page = new_page(live_server.url)
        session = person.pages.cookies[settings.SESSION_COOKIE_NAME]
        cookie = {"name": session.key, "value": session.value, "url": live_server.url}
        page.context.add_cookies([cookie])
        return page

    return signed_in
