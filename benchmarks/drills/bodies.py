"""Large requests, put together from bytes, since building them as objects would take minutes."""

import secrets

PROTOBUF = {"Content-Type": "application/x-protobuf"}
JSON = {"Content-Type": "application/json"}
MIB = 2**20

# Field numbers of OTLP's messages.
SPANS, ATTRIBUTES, EVENTS = 2, 9, 11


def field(number: int, content: bytes = b"") -> bytes:
    """One length-delimited field of a protobuf message."""
    head, length = bytearray([number << 3 | 2]), len(content)
    while length > 0x7F:
        head.append(length & 0x7F | 0x80)
        length >>= 7
    return bytes([*head, length]) + content


def attribute(key: bytes, text: bytes) -> bytes:
    return field(1, key) + field(2, field(1, text))


def span(trace_id: bytes, number: int, rest: bytes = b"", *, parent: int = 0) -> bytes:
    ids = field(1, trace_id) + field(2, number.to_bytes(8)) + field(4, parent.to_bytes(8))
    return field(SPANS, ids + rest)


def request(spans: bytes, *, resource: bytes = b"") -> bytes:
    return field(1, field(1, resource) + field(2, spans))


def one_span(rest: bytes) -> bytes:
    return request(span(secrets.token_bytes(16), 1, rest))


class NewSpans:
    """Each call gives the same request, but of traces that no other call had."""

    def __init__(self, count: int, *, text_bytes: int = 2000, a_trace: int = 8) -> None:
        self._mark = secrets.token_bytes(12)
        text = field(ATTRIBUTES, attribute(b"note", b"synthetic " * (text_bytes // 10)))
        spans = (
            span(self._mark + (n // a_trace).to_bytes(4), n + 1, text if text_bytes else b"")
            for n in range(count)
        )
        self._body = request(b"".join(spans))

    def __call__(self) -> bytes:
        return self._body.replace(self._mark, secrets.token_bytes(12))


def filled(before: bytes, element: bytes, after: bytes, *, size: int) -> bytes:
    """JSON of just under that size, with a list of one element over and over."""
    count = (size - len(before + after)) // (len(element) + 1)
    return before + (element + b",") * (count - 1) + element + after
