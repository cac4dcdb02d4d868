"""Keeping deleted traces away. A connection would read them again, and a span may come late."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet

from accounts.models import Project
from core.batches import batched
from core.errors import ConflictError
from core.prepared import Prepared
from core.text import clean_text
from ingestion.models import DeletedTrace
from ingestion.records.ids import derive_id, normalise_id

CAUSE = "its trace has been deleted"


def remember_deleted(project: Project, trace_ids: Iterable[str]) -> None:
    marks = (DeletedTrace(project=project, digest=_digest(each)) for each in set(trace_ids))
    DeletedTrace.objects.bulk_create(
        marks,
        update_conflicts=True,
        unique_fields=["project", "digest"],
        update_fields=["created_at"],
    )


def deleted_among(project: Project, trace_ids: Iterable[str]) -> set[str]:
    """The ids may be spelled as they were sent."""
    if not _any_mark.first(project.id):
        return set()
    digests = {each: _digest(each) for each in set(trace_ids)}
    marks = DeletedTrace.objects.filter(project=project).values_list("digest", flat=True)
    found = {each for some in batched(digests.values()) for each in marks.filter(digest__in=some)}
    return {trace_id for trace_id, digest in digests.items() if digest in found}


@contextmanager
def atomic_unless_deleted(project: Project, trace_ids: Iterable[str]) -> Iterator[None]:
    """For a deletion that commits between `deleted_among` and the write. The sender tries again."""
    with transaction.atomic():
        yield
        if deleted_among(project, trace_ids):
            raise ConflictError("A trace was deleted while its spans were being stored.")


def admit_again(project: Project, trace_ids: Iterable[str], *, deleted_before: datetime) -> None:
    """For traces that someone brings back on purpose."""
    marks = DeletedTrace.objects.filter(project=project, created_at__lt=deleted_before)
    for some in batched(deleted_among(project, trace_ids)):
        marks.filter(digest__in=[_digest(each) for each in some]).delete()


@Prepared
def _any_mark(project_id: UUID) -> QuerySet[DeletedTrace, UUID]:
    return DeletedTrace.objects.filter(project=project_id).values_list("id", flat=True)[:1]


def _digest(trace_id: str) -> str:
    return derive_id(normalise_id(clean_text(trace_id)))
