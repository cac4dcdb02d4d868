"""Which traces are old enough to go, and which of those are in use."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone

from accounts.models import Project
from annotation.models import Display, Item, ItemStatus
from core.batches import batched
from exports.models import PendingRecord
from ingestion.models import Trace
from operations.deletion.targets import displays_showing_traces, named_in, records_showing_traces


def cutoff(days: int) -> datetime:
    return timezone.now() - timedelta(days=days)


def older_than(project: Project, moment: datetime) -> QuerySet[Trace]:
    """By arrival too, or history that is imported would vanish within the hour."""
    return project.traces.filter(started_at__lt=moment, created_at__lt=moment, settle_at=None)


class Protection:
    """What is queued, reviewed or in a dataset. A review needs its item, so items cover both."""

    def __init__(self, project: Project) -> None:
        self.project = project
        # What blocks show, and what records of any version were made from.
        self._trace_ids: set[str] = set()
        self._session_ids: set[str | None] = set()
        self._read_up_to: dict[UUID, int] = {}
        self._displays_read: set[UUID] = set()

    def catch_up(self) -> None:
        """Read what has been written since the last time, and the records on their way."""
        notes: QuerySet[Any] = PendingRecord.objects.filter(
            dataset__project=self.project, feed=None
        )
        for reference in notes.values_list("reference", flat=True):
            if reference["kind"] == Item.Kind.SESSION:
                self._session_ids.add(reference["content_id"])
            else:
                self._trace_ids.add(reference["first_id"] or reference["content_id"])
        for dataset in self.project.datasets.all():
            new: QuerySet[Any] = dataset.records.filter(
                added_in__gt=self._read_up_to.get(dataset.id, 0)
            )
            for source in new.values_list("source", flat=True).iterator():
                trace_ids, session_id = named_in(source)
                self._trace_ids.update(trace_ids)
                self._session_ids.add(session_id)
            self._trace_ids.update(*(shown for *_, shown in records_showing_traces(new)))
            self._read_up_to[dataset.id] = dataset.current_version
        queues = list(self.project.queues.all())
        items = Item.objects.filter(queue__in=queues, kind=Item.Kind.DISPLAY_BLOCK)
        for some in batched(set(items.values_list("id", flat=True)) - self._displays_read):
            showing = displays_showing_traces(Display.objects.filter(item__in=some))
            self._trace_ids.update(*(shown for _, shown in showing))
            self._displays_read.update(some)

    def unprotected(self, traces: Sequence[Any]) -> list[UUID]:
        """Each has an `id`, a `trace_id` and a `session_id`. Gives the ids of some."""
        row_ids = [each.id for each in traces]
        queued = {
            row_id
            for column in ("trace", "first_trace", "second_trace")
            for row_id in Item.objects.filter(**{f"{column}__in": row_ids}).values_list(
                column, flat=True
            )
        }
        items = Item.objects.filter(queue__in=list(self.project.queues.all()))
        named = items.values_list("content_id", flat=True)
        session_ids = {each.session_id for each in traces}
        trace_ids = [each.trace_id for each in traces]
        sessions = set(named.filter(kind=Item.Kind.SESSION, content_id__in=session_ids))
        kinds = [*Item.WHOLE_TRACES, Item.Kind.EXTERNAL]
        awaited = set(named.filter(kind__in=kinds, content_id__in=trace_ids))
        # A pair that waits for its other trace, or a span that its trace has yet to get.
        waiting = items.filter(status=ItemStatus.WAITING).exclude(first_id="")
        awaited.update(*waiting.values_list("first_id", "second_id"))
        return [
            each.id
            for each in traces
            if each.id not in queued
            and not (each.trace_id in awaited or each.trace_id in self._trace_ids)
            and not (each.session_id in sessions or each.session_id in self._session_ids)
        ]
