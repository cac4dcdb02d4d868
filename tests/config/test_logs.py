import logging

import pytest
from django.db import OperationalError

from accounts.first_account import first_account_url
from config.logs import JsonFormatter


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
