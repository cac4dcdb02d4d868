"""How a queue's scores and webhook calls are faring. For its owner and admins."""

from dataclasses import dataclass
from typing import Any

from django.db import models
from django.db.models import Case, Count, F, Q, QuerySet, Value, When
from django.utils import timezone

from annotation.models import Outbox
from exports.models import QueueWebhook, RemoteScore, WriteBack

Aim = RemoteScore.Aim


class State(models.TextChoices):
    PENDING = "pending"
    SENT = "sent"
    FAILED = "failed"
    HELD = "held"


@dataclass(frozen=True)
class Calls:
    """A webhook's messages. Delivered ones are only counted."""

    hook: QueueWebhook
    outbox: Outbox
    counts: dict[str, int]


def scores_in(write_back: WriteBack, state: str = "") -> QuerySet[Any]:
    """Newest first, each with its `state`, its `cause` and its `next_attempt_at`."""
    is_sent = Q(sent_at__isnull=False)
    scores = write_back.scores.annotate(
        state=Case(
            When(is_sent, then=Value(State.SENT)),
            When(delivery=None, then=Value(State.HELD)),
            When(delivery__attempts__gt=0, then=Value(State.FAILED)),
            default=Value(State.PENDING),
        ),
        cause=Case(
            When(is_sent, then=Value("")),
            When(aim=Aim.HOLD, then=F("held_because")),
            When(delivery=None, then=Value("Write-back was turned off before it was sent.")),
            default=F("delivery__last_error"),
            output_field=models.TextField(),
        ),
        next_attempt_at=F("delivery__next_attempt_at"),
    ).select_related("destination")
    return (scores.filter(state=state) if state else scores).order_by("-id")


def counts_of(write_back: WriteBack) -> dict[str, int]:
    counts = scores_in(write_back).order_by().values_list("state").annotate(Count("id"))
    return dict.fromkeys(State.values, 0) | dict(counts)


def items_to_look_at(write_back: WriteBack) -> int:
    return write_back.due.values("item_id").distinct().count()


def resting_outboxes(write_back: WriteBack) -> QuerySet[Outbox]:
    """Those that keep some of this queue's scores waiting, with the cause in `last_error`."""
    waiting = write_back.scores.exclude(delivery=None).values("destination__outbox")
    resting = Outbox.objects.filter(id__in=waiting, resting_until__gt=timezone.now())
    return resting.select_related("score_destination")


def calls_of(hook: QueueWebhook) -> Calls:
    outbox = hook.webhook.outbox
    counts = outbox.deliveries.aggregate(
        pending=Count("id", filter=Q(attempts=0)), failed=Count("id", filter=Q(attempts__gt=0))
    )
    return Calls(hook, outbox, counts | {"sent": outbox.delivered})
