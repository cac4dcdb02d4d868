"""A real `tracejury serve`, and the means to find and kill its processes."""

import json
import os
import re
import resource
import sqlite3
import subprocess
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx
import psutil
import psycopg

from benchmarks.drills.services import LOOPBACK, Service
from benchmarks.installation import TRACEJURY
from benchmarks.waiting import wait_until

PASSWORD = "a synthetic drill password"
PATIENCE_SECONDS = 600


@dataclass(frozen=True)
class Account:
    email: str
    project_id: str
    ingest_key: str
    api_token: str

    @property
    def project(self) -> str:
        return f"/projects/{self.project_id}"


class Product(Service):
    def __init__(self, settings: dict[str, str], *, memory_cap: int | None = None) -> None:
        self.settings, self.memory_cap = settings, memory_cap

    def set_up(self) -> None:
        self.url = f"http://{LOOPBACK}:{self.port}"
        self.log = self.folder / "output.log"
        ours = ("TRACEJURY_", "DATABASE_URL", "REDIS_URL", "EMAIL_URL")
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
        self.env |= self.settings | {"TRACEJURY_DATA_DIR": str(self.folder / "data")}
        # A connection for each request, so that one fault is not met again on an idle connection.
        # Left to close idle ones itself, httpx may close one that another thread has just taken.
        self.http = httpx.Client(
            base_url=self.url,
            headers={"Connection": "close"},
            timeout=PATIENCE_SECONDS,
            trust_env=False,
            limits=httpx.Limits(max_connections=None),
        )

    def start(self) -> None:
        with self.log.open("a") as log:
            command = [str(TRACEJURY), "serve", "--port", str(self.port)]
            self.process = subprocess.Popen(command, env=self.env, stdout=log, stderr=log)
        self._supervisor = psutil.Process(self.process.pid)
        if self.memory_cap:
            resource.prlimit(self.process.pid, resource.RLIMIT_DATA, (self.memory_cap,) * 2)
        wait_until(lambda: self.process.poll() is not None or self._is_ready(), PATIENCE_SECONDS)
        if not self._is_ready():
            self.stop()
            raise SystemExit(f"The server did not start:\n{self.log.read_text()[-3000:]}")

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()

    def __exit__(self, *_: object) -> None:
        # Its parts must be gone before their folder is.
        self.process.terminate()
        self.process.wait()
        super().__exit__()

    def _is_ready(self) -> bool:
        with suppress(httpx.TransportError):
            return self.http.get("/readyz").is_success
        return False

    def bootstrap(self, organization: str, handle: str, role: str = "owner") -> Account:
        email = f"{handle}@example.com"
        names = ["--org", organization, "--project", "Drill", "--email", email, "--role", role]
        env = self.env | {"TRACEJURY_BOOTSTRAP_PASSWORD": PASSWORD}
        made = json.loads(subprocess.check_output([TRACEJURY, "bootstrap", *names], env=env))
        return Account(email, made["project_id"], made["ingest_key"], made["api_token"])

    def request(self, secret: str, method: str, path: str, **options: Any) -> httpx.Response:
        headers = {"Authorization": f"Bearer {secret}"} | options.pop("headers", {})
        return self.http.request(method, path, headers=headers, **options)

    def api(self, account: Account, method: str, path: str, body: Any = None) -> Any:
        reply = self.request(account.api_token, method, f"/api/v1{path}", json=body)
        return reply.raise_for_status().content and reply.json()

    def every_row(self, account: Account, path: str) -> list[Any]:
        rows, url = [], f"/api/v1{path}?limit=1000"
        while url:
            page = self.request(account.api_token, "GET", url).raise_for_status().json()
            rows, url = rows + page["results"], page["next"]
        return rows

    def sql(self, statement: str) -> list[tuple[Any, ...]]:
        """Past the product, whose own counters are among the things on trial."""
        connection: Any
        if url := self.settings.get("DATABASE_URL"):
            connection = psycopg.connect(url, autocommit=True)
        else:
            file = self.folder / "data" / "tracejury.sqlite3"
            connection = sqlite3.connect(file, timeout=60, isolation_level=None)
        with closing(connection):
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else []

    def parts(self) -> list[psutil.Process]:
        return children_of(self._supervisor)

    def web_processes(self) -> list[psutil.Process]:
        return [each for part in self.parts() for each in children_of(part)]

    def background_parts(self) -> list[psutil.Process]:
        """The workers and beat."""
        return [part for part in self.parts() if not children_of(part)]

    def family(self) -> set[psutil.Process]:
        return {*self.parts(), *self.web_processes()}

    def web_cpu_seconds(self) -> float:
        """Unlike the clock's, these mean the same on a busy machine."""
        times = (process.cpu_times() for process in self.web_processes())
        return sum(each.user + each.system for each in times)

    def peak_mebibytes(self) -> int:
        # psutil has the present size, but not the peak.
        reports = (Path(f"/proc/{each.pid}/status").read_text() for each in self.family())
        return max(map(int, re.findall(r"VmHWM:\s+(\d+)", "".join(reports)))) // 1024


def children_of(parent: psutil.Process) -> list[psutil.Process]:
    with suppress(psutil.NoSuchProcess):
        return list(filter(is_alive, parent.children()))
    return []


def is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def kill(processes: list[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
