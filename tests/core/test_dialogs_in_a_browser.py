import pytest
from playwright.sync_api import expect

pytestmark = [pytest.mark.browser, pytest.mark.django_db(transaction=True)]


def test_a_dialog_can_be_submitted_the_moment_it_shows(browse, owner, project, trace):
    page = browse(owner)
    page.goto(f"/projects/{project.id}/traces")
    page.locator('[name="selected"]').check()
    # As in a busy browser, whose timers run after the next key.
    page.evaluate("window.setTimeout = () => 0; null")

    page.get_by_role("button", name="Flag for annotation").click()
    page.get_by_label("Name of the new queue").fill("Returns")
    page.keyboard.press("Enter")

    expect(page.get_by_role("heading", name="Returns")).to_be_visible()
