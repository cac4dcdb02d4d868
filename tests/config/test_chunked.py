import json
import socket
from urllib.parse import urlsplit

import pytest

pytestmark = [pytest.mark.server, pytest.mark.one_stack]

LIMIT = 32 * 2**20


@pytest.fixture(scope="module")
def tenant(server):
    return server.bootstrap()


@pytest.fixture
def send_in_chunks(server, tenant):
    def send(body, content_type="application/json"):
        # httpx sends what it cannot measure with Transfer-Encoding: chunked.
        chunks = (body[start : start + 100_000] for start in range(0, len(body), 100_000))
        headers = {"X-API-Key": tenant["ingest_key"], "Content-Type": content_type}
        return server.post("/v1/traces", content=chunks, headers=headers)

    return send


@pytest.fixture
def is_stored(server, tenant):
    path = f"/api/v1/projects/{tenant['project_id']}/traces"
    return lambda size: server.get(f"{path}/{size:032x}", tenant["api_token"]).status_code == 200


def body_of(size):
    """A trace whose id is the size. It comes last, so only a body that arrives whole has it."""
    span = {"traceId": f"{size:032x}", "spanId": "1" * 16, "name": "chunked"}
    return json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}).encode().rjust(size)


@pytest.mark.parametrize("size", [500, LIMIT])
def test_a_chunked_body_arrives_whole(send_in_chunks, is_stored, size):
    response = send_in_chunks(body_of(size))

    assert response.request.headers["Transfer-Encoding"] == "chunked"
    assert response.status_code == 200
    assert is_stored(size)


@pytest.mark.parametrize("size", [LIMIT + 1, 2 * LIMIT])
def test_a_chunked_body_over_the_limit_gets_the_views_own_refusal(send_in_chunks, size):
    response = send_in_chunks(body_of(size))

    assert response.status_code == 413
    assert "TRACEJURY_MAX_REQUEST_BYTES" in response.json()["message"]


def test_a_chunked_upload_over_the_limit_is_not_taken_for_a_shorter_file(send_in_chunks):
    response = send_in_chunks(bytes(LIMIT + 1), "multipart/form-data; boundary=x")

    assert response.status_code == 411
    assert response.json()["errors"][0]["code"] == "length_required"


def test_a_chunked_body_that_breaks_off_is_not_acted_on(server, tenant, is_stored):
    head = (
        f"POST /v1/traces HTTP/1.1\r\nHost: localhost\r\nX-API-Key: {tenant['ingest_key']}\r\n"
        "Content-Type: application/json\r\nTransfer-Encoding: chunked\r\n\r\n"
    )

    def send(size, ending):
        with socket.create_connection(("127.0.0.1", urlsplit(server.url).port), 60) as connection:
            connection.sendall(f"{head}{size:x}\r\n".encode() + body_of(size) + b"\r\n" + ending)
            connection.shutdown(socket.SHUT_WR)
            connection.recv(1000)
        return is_stored(size)

    assert send(600, ending=b"0\r\n\r\n")
    assert not send(700, ending=b"")
