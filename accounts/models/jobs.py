"""Long work that one worker does at a time. It holds a lease, so another goes on after a kill."""

from datetime import timedelta
from typing import Any, TypeVar

from django.db import models
from django.utils import timezone

from accounts.models.organizations import TenantModel
from core.errors import ConflictError


class Job(TenantModel):
    # When a worker may take it: at once, or when the lease of the last one ends. Null when over.
    due_at = models.DateTimeField(null=True, default=timezone.now)
    # Raised by each worker that takes it, so that one which lost its lease notices.
    attempt = models.PositiveIntegerField(default=0)

    class Meta:
        abstract = True

    def update_if_ours(self, **columns: Any) -> bool:
        """Writes the row, not this instance. False if another worker has it, or it is deleted."""
        return bool(type(self).objects.filter(id=self.id, attempt=self.attempt).update(**columns))

    def update_or_stop(self, **columns: Any) -> None:
        if not self.update_if_ours(**columns):
            raise ConflictError(f"Another worker has taken this {self._meta.verbose_name}.")


class WatchedJob(Job):
    """One that a person waits for, and that may fail for good."""

    class State(models.TextChoices):
        WAITING = "waiting"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"

    state = models.CharField(max_length=7, choices=State, default=State.WAITING)
    # Why it failed, in words for that person.
    error = models.TextField(blank=True)

    class Meta:
        abstract = True


AnyJob = TypeVar("AnyJob", bound=Job)


def claim_next(jobs: models.QuerySet[AnyJob], lease: timedelta, **columns: Any) -> AnyJob | None:
    """Take the one that has been due longest, and set `columns` on it."""
    now = timezone.now()
    due = jobs.filter(due_at__lte=now)
    while job_id := due.order_by("due_at", "id").values_list("id", flat=True).first():
        # The row count picks one of several workers.
        attempt = models.F("attempt") + 1
        if due.filter(id=job_id).update(due_at=now + lease, attempt=attempt, **columns):
            return jobs.filter(id=job_id).first()
    return None
