import json
import logging

import pytest
from django.db import OperationalError

from accounts.first_account import first_account_url
from config.logs import JsonFormatter, TextFormatter


@pytest.fixture
def logged(caplog):
    caplog.handler.setFormatter(JsonFormatter())
    return lambda: caplog.text


def test_a_failed_request_is_logged_by_route_with_no_token_or_content(
    db, client, logged, monkeypatch
):
    link, content = first_account_url(), "what a user typed"

    def fail(*args, **kwargs):
        try:
            raise KeyError(content)
        except KeyError as error:
            raise ValueError(content) from error

    monkeypatch.setattr("accounts.first_account.constant_time_compare", fail)
    client.raise_request_exception = False

    assert client.get(link).status_code == 500

    assert "answered 500" in logged()
    assert all(word in logged() for word in ("KeyError", "ValueError", "in fail"))
    assert link.rstrip("/").rpartition("/")[2] not in logged()
    assert content not in logged()


def test_a_refused_form_is_logged_without_its_link(db, client, logged):
    link = first_account_url()
    client.handler.enforce_csrf_checks = True

    assert client.post(link).status_code == 403

    assert "answered 403" in logged()
    assert link.rstrip("/").rpartition("/")[2] not in logged()


def test_faults_of_the_installation_keep_their_words(logged):
    logging.getLogger(__name__).error("Failed.", exc_info=OperationalError("disk is full"))

    assert "OperationalError: disk is full" in logged()


def test_the_request_log_names_route_and_person_but_no_path_or_query(owner, project, caplog):
    caplog.set_level(logging.INFO, "tracejury.requests")
    caplog.handler.setFormatter(JsonFormatter())

    reply = owner.api.get(f"/projects/{project.id}/traces", {"q": "confidential"})
    owner.pages.get("/confidential/path")

    found, missing = map(json.loads, caplog.text.splitlines())
    assert (found["route"], found["status"]) == ("/api/v1/projects/<uuid:project_id>/traces", 200)
    assert (found["user_id"], found["request_id"]) == (str(owner.user.id), reply["X-Request-Id"])
    assert (missing["route"], missing["status"]) == ("(no route)", 404)
    assert not any(text in caplog.text for text in ("confidential", owner.token, owner.email))


def test_a_terminal_gets_lines_that_are_as_discreet(caplog):
    caplog.handler.setFormatter(TextFormatter())

    logging.getLogger("part").error("Failed.", exc_info=ValueError("what a user typed"))

    first, *rest = caplog.text.splitlines()
    assert first.endswith(" ERROR MainProcess part: Failed.")
    assert rest == ["Traceback (most recent call last):", "ValueError"]
