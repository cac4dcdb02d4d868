"""Sending spans to a running installation, and waiting for it to catch up."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import httpx
from django.apps import apps
from django.db.models import F

from benchmarks.installation import Installation

TIMEOUT_SECONDS = 300
PROTOBUF = "application/x-protobuf"


class Product:
    def __init__(
        self, installation: Installation, connections: int, *, content_type: str = PROTOBUF
    ) -> None:
        self.connections = connections
        self.project = f"/projects/{installation.project_id}"
        self.api = installation.client("/api/v1", installation.api_token)
        self._intake = installation.client("/v1", installation.ingest_key)
        self._intake.headers["Content-Type"] = content_type

    def span_count(self) -> int:
        return int(self.api.get(self.project).raise_for_status().json()["span_count"])

    def seconds_until_queryable(self, bodies: Sequence[bytes], spans: int) -> float:
        expected = self.span_count() + spans
        started = time.perf_counter()
        with ThreadPoolExecutor(self.connections) as senders:
            list(senders.map(self._send_until_taken, bodies))
        wait_until(lambda: self.span_count() == expected, pause=0.02)
        return time.perf_counter() - started

    def wait_until_idle(self) -> None:
        """Until the worker has settled and indexed every trace. Needs `use_database_of`."""
        traces = apps.get_model("ingestion", "Trace").objects.with_scopes_disabled()
        wait_until(lambda: not traces.filter(digested_version__lt=F("version")).exists(), pause=1)

    def send(self, body: bytes) -> httpx.Response:
        return self._intake.post("/traces", content=body)

    def _send_until_taken(self, body: bytes) -> None:
        while (reply := self.send(body)).status_code in (429, 503):
            time.sleep(float(reply.headers["Retry-After"]))
        reply.raise_for_status()


def wait_until(check: Callable[[], bool], *, pause: float) -> None:
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not check():
        if time.monotonic() > deadline:
            raise SystemExit(f"The server did not catch up within {TIMEOUT_SECONDS} s.")
        time.sleep(pause)
