"""Carrying deletions out. Whoever is at one holds a lease, so another goes on after a kill."""

import logging
import math
import time
from collections.abc import Iterator
from datetime import timedelta

from django.db import connection
from django.utils import timezone
from django_scopes import scopes_disabled

from accounts.models import claim_next
from accounts.tenancy import tenant_scope
from core.background import wake
from operations.deletion.plans import NotYetError, steps_of
from operations.deletion.purging import Steps
from operations.models import Deletion

logger = logging.getLogger(__name__)

LEASE = timedelta(minutes=2)
WAIT_FOR_OTHERS = timedelta(seconds=10)
# How often SQLite's write lock is left alone, and for how long: a writer that is kept waiting
# looks again every 100 ms, and would seldom find it free between two of our transactions.
WORK_SECONDS, REST_SECONDS = 0.1, 0.11


def run_due_deletions() -> None:
    while deletion := _claim():
        with tenant_scope(deletion.organization_id):
            carry_out(deletion)


def carry_out(deletion: Deletion, *, seconds: float = math.inf) -> None:
    """The caller holds its lease. What is left after so many seconds goes to a worker."""
    deadline = time.monotonic() + seconds
    out_of_time = (time.monotonic() > deadline for _ in paced(deletion, steps_of(deletion)))
    try:
        if any(out_of_time):
            deletion.update_if_ours(due_at=timezone.now())
            wake("operations.tasks.run_deletions")
        else:
            deletion.update_if_ours(
                due_at=None, finished_at=timezone.now(), end_user="", awaited_ids=[]
            )
    except NotYetError:
        deletion.update_if_ours(due_at=timezone.now() + WAIT_FOR_OTHERS)
    except Exception:
        # Such as a row that someone added meanwhile. It is tried again when the lease ends.
        logger.exception("Deletion %s was interrupted.", deletion.id)


def paced(deletion: Deletion, steps: Steps) -> Iterator[None]:
    """Renews the lease as they go, and lets others write in between."""
    rested = renewed = time.monotonic()
    for _ in steps:
        yield
        if time.monotonic() - renewed > LEASE.total_seconds() / 10:
            deletion.update_or_stop(due_at=timezone.now() + LEASE)
            renewed = time.monotonic()
        if connection.vendor == "sqlite" and time.monotonic() - rested > WORK_SECONDS:
            time.sleep(REST_SECONDS)
            rested = time.monotonic()


@scopes_disabled()
def _claim() -> Deletion | None:
    return claim_next(Deletion.objects.select_related("project", "bin"), LEASE)
