"""Each limit, against a server whose processes have a cap on their memory."""

import gzip
import json
import time
from collections.abc import Iterable
from contextlib import ExitStack, closing
from http.client import HTTPConnection

import httpx

from benchmarks.drills import limit_cases
from benchmarks.drills.bodies import MIB, filled
from benchmarks.drills.limit_cases import FORM, Case, bomb, form
from benchmarks.drills.product import PATIENCE_SECONDS, Product
from benchmarks.drills.report import Report
from benchmarks.drills.services import LOOPBACK, start_stack
from benchmarks.waiting import wait_until

MEMORY_CAP = 2048 * MIB
# Of the web processes' CPU time.
REFUSAL_SECONDS = 10
WORK_SECONDS = 60
IMPORT_BYTES = "TRACEJURY_MAX_IMPORT_BYTES"


def run(report: Report, stack: str) -> None:
    report.heading(f"Limits on {stack}, with {MEMORY_CAP // MIB:,} MiB for each process")
    with ExitStack() as running:
        settings = start_stack(running, stack).settings
        product = running.enter_context(Product(settings, memory_cap=MEMORY_CAP))
        drill = Drill(report, product)
        family = product.family()
        for name, cases in limit_cases.REFUSED.items():
            drill.try_cases(f"{name} is refused", cases(), REFUSAL_SECONDS)
        drill.declare_huge_uploads()
        drill.import_files()
        drill.try_cases("What is just inside is stored", limit_cases.just_inside(), WORK_SECONDS)
        unsettled = "SELECT id FROM ingestion_trace WHERE settle_at IS NOT NULL LIMIT 1"
        report.check(
            "It settles, and no process ran out of memory",
            wait_until(lambda: not product.sql(unsettled), PATIENCE_SECONDS, pause=2)
            and family <= product.family()
            and "MemoryError" not in product.log.read_text(),
            f"at most {product.peak_mebibytes():,} MiB",
        )


class Drill:
    def __init__(self, report: Report, product: Product) -> None:
        self.report, self.product = report, product
        self.account = account = product.bootstrap("Limits", "owner")
        self.ids = {"project": account.project_id}
        for kind in ("queue", "dataset"):
            made = product.api(account, "POST", f"{account.project}/{kind}s", {"name": "Drill"})
            self.ids[kind] = made["id"]

    def send(self, case: Case) -> httpx.Response:
        is_api = case.path.startswith("/api/v1/")
        secret = self.account.api_token if is_api else self.account.ingest_key
        path = case.path.format(**self.ids)
        options = {"content": case.body(), "headers": case.headers}
        return self.product.request(secret, case.method, path, **options)

    def try_cases(self, what: str, cases: Iterable[Case], most_seconds: float) -> None:
        seconds, faults = [], []
        for case in cases:
            before = self.product.web_cpu_seconds()
            try:
                reply = self.send(case)
            except httpx.TransportError as error:
                faults.append(f"{case.path[:60]} gave {error!r}")
                continue
            seconds.append(self.product.web_cpu_seconds() - before)
            is_right = reply.status_code == case.status and case.words in reply.text
            if not is_right or seconds[-1] > most_seconds:
                said = f"{reply.status_code} in {seconds[-1]:.0f} s: {reply.text[:200]!r}"
                faults.append(f"{case.path[:60]} gave {said}")
        summary = (
            f"{len(seconds)} requests, the slowest {max(seconds, default=0):.1f} s of CPU, "
            f"at most {self.product.peak_mebibytes():,} MiB so far"
        )
        self.report.check(what, not faults, "\n            ".join([summary, *faults]))

    def declare_huge_uploads(self) -> None:
        """The reply must come although the body never does."""
        named = []
        for route in (
            "projects/{project}/imports",
            "queues/{queue}/imported-labels",
            "datasets/{dataset}/import",
        ):
            headers = FORM | {"Authorization": f"Bearer {self.account.api_token}"}
            headers["Content-Length"] = str(3 * 1024 * MIB)
            connection = HTTPConnection(LOOPBACK, self.product.port, timeout=60)
            with closing(connection):
                connection.request("POST", f"/api/v1/{route.format(**self.ids)}", headers=headers)
                named.append(IMPORT_BYTES.encode() in connection.getresponse().read())
        self.report.check("An upload of 3 GiB is refused unread", all(named))

    def import_files(self) -> None:
        row = b'{"input":"a","output":"b"}\n'
        dense = filled(b'{"input":[', b"{}", b"]}\n", size=30 * MIB)
        files = {
            "that unpacks past 2 GiB": (gzip.compress(row * 2) + bomb("gzip"), IMPORT_BYTES),
            "with a record of millions of objects": (row * 2 + dense, limit_cases.VALUES),
        }
        for name, (content, words) in files.items():
            started = time.monotonic()
            outcomes = [self.import_traces(content), self.import_records(content)]
            self.report.check(
                f"A file {name} is named, as traces and as a dataset",
                all(words in outcome for outcome in outcomes),
                f"{time.monotonic() - started:.0f} s",
            )

    def import_traces(self, content: bytes) -> str:
        self.upload("/api/v1/projects/{project}/imports", content)
        return self.outcome(f"{self.account.project}/imports")

    def import_records(self, content: bytes) -> str:
        reply = self.upload("/api/v1/datasets/{dataset}/import", content)
        return (
            reply.text if reply.is_error else self.outcome(f"/datasets/{self.ids['dataset']}/jobs")
        )

    def upload(self, path: str, content: bytes) -> httpx.Response:
        return self.send(Case(path, lambda: form(content), 202, headers=FORM))

    def outcome(self, jobs: str) -> str:
        def latest() -> dict[str, object]:
            return self.product.api(self.account, "GET", jobs)["results"][0]

        wait_until(lambda: latest()["state"] in ("done", "failed"), PATIENCE_SECONDS, pause=1)
        return json.dumps(latest())
