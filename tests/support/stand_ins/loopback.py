"""An HTTP server on a loopback port, for the other end of our outbound requests."""

import json
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import parse_qs, parse_qsl, urlsplit


@dataclass
class Received:
    method: str
    path: str
    query: dict
    headers: Message
    body: bytes
    # Every value of each parameter.
    lists: dict

    @property
    def json(self):
        return json.loads(self.body)


@dataclass
class Answer:
    """`body` is bytes, or else sent as JSON. `raw` replaces the whole reply, piece by piece."""

    body: object = b""
    status: int = 200
    headers: dict = field(default_factory=dict)
    raw: Iterable[bytes] | None = None


class Loopback:
    """A context manager. Subclasses define `answer`; `intercept` may answer in its place."""

    def __init__(self, intercept=None, tls=None):
        self.requests = []
        self.intercept = intercept
        self._listen(0)
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)

    def move_to(self, port):
        """While it is not running."""
        self._server.server_close()
        self._listen(port)

    def _listen(self, port):
        self._server = ThreadingHTTPServer(("127.0.0.1", port), _Handler)
        self._server.owner = self
        self.port = self._server.server_port
        self.host = f"127.0.0.1:{self.port}"
        self.url = f"http://{self.host}"

    def __enter__(self):
        Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def answer(self, request):
        return Answer({})

    def requests_to(self, ending):
        return [request for request in self.requests if request.path.endswith(ending)]


class _Handler(BaseHTTPRequestHandler):
    def respond(self):
        url, owner = urlsplit(self.path), self.server.owner
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        query, lists = dict(parse_qsl(url.query)), parse_qs(url.query)
        request = Received(self.command, url.path, query, self.headers, body, lists)
        owner.requests.append(request)
        answer = (owner.intercept and owner.intercept(request)) or owner.answer(request)
        # Hanging up early is what some tests expect of the client.
        with suppress(ConnectionError):
            for piece in answer.raw or [self.begin(answer)]:
                self.wfile.write(piece)

    def begin(self, answer):
        body = answer.body if isinstance(answer.body, bytes) else json.dumps(answer.body).encode()
        self.send_response(answer.status)
        headers = {"Content-Type": "application/json", "Content-Length": len(body)}
        for name, value in (headers | answer.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        return body

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = respond  # noqa: N815

    def log_message(self, *_):
        pass
