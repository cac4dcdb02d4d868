"""Importing labels that were made elsewhere, and managing their raters afterwards."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import BinaryIO

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Count, Q, QuerySet
from django.utils.text import capfirst

from accounts import audit
from accounts.models import Membership
from annotation.access import lock_queue, require_active, require_manager
from annotation.content.references import Reference
from annotation.items.adding import add_items
from annotation.items.slots import BATCH_SIZE, locked_batches, recount
from annotation.label_import.checking import CheckedFile, check_lines, rater_names
from annotation.label_import.lines import Line, read_lines
from annotation.label_import.storing import delete_judgements, store_judgements, store_reviews
from annotation.label_import.values import extended_labels
from annotation.labels.editing import set_labels
from annotation.labels.kinds import InvalidValueError
from annotation.models import Item, Queue, Review
from annotation.people import members
from annotation.reviews.tally import RATER_ID
from core.batches import batched
from core.wording import counted
from ingestion.formats.base import Limits
from ingestion.records.rejections import Rejection, UnreadableError

MOST_FAULTS_NAMED = 10


@dataclass
class Imported:
    items: int = 0
    new_items: int = 0
    items_without_content: int = 0
    reviews: int = 0
    evaluations: int = 0
    blank_rows: int = 0
    left_out: int = 0


@dataclass(frozen=True)
class ImportedRater:
    id: str
    items: int
    judge: bool


def import_labels(
    actor: Membership,
    queue: Queue,
    file: BinaryIO,
    *,
    judges: Collection[str] = (),
    add_labels: bool = False,
) -> Imported:
    """A fault in any row refuses the whole file. Importing it again changes nothing."""
    require_manager(actor, queue)
    require_active(queue)
    lines = _read(file)
    raters = rater_names(queue, dict.fromkeys([*(line.rater for line in lines), *judges]))
    present = {raters[line.rater] for line in lines}
    if absent := [name for name in judges if raters[name] not in present]:
        raise ValidationError({"judges": f"The file has no rater called {', '.join(absent)}."})
    if add_labels:
        checked = _check_with_new_labels(actor, queue, lines, raters)
    else:
        checked = _refusing_faults(check_lines(queue, lines, raters))
    declared = {raters[name] for name in judges}
    for rater in imported_raters(actor, queue):
        if rater.id in declared and not rater.judge:
            declare_judge(actor, queue, rater.id)
        declared |= {rater.id} if rater.judge else set()
    result = _store(actor, queue, checked, declared)
    summary = (
        f"Imported {counted(result.reviews, 'review')} and "
        f"{counted(result.evaluations, 'evaluation')} into “{queue}”"
    )
    audit.record(actor, "queue.labels_imported", summary, queue_id=str(queue.id))
    return result


def imported_raters(actor: Membership, queue: Queue) -> list[ImportedRater]:
    require_manager(actor, queue)
    people = queue.reviews.filter(imported=True).annotate(rater_id=RATER_ID).values_list("rater_id")
    judges = queue.judgements.values_list("rater_name")
    return [
        ImportedRater(rater, count, judge=rows is judges)
        for rows in (people, judges)
        for rater, count in sorted(rows.annotate(count=Count("*")))
    ]


@transaction.atomic
def declare_judge(actor: Membership, queue: Queue, rater: str) -> None:
    """Their imported reviews become evaluations."""
    reviews = _imported_reviews(actor, queue, rater)
    for batch in locked_batches(Item.objects.filter(id__in=reviews.values("item"))):
        items, moved = {item.id: item for item in batch}, reviews.filter(item__in=batch)
        store_judgements(queue, {(items[each.item_id], rater): each.answers for each in moved})
        moved.delete()
        recount(batch)
    summary = f"Declared “{rater}” a judge in “{queue}”"
    audit.record(actor, "queue.judge_declared", summary, queue_id=str(queue.id))


@transaction.atomic
def remove_rater(actor: Membership, queue: Queue, rater: str) -> None:
    """Delete what was imported under this name. The items stay."""
    reviews = _imported_reviews(actor, queue, rater)
    for batch in locked_batches(Item.objects.filter(id__in=reviews.values("item"))):
        reviews.filter(item__in=batch).delete()
        recount(batch)
    delete_judgements(queue.judgements.filter(rater_name=rater))
    summary = f"Removed the imported answers of “{rater}” from “{queue}”"
    audit.record(actor, "queue.rater_removed", summary, queue_id=str(queue.id))


def _imported_reviews(actor: Membership, queue: Queue, rater: str) -> QuerySet[Review]:
    if rater not in (each.id for each in imported_raters(actor, queue)):
        raise ValidationError({"rater": f"Nothing here was imported from “{rater}”."})
    lock_queue(queue)
    require_active(queue)
    return queue.reviews.filter(
        Q(user__email=rater) | Q(user=None, rater_name=rater), imported=True
    )


def _read(file: BinaryIO) -> list[Line]:
    limits = Limits(max_file_bytes=settings.TRACEJURY_MAX_IMPORT_BYTES)
    try:
        lines, faults = read_lines(file, limits, most=settings.TRACEJURY_MAX_LABEL_ROWS)
    except UnreadableError as error:
        raise ValidationError({"file": str(error)}) from None
    _refuse(faults)
    if not lines:
        raise ValidationError({"file": "The file has no rows under its header."})
    return lines


@transaction.atomic
def _check_with_new_labels(
    actor: Membership, queue: Queue, lines: Sequence[Line], raters: dict[str, str]
) -> CheckedFile:
    """If the file is refused, so are the labels."""
    lock_queue(queue)
    try:
        wanted = extended_labels(queue.active_labels, lines)
        if wanted != queue.active_labels:
            set_labels(actor, queue, wanted)
    except InvalidValueError as error:
        raise ValidationError({"file": str(error)}) from None
    except ValidationError as error:
        raise ValidationError({"file": error.messages}) from None
    return _refusing_faults(check_lines(queue, lines, raters))


def _refusing_faults(checked: CheckedFile) -> CheckedFile:
    _refuse(checked.faults)
    return checked


def _refuse(faults: Sequence[Rejection]) -> None:
    if faults:
        named = [f"{capfirst(each.position)}: {each.cause}" for each in faults[:MOST_FAULTS_NAMED]]
        more = [f"And {len(faults) - len(named):,} more."] * (len(faults) > len(named))
        raise ValidationError({"file": named + more})


def _store(actor: Membership, queue: Queue, checked: CheckedFile, judges: set[str]) -> Imported:
    result = Imported(items=len(checked.answers), blank_rows=checked.blank_rows)
    users = {member.user.email: member.user for member in members()}
    # A transaction for each batch keeps reviewers moving.
    for references in batched(checked.answers, BATCH_SIZE):
        with transaction.atomic():
            added = add_items(actor, queue, references)
            ids = [item.id for item in (*added.new_items, *added.present_items)]
            [items] = locked_batches(Item.objects.filter(id__in=ids))
            by_identity = {Reference.of(item).identity: item for item in items}
            given = {
                (by_identity[reference.identity], rater): answers
                for reference in references
                for rater, answers in checked.answers[reference].items()
            }
            judged = {key: given.pop(key) for key in list(given) if key[1] in judges}
            left_out = store_reviews(queue, given, users)
            store_judgements(queue, judged)
            recount(items)
        result.new_items += len(added.new_items)
        result.items_without_content += sum(item.kind == Item.Kind.EXTERNAL for item in items)
        result.reviews += len(given) - left_out
        result.evaluations += sum(map(len, judged.values()))
        result.left_out += left_out
    return result
