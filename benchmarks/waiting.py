import time
from collections.abc import Callable
from typing import Any

from django.apps import apps
from django.db.models import F

TIMEOUT_SECONDS = 300


def wait_until(check: Callable[[], Any], seconds: float, *, pause: float = 0.1) -> bool:
    deadline = time.monotonic() + seconds
    while not check():
        if time.monotonic() > deadline:
            return False
        time.sleep(pause)
    return True


def wait_or_exit(check: Callable[[], Any], *, pause: float) -> None:
    if not wait_until(check, TIMEOUT_SECONDS, pause=pause):
        raise SystemExit(f"The server did not catch up within {TIMEOUT_SECONDS} s.")


def wait_until_indexed() -> None:
    """For as long as the worker makes progress. Needs `use_database_of`."""
    traces = apps.get_model("ingestion", "Trace").objects.with_scopes_disabled()
    waiting = traces.filter(digested_version__lt=F("version"))
    while left := waiting.count():
        wait_or_exit(lambda: waiting.count() < left, pause=1)
