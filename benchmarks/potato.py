"""Spans a second beside Potato, which takes OTLP only as JSON. Both get the same requests.

Needs the `potato` command on PATH: install potato-annotation into an environment of its own.
Potato keeps a transcript of each trace, not its spans, and does not sync it to disk.
Exits with 1 if TraceJury is the slower.
"""

import argparse
import base64
import json
import secrets
import shutil
import socket
import subprocess
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import median

import httpx
from google.protobuf.json_format import MessageToDict
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from benchmarks.installation import running_installation, use_database_of
from benchmarks.otlp_load import SPANS_PER_TRACE, build_bodies
from benchmarks.product import Product
from benchmarks.waiting import TIMEOUT_SECONDS, wait_or_exit, wait_until_indexed

CONNECTIONS = 4
JSON = "application/json"


def as_json(body: bytes) -> bytes:
    request = MessageToDict(ExportTraceServiceRequest.FromString(body), use_integers_for_enums=True)
    for span in request["resourceSpans"][0]["scopeSpans"][0]["spans"]:
        # OTLP writes ids in hex, where protobuf's own JSON has base64.
        for key in span.keys() & {"traceId", "spanId", "parentSpanId"}:
            span[key] = base64.b64decode(span[key]).hex()
    return json.dumps(request, ensure_ascii=False).encode()


@contextmanager
def running_potato(program: str, folder: Path) -> Iterator[httpx.Client]:
    key = secrets.token_hex()
    question = {
        "annotation_type": "radio",
        "name": "ok",
        "description": "OK?",
        "labels": ["y", "n"],
    }
    configuration = {
        "annotation_task_name": "Benchmark",
        "task_dir": ".",
        "output_annotation_dir": "answers",
        "data_files": ["items.jsonl"],
        "item_properties": {"id_key": "id", "text_key": "text"},
        "annotation_schemes": [question],
        "trace_ingestion": {"enabled": True, "api_key": key},
    }
    folder.mkdir()
    (folder / "config.yaml").write_text(json.dumps(configuration))
    (folder / "items.jsonl").write_text('{"id": "first", "text": "Synthetic."}\n')
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [program, "start", "config.yaml", "--host", "127.0.0.1", "-p", str(port)]
    headers = {"Authorization": f"Bearer {key}", "Content-Type": JSON}
    log = folder / "output.log"

    def answers() -> bool:
        if server.poll() is not None:
            raise SystemExit(log.read_text())
        with suppress(httpx.TransportError):
            return not client.get("/").is_server_error
        return False

    with (
        log.open("w") as output,
        subprocess.Popen(command, cwd=folder, stdout=output, stderr=output) as server,
        httpx.Client(
            base_url=f"http://127.0.0.1:{port}",
            headers=headers,
            timeout=TIMEOUT_SECONDS,
            trust_env=False,
        ) as client,
    ):
        try:
            wait_or_exit(answers, pause=0.5)
            yield client
        finally:
            server.kill()


def seconds_until_accepted(potato: httpx.Client, bodies: Sequence[bytes], spans: int) -> float:
    def send(body: bytes) -> int:
        return potato.post("/api/traces/otel", content=body).raise_for_status().json()["ingested"]

    started = time.perf_counter()
    with ThreadPoolExecutor(CONNECTIONS) as senders:
        traces = sum(senders.map(send, bodies))
    if traces * SPANS_PER_TRACE != spans:
        raise SystemExit(f"Potato took {traces:,} traces of {spans // SPANS_PER_TRACE:,}.")
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--spans", type=int, default=20_000, help="in each round")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    if not (program := shutil.which("potato")):
        print("Not measured: the potato command is not on PATH.")
        return

    with (
        running_installation() as installation,
        running_potato(program, installation.folder / "potato") as potato,
    ):
        use_database_of(installation)
        product = Product(installation, CONNECTIONS, content_type=JSON)
        rates = []
        # Round 0 is not counted, so that none measures processes that are still starting.
        for round_ in range(options.rounds + 1):
            spans = options.spans // SPANS_PER_TRACE * SPANS_PER_TRACE if round_ else 2048
            bodies = [as_json(body) for body in build_bodies(spans, seed=round_)]
            wait_until_indexed()
            theirs = spans / seconds_until_accepted(potato, bodies, spans)
            rates.append((spans / product.seconds_until_queryable(bodies, spans), theirs))

    ours, theirs = map(median, zip(*rates[1:], strict=True))
    print(f"Spans a second as OTLP/JSON: TraceJury {ours:,.0f}, Potato {theirs:,.0f}")
    raise SystemExit(ours < theirs)


if __name__ == "__main__":
    main()
