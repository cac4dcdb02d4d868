"""Large files, which a worker writes and keeps for a day for the person who asked.

A worker holds a lease, so another starts the file again if it is killed.
"""

import hashlib
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from datetime import datetime, timedelta
from tempfile import TemporaryFile
from typing import IO, Any
from uuid import UUID

from django.conf import settings
from django.core.exceptions import PermissionDenied, ValidationError
from django.core.files import File
from django.db import InterfaceError, OperationalError, transaction
from django.db.models import QuerySet
from django.http import FileResponse, Http404
from django.shortcuts import get_object_or_404
from django.utils import timezone
from django_scopes import scopes_disabled

from accounts.models import Membership
from accounts.tenancy import tenant_scope
from annotation.access import access_queue, visible_items
from annotation.blindness import Sight
from annotation.content.lens import Lens
from annotation.models import OthersAnswers, Queue
from core.background import wake
from core.errors import ConflictError
from exports.files.downloads import note_in_audit_log
from exports.files.formats import FORMATS, Export, Order
from exports.models import ExportJob

logger = logging.getLogger(__name__)

KEPT_FOR = timedelta(days=1)
LEASE = timedelta(minutes=2)
PROGRESS_SECONDS = 1
MOST_ATTEMPTS = 3
MOST_UNFINISHED = 5
# In items. Training data takes longer, since it reads every conversation.
AT_ONCE, AT_ONCE_FOR_TRAINING = 5000, 200

State = ExportJob.State


def is_large(export: Export) -> bool:
    return export.rows.count > (AT_ONCE_FOR_TRAINING if export.labels else AT_ONCE)


def start_job(export: Export) -> ExportJob:
    user, total = export.actor.user, export.rows.count
    if ExportJob.objects.filter(user=user, due_at__isnull=False).count() >= MOST_UNFINISHED:
        raise ConflictError(f"You have {MOST_UNFINISHED} exports under way. Wait for one to end.")
    with transaction.atomic():
        note_in_audit_log(export)
        wake("exports.tasks.write_export_files")
        return ExportJob.objects.create(
            queue=export.queue,
            user=user,
            order=asdict(export.order),
            total=total,
            expires_at=timezone.now() + KEPT_FOR,
        )


def jobs_of(actor: Membership) -> QuerySet[ExportJob]:
    """A file holds what one person may read, so nobody else gets it."""
    return ExportJob.objects.filter(user=actor.user_id, expires_at__gt=timezone.now())


def access_job(actor: Membership, job_id: UUID) -> ExportJob:
    job = get_object_or_404(jobs_of(actor), id=job_id)
    job.queue = access_queue(actor, job.queue_id)
    return job


def require_same_rights(actor: Membership, job: ExportJob) -> None:
    if job.started_at and job.rights != _rights(actor, job.queue, job.started_at):
        raise PermissionDenied(
            "Since this file was made, items were removed or what you may read has changed. "
            "Export the queue again."
        )


def download_file(actor: Membership, job: ExportJob) -> FileResponse:
    if job.state != State.DONE:
        raise ConflictError(job.error or "This file is not ready yet.")
    require_same_rights(actor, job)
    try:
        file = job.file.open("rb")
    except FileNotFoundError:
        raise ConflictError("This file is no longer kept. Export the queue again.") from None
    kind = FORMATS[job.order["format"]]
    name = kind.file_name(job.queue)
    return FileResponse(file, as_attachment=True, filename=name, content_type=kind.media_type)


def run_due_jobs() -> None:
    while job := _next_due():
        with tenant_scope(job.organization_id):
            try:
                _run(job)
            except ConflictError:
                logger.info("Export %s was taken over or deleted.", job.id)


@scopes_disabled()
def delete_expired_jobs() -> None:
    ExportJob.objects.filter(expires_at__lte=timezone.now()).delete()


