"""Requests that are past a limit, or inside it yet huge once decoded, and the reply each needs."""

import gzip
import secrets
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache, partial

import zstandard

from benchmarks.drills import bodies
from benchmarks.drills.bodies import ATTRIBUTES, EVENTS, JSON, MIB, PROTOBUF, filled

LIMIT = 32 * MIB
FORM = {"Content-Type": "multipart/form-data; boundary=b"}
REQUEST_BYTES = "TRACEJURY_MAX_REQUEST_BYTES"
VALUES = "values"
RECORDS = "spans or other records"

# Each way of reading a body, and the JSON around its list of records.
INTAKE = {
    "/v1/traces": (b'{"resourceSpans":[{"scopeSpans":[{"spans":[', b"]}]}]}"),
    "/v1/logs": (b'{"resourceLogs":[{"scopeLogs":[{"logRecords":[', b"]}]}]}"),
    "/api/v2/llmobs": (b'{"spans":[', b"]}"),
    "/api/intake/llm-obs/v2/eval-metric": (b'{"data":{"attributes":{"metrics":[', b"]}}}"),
    "/api/public/ingestion": (b'{"batch":[', b"]}"),
    "/api/public/scores": (b"[", b"]"),
    "/runs/batch": (b'{"post":[', b"]}"),
    "/api/webhooks/langsmith": (b'{"runs":[', b"]}"),
    "/api/webhooks/traces": (b'[{"input":"a","output":"b"},', b"]"),
}


@dataclass(frozen=True)
class Case:
    """Paths under /api/v1 get the token, and may hold {project}, {queue} and {dataset}."""

    path: str
    body: Callable[[], bytes]
    status: int
    # What the reply must mention.
    words: str = ""
    headers: dict[str, str] = field(default_factory=lambda: JSON)
    method: str = "POST"


@cache
def bomb(encoding: str, mebibytes: int = 2100) -> bytes:
    """More than a process may hold, and more than a file may."""
    if encoding == "gzip":
        return gzip.compress(b" " * MIB) * mebibytes
    if encoding == "zstd":
        return zstandard.compress(b" " * MIB) * mebibytes
    packer = zlib.compressobj()
    start = packer.compress(b" " * MIB) + packer.flush(zlib.Z_FULL_FLUSH)
    return start + (packer.compress(b" " * MIB) + packer.flush(zlib.Z_FULL_FLUSH)) * mebibytes


def form(content: bytes) -> bytes:
    head = b'--b\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\n'
    return head + content + b"\r\n--b--\r\n"


def past_the_size() -> Iterator[Case]:
    body = partial(bytes, LIMIT + 1)
    for path in (*INTAKE, "/runs/multipart", "/api/v1/projects/{project}/queues"):
        yield Case(path, body, 413, REQUEST_BYTES)
    yield Case("/accounts/login/", body, 413, REQUEST_BYTES, FORM)


def compressed() -> Iterator[Case]:
    for encoding in ("gzip", "deflate", "zstd"):
        headers = JSON | {"Content-Encoding": encoding}
        for path in (*INTAKE, "/runs/multipart"):
            yield Case(path, partial(bomb, encoding), 413, REQUEST_BYTES, headers)
    yield Case("/api/webhooks/traces", lambda: form(bomb("gzip")), 413, REQUEST_BYTES, FORM)
    yield Case("/api/webhooks/traces", lambda: gzip.compress(bomb("gzip")), 400, "33,554,432")


def millions_of_objects() -> Iterator[Case]:
    for path, (before, after) in INTAKE.items():
        yield Case(path, partial(filled, before, b"{}", after, size=LIMIT), 413, VALUES)
        yield Case(path, partial(filled, before, b"{}", after, size=4 * MIB), 413, RECORDS)
    yield Case("/runs/multipart", lambda: b"--b\r\n\r\n" * (4 * MIB) + b"--b--", 413, "parts", FORM)


