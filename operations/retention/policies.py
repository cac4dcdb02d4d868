from dataclasses import dataclass
from datetime import datetime

from django.db import transaction
from django.utils import timezone

from accounts import audit
from accounts.access import require_admin
from accounts.models import Membership, Project
from core.batches import batched
from operations.models import Retention
from operations.retention.protection import Protection, cutoff, older_than


@dataclass(frozen=True)
class Preview:
    days: int
    arrived_before: datetime
    # Of the traces that are old enough.
    would_go: int
    would_stay: int


def retention_days(actor: Membership, project: Project) -> int | None:
    require_admin(actor)
    return Retention.objects.filter(project=project).values_list("days", flat=True).first()


@transaction.atomic
def set_retention(actor: Membership, project: Project, *, days: int | None) -> None:
    """With None, traces are kept for ever."""
    if days == retention_days(actor, project):
        return
    if days is None:
        Retention.objects.filter(project=project).delete()
        summary = f"Set {project} to keep its traces for ever"
    else:
        Retention(project=project, days=days).clean_fields()
        wanted = {"days": days, "due_at": timezone.now()}
        Retention.objects.update_or_create(project=project, defaults=wanted)
        summary = f"Set {project} to delete unused traces after {days:,} days"
    audit.record(actor, "retention.changed", summary, project_id=project.id, days=days)


def preview_retention(actor: Membership, project: Project, *, days: int) -> Preview:
    require_admin(actor)
    moment, protection = cutoff(days), Protection(project)
    protection.catch_up()
    old = going = 0
    rows = older_than(project, moment).values_list("id", "trace_id", "session_id", named=True)
    for some in batched(rows.iterator()):
        old += len(some)
        going += len(protection.unprotected(some))
    return Preview(days, moment, would_go=going, would_stay=old - going)