def _rights(actor: Membership, queue: Queue, moment: datetime) -> str:
    """A digest of all that decided what the person could read at that moment."""
    sight = Sight.in_reports(actor, queue)
    rules = str(sight.others_answers), Lens.in_lists(actor, queue).hide_model_names
    digest = hashlib.sha256(repr(rules).encode())
    reached: list[QuerySet[Any]] = [visible_items(actor, queue).filter(created_at__lte=moment)]
    if sight.others_answers == OthersAnswers.AFTER_SUBMIT:
        reached.append(sight.reviews().filter(user=actor.user_id, submitted_at__lte=moment))
    for rows in reached:
        for row_id in rows.order_by("id").values_list("id", flat=True).iterator():
            digest.update(row_id.bytes)
    return digest.hexdigest()


@scopes_disabled()
def _next_due() -> ExportJob | None:
    return ExportJob.objects.filter(due_at__lte=timezone.now()).order_by("due_at").first()


def _run(job: ExportJob) -> None:
    lease = timezone.now() + LEASE
    _update(job, state=State.RUNNING, attempt=job.attempt + 1, done=0, due_at=lease)
    try:
        _write(job)
    except (OperationalError, InterfaceError, ConflictError):
        raise
    except ValidationError as refusal:
        _fail(job, " ".join(refusal.messages))
    except (PermissionDenied, Http404):
        _fail(job, "You no longer have access to this.")
    except Exception:
        logger.exception("Export %s failed.", job.id)
        _fail(job, "The server failed on this. Its log has the details.")


def _write(job: ExportJob) -> None:
    if job.attempt > MOST_ATTEMPTS:
        raise ValidationError(f"It was interrupted {MOST_ATTEMPTS} times.")
    actor = get_object_or_404(Membership.objects.select_related("user"), user=job.user_id)
    export = Export(actor, access_queue(actor, job.queue_id), Order(**job.order))
    now = timezone.now()
    _update(job, started_at=now, rights=_rights(actor, export.queue, now), total=export.rows.count)
    reported = time.monotonic()

    def report(done: int) -> None:
        nonlocal reported
        if time.monotonic() - reported >= PROGRESS_SECONDS:
            _update(job, done=min(done, job.total), due_at=timezone.now() + LEASE)
            reported = time.monotonic()

    export.rows.on_progress = report
    storage = job.file.storage
    with TemporaryFile(dir=settings.FILE_UPLOAD_TEMP_DIR) as scratch:
        scratch.writelines(export.chunks())
        if job.file:
            storage.delete(job.file.name)
        # Named in the row first, so that even half a copy is deleted with it. Named by attempt,
        # so that a worker which lost its lease deletes only its own.
        name = f"queue_files/{job.id}-{job.attempt}"
        _update(job, file=name, size=scratch.tell(), due_at=timezone.now() + LEASE)
        storage.save(name, _WatchedFile(scratch, lambda: report(job.total)))
    try:
        kept_until = timezone.now() + KEPT_FOR
        _update(job, state=State.DONE, done=job.total, due_at=None, expires_at=kept_until)
    except ConflictError:
        storage.delete(name)
        raise


class _WatchedFile(File):
    """Copying a large file to a bucket may take longer than a lease."""

    def __init__(self, file: IO[bytes], on_read: Callable[[], None]) -> None:
        super().__init__(file)
        self._on_read = on_read

    def read(self, size: int = -1) -> Any:
        # Losing the lease is dealt with after the copy, when there is a whole file to delete.
        with suppress(ConflictError):
            self._on_read()
        return self.file.read(size)  # type: ignore[union-attr]


def _fail(job: ExportJob, error: str) -> None:
    _update(job, state=State.FAILED, error=error, due_at=None)


def _update(job: ExportJob, **fields: Any) -> None:
    if not ExportJob.objects.filter(id=job.id, attempt=job.attempt).update(**fields):
        raise ConflictError("Another worker has taken this export.")
    for name, value in fields.items():
        setattr(job, name, value)
