"""What the browser tests of the review screen share."""

import pytest
from playwright.sync_api import expect

from tests.annotation.fixtures import read, take_next


@pytest.fixture
def start(browse, member):
    """Opens the member's next item in a queue."""

    def start(queue, *, with_clock=False):
        page = browse(member)
        if with_clock:
            page.clock.install()
        page.goto(take_next(member, queue).get_absolute_url())
        expect(status(page)).to_have_text("Not answered yet")
        return page

    return start


def status(page):
    return page.locator("[data-status]")


def expect_soon(page, text):
    """Skips the wait before a save or a retry, on a page that was started `with_clock`."""
    page.clock.fast_forward(4000)
    expect(status(page)).to_contain_text(text)


def note(page):
    return page.get_by_role("textbox", name="What did you notice?")


def expect_item(page, position):
    expect(page.locator(".position")).to_contain_text(f"Item {position} of")
    # The text may be there before the styles and scripts are.
    page.wait_for_load_state()


def expect_laid_out(page):
    """Until its first frame has been drawn, the screen only guesses how tall its steps are."""
    expect(page.locator("[data-review]:not(.arriving)")).to_be_attached()


def own(person, item):
    mine = read(person, item)["my_review"]
    return mine and (mine["state"], mine["answers"])
