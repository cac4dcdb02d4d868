"""The commands that run until stopped. Django is set up before this module is imported."""

import socket
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

from django.conf import settings
from django.db import Error, connections
from rich.console import Console

from accounts.first_account import first_account_url
from config.running.parts import run_beat, run_web, workers
from config.running.supervisor import Supervisor
from config.schema import has_pending_migrations, migrate
from operations.secret_key.agreement import agree_on_secret_key

say = partial(Console(highlight=False, soft_wrap=True).print, markup=False, emoji=False)


def serve(listener: socket.socket) -> None:
    if has_pending_migrations():
        say("Preparing the database...", style="dim")
    migrate()
    agree_on_secret_key()
    _remove_unfinished_uploads(idle_seconds=0)
    _welcome(listener)
    # A connection must not cross a fork.
    connections.close_all()
    Supervisor({"web": partial(run_web, listener), **workers(), "beat": run_beat}).run()
    say("TraceJury has stopped.")


def web(listener: socket.socket) -> None:
    _check_secret_key()
    # Another web server on this folder may be receiving some.
    _remove_unfinished_uploads(idle_seconds=3600)
    _say_where(listener)
    run_web(listener)


def worker(queues: list[str] | None) -> None:
    _check_secret_key()
    parts = workers(queues)
    say(f"Running {', '.join(parts)}.")
    Supervisor(parts).run()


def beat() -> None:
    say("Running beat.")
    run_beat()


def _remove_unfinished_uploads(*, idle_seconds: int) -> None:
    for upload in Path(settings.FILE_UPLOAD_TEMP_DIR).iterdir():
        with suppress(FileNotFoundError):
            if time.time() - upload.stat().st_mtime >= idle_seconds:
                upload.unlink()


def _check_secret_key() -> None:
    # A part may start before its database. /readyz and the heartbeats then tell of a wrong key.
    with suppress(Error):
        agree_on_secret_key()
    connections.close_all()


def _welcome(listener: socket.socket) -> None:
    link = first_account_url()
    say()
    _say_where(listener)
    say(f"Data folder: {settings.DATA_DIR}\nPress Ctrl-C to stop.\n", style="dim")
    if link:
        say("Create the first account at this link. It works once:\n")
        say(f"    {link}\n", style="bold cyan")


def _say_where(listener: socket.socket) -> None:
    host, port = listener.getsockname()[:2]
    url = settings.TRACEJURY_BASE_URL
    listening = "" if url == f"http://{host}:{port}" else f", listening on {host}:{port}"
    say(f"TraceJury is running at {url}{listening}", style="bold")