def dense_protobuf() -> Iterator[Case]:
    def case(body: Callable[[], bytes], words: str, path: str = "/v1/traces") -> Case:
        return Case(path, body, 413, words, PROTOBUF)

    for path in ("/v1/traces", "/v1/logs", "/api/webhooks/traces"):
        yield case(lambda: bodies.request(bodies.field(2) * (15 * MIB)), VALUES, path)
    yield case(lambda: bodies.request(bodies.field(2) * MIB), RECORDS)
    for number in (ATTRIBUTES, EVENTS):
        yield case(lambda n=number: bodies.one_span(bodies.field(n) * (15 * MIB)), VALUES)
    text = bodies.attribute(b"input.value", filled(b"[", b"{}", b"]", size=30 * MIB))
    yield case(lambda: bodies.one_span(bodies.field(ATTRIBUTES, text)), VALUES)
    resource = bodies.field(1, bodies.attribute(b"note", b"x" * MIB))
    spans = b"".join(bodies.span(secrets.token_bytes(16), 1) for _ in range(10_000))
    yield case(lambda: bodies.request(spans, resource=resource), "they share")


def api_bodies() -> Iterator[Case]:
    def case(path: str, before: bytes, element: bytes, size: int, status: int, words: str) -> Case:
        body = partial(filled, before, element, b"]}", size=size)
        return Case(f"/api/v1/{path}", body, status, words)

    for path, before in {
        "projects/{project}/queues": b'{"name":"a","labels":[',
        "queues/{queue}/items": b'{"spans":[',
        "datasets/{dataset}/records": b'{"records":[',
        "invitations": b'{"emails":[',
    }.items():
        yield case(path, before, b"{}", LIMIT, 413, VALUES)
        yield case(path, before, b"{}", 4 * MIB, 400, "no more than")
    yield case("projects/{project}/feedback", b'{"metrics":[', b"{}", 4 * MIB, 400, "no more than")
    keys = b",".join(b'"name%d":0' % n for n in range(1_000_000))
    yield Case("/api/v1/projects/{project}/queues", lambda: b"{%b}" % keys, 400, "no such field")


def nesting_and_queries() -> Iterator[Case]:
    depth = "TRACEJURY_MAX_JSON_DEPTH"
    for path in (*INTAKE, "/api/v1/projects/{project}/queues"):
        yield Case(path, lambda: b"[" * MIB + b"]" * MIB, 400, depth)
    for parameters, setting in {
        f"q={'a' * 4001}": "TRACEJURY_MAX_QUERY_LENGTH",
        f"q={'(' * 1900}a{')' * 1900}": "TRACEJURY_MAX_QUERY_DEPTH",
        "limit=1001": "TRACEJURY_MAX_PAGE_SIZE",
    }.items():
        path = f"/api/v1/projects/{{project}}/traces?{parameters}"
        yield Case(path, bytes, 400, setting, method="GET")
    long_query = b'{"query":"%b"}' % (b"(" * 30 * MIB)
    yield Case("/api/v1/queues/{queue}/items", lambda: long_query, 400, "MAX_QUERY_LENGTH")


def just_inside() -> Iterator[Case]:
    def chain() -> bytes:
        trace_id = secrets.token_bytes(16)
        spans = (bodies.span(trace_id, n + 1, parent=n) for n in range(100_001))
        return bodies.request(b"".join(spans))

    def nested_objects() -> bytes:
        head = b'{"spans":[{"trace_id":"1","span_id":"1","meta":{"metadata":{"a":['
        return filled(head, b'{"a":' * 20 + b"0" + b"}" * 20, b"]}}}]}", size=16 * MIB)

    yield Case("/v1/traces", chain, 200, "TRACEJURY_MAX_SPANS_PER_TRACE", PROTOBUF)
    yield Case("/v1/traces", bodies.NewSpans(150_000, text_bytes=0), 200, "", PROTOBUF)
    events = partial(bodies.one_span, bodies.field(EVENTS) * 1_400_000)
    yield Case("/v1/traces", events, 200, "", PROTOBUF)
    yield Case("/api/v2/llmobs", nested_objects, 202)


REFUSED = {
    "A body one byte past the limit": past_the_size,
    "A compressed body of 2 GiB": compressed,
    "Millions of empty objects or parts": millions_of_objects,
    "Protobuf that is huge once decoded": dense_protobuf,
    "Millions of objects or fields for the API": api_bodies,
    "Nesting, query length and page size": nesting_and_queries,
}
