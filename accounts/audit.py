"""The organization's record of access changes, deletions and exports."""

from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import Q, QuerySet

from accounts.access import require_admin
from accounts.models import AuditEvent, Membership

MAX_SEARCH_LENGTH = 300


def record(actor: Membership | None, action: str, summary: str, **details: Any) -> None:
    """Call inside the change's own transaction. Without an actor, the operator did it.

    `action` is `thing.verb`, as in `queue.deleted`; `summary` says the same in plain words, as in
    "Deleted the queue Refunds". Admins read both, and `details`, so they hold no secrets.
    """
    AuditEvent.objects.create(
        actor_email=actor.user.email if actor else "",
        actor_name=actor.user.name if actor else "",
        action=action,
        summary=summary,
        details=details,
    )


def events(actor: Membership, *, search: str = "") -> QuerySet[AuditEvent]:
    require_admin(actor)
    found = AuditEvent.objects.order_by("-id")
    if len(search) > MAX_SEARCH_LENGTH:
        fault = f"A search of the audit log is at most {MAX_SEARCH_LENGTH} characters."
        raise ValidationError({"q": fault})
    for word in search.split():
        found = found.filter(
            Q(summary__icontains=word)
            | Q(action__icontains=word)
            | Q(actor_email__icontains=word)
            | Q(actor_name__icontains=word)
        )
    return found
