"""A seeded schemathesis run over the whole native API, in this process.

TRACEJURY_TEST_API_EXAMPLES=20 makes it deeper, and takes a few minutes.
"""

import json
import os
import socket
from copy import deepcopy

import httpx
import pytest
import schemathesis

from core import outbound
from core.api.schema import openapi_document
from tests.conformance.run import Run

EXAMPLES = int(os.environ.get("TRACEJURY_TEST_API_EXAMPLES", 2))


@pytest.fixture
def no_network(db, monkeypatch):
    """Whatever the product would send is answered here, as by a Langfuse with one project."""

    def answer(request, *_):
        body = json.dumps({"data": [{"id": request.url.host, "name": "Synthetic"}]}).encode()
        return outbound.Reply(request.url, 200, httpx.Headers(), body)

    def refuse(*arguments, **_):
        pytest.fail(f"Nothing may be resolved or sent: {arguments}")

    monkeypatch.setattr(outbound, "_exchange", answer)
    for name in ("getaddrinfo", "gethostbyname", "gethostbyaddr"):
        monkeypatch.setattr(socket, name, refuse)
    for name in ("connect", "connect_ex", "sendto"):
        monkeypatch.setattr(socket.socket, name, refuse)


@pytest.mark.one_stack
def test_no_server_error_and_no_reply_that_departs_from_the_schema(request, no_network, caplog):
    schema = schemathesis.openapi.from_dict(deepcopy(openapi_document()))
    operations = [each.ok() for each in schema.get_all_operations()]
    run = Run(request.getfixturevalue, EXAMPLES)

    # Deleting comes last, because a rollback does not bring back a file.
    for operation in sorted(operations, key=lambda each: each.method == "delete"):
        run.cover(operation)

    statuses = [status for each in run.statuses.values() for status in each]
    successes = sum(status < 300 for status in statuses)
    outside = [each.label for each in operations if not run.got_inside(each)]
    print(f"{successes} of {len(statuses)} requests to {len(operations)} operations answered 2xx.")  # noqa: T201
    print(f"These never did: {outside}")  # noqa: T201
    if run.faults:
        pytest.fail("\n\n".join(run.faults.values()), pytrace=False)
    # A task that a request wakes logs its crash, and the reply does not show it.
    assert [each.exc_text for each in caplog.records if each.exc_info] == []
    assert len(operations) >= 180
    assert len(outside) <= 3, "Give these a sound request in world.py."
    assert successes > len(statuses) / 4
