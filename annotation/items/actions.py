"""Removing a queue's items, sending them back for a new label, and reordering them."""

from collections.abc import Sequence

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Count, QuerySet

from accounts import audit
from accounts.models import Membership
from annotation.access import require_active, require_manager
from annotation.hooks import announce, items_leaving
from annotation.items.counts import count_items, count_visits, statuses_of
from annotation.items.slots import copy_order, locked_batches, recount
from annotation.label_import.storing import delete_judgements
from annotation.labels.conditions import asked_labels
from annotation.models import Item, Queue, Review, Visit
from core.wording import counted


@transaction.atomic
def remove_items(actor: Membership, queue: Queue, items: QuerySet[Item]) -> int:
    """Their reviews go with them. The traces stay."""
    require_manager(actor, queue)
    require_active(queue)
    removed = reviews = 0
    for batch in locked_batches(items.filter(queue=queue)):
        removed += len(batch)
        reviews += Review.objects.filter(item__in=batch, submitted_at__isnull=False).count()
        delete_items(queue, batch)
    if removed:
        summary = (
            f"Removed {counted(removed, 'item')} and {counted(reviews, 'review')} from “{queue}”"
        )
        audit.record(actor, "queue.items_removed", summary, queue_id=str(queue.id))
    return removed


def delete_items(queue: Queue, items: Sequence[Item]) -> None:
    """The one way for items to go. The caller holds their locks."""
    announce(items_leaving, items)
    delete_judgements(queue.judgements.filter(item__in=items))
    count_items(before=statuses_of(items))
    visits = Visit.objects.filter(item__in=items)
    for user_id, count in visits.values_list("user").annotate(Count("id")):
        count_visits(queue.id, user_id, -count)
    Item.objects.filter(id__in=[item.id for item in items]).delete()


@transaction.atomic
def send_back(actor: Membership, queue: Queue, items: QuerySet[Item], label: str) -> int:
    """Return each review that lacks an answer to a label (by name or id) to its rater."""
    require_manager(actor, queue)
    require_active(queue)
    asked = next((each for each in queue.active_labels if label in (each.id, each.name)), None)
    if asked is None:
        raise ValidationError({"label": "This queue has no such label."})
    reopened = 0
    for batch in locked_batches(items.filter(queue=queue, review_count__gt=0)):
        reviews = Review.objects.filter(item__in=batch, submitted_at__isnull=False, sent_back=False)
        lacking = reviews.exclude(answers__has_key=asked.id)
        if asked.show_if:
            rows = lacking.values_list("id", "answers")
            ids = [key for key, answers in rows if asked in asked_labels(queue.schema, answers)]
            lacking = reviews.filter(id__in=ids)
        reopened += lacking.values("item").distinct().count()
        lacking.update(sent_back=True)
        recount(batch)
    return reopened


@transaction.atomic
def set_priority(actor: Membership, queue: Queue, items: QuerySet[Item], priority: int) -> int:
    """Higher goes first."""
    require_manager(actor, queue)
    require_active(queue)
    changed = 0
    for batch in locked_batches(items.filter(queue=queue)):
        ids = [item.id for item in batch]
        changed += Item.objects.filter(id__in=ids).update(priority=priority)
        copy_order(ids)
    return changed
