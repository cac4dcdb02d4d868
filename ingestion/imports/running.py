"""A worker's side of an upload. It holds a lease, so another carries on if it is killed."""

import logging
from dataclasses import asdict, fields
from datetime import timedelta
from typing import Any

from django.db import InterfaceError, OperationalError
from django.db.models import F
from django.utils import timezone
from django_scopes import scopes_disabled

from accounts.tenancy import tenant_scope
from core.errors import UPLOAD_NOT_FOUND, ConflictError, UnavailableError
from ingestion.imports.reading import Progress, Seen, import_file
from ingestion.models import Import

logger = logging.getLogger(__name__)

LEASE = timedelta(seconds=60)
MOST_STALLS = 5


def run_due_imports() -> None:
    while upload := _claim():
        with tenant_scope(upload.organization_id):
            try:
                _run(upload)
            except ConflictError:
                logger.info("Import %s is left to its next attempt.", upload.id)


@scopes_disabled()
def _claim() -> Import | None:
    now = timezone.now()
    due = Import.objects.filter(due_at__lte=now)
    for candidate in due.order_by("due_at", "id").values_list("id", flat=True)[:10]:
        taken = due.filter(id=candidate).update(
            state=Import.State.RUNNING,
            due_at=now + LEASE,
            attempt=F("attempt") + 1,
            stalls=F("stalls") + 1,
        )
        if taken:
            return Import.objects.select_related("project").get(id=candidate)
    return None


def _run(upload: Import) -> None:
    if upload.stalls > MOST_STALLS:
        outcome = {"error": f"The import stopped at the same place {MOST_STALLS} times."}
    else:
        try:
            outcome = _read(upload)
        except UnavailableError:
            # However long storage is down, that is not this file's fault.
            _save(upload, stalls=0)
            raise
        except (OperationalError, InterfaceError, ConflictError):
            raise
        except FileNotFoundError:
            outcome = {"error": UPLOAD_NOT_FOUND}
        except Exception:
            logger.exception("Import %s failed.", upload.id)
            outcome = {"error": "The server failed on this file. Its log has the details."}
    state = Import.State.FAILED if outcome["error"] else Import.State.DONE
    _save(upload, state=state, due_at=None, file="", **outcome)
    upload.file.delete(save=False)


def _read(upload: Import) -> dict[str, Any]:
    progress = Progress(**{each.name: getattr(upload, each.name) for each in fields(Progress)})
    seen = Seen()

    def checkpoint() -> None:
        stalls = 0 if progress.items_done > upload.items_done else upload.stalls
        _save(upload, due_at=timezone.now() + LEASE, stalls=stalls, **asdict(progress))

    with upload.file.open("rb") as stream:
        import_file(
            upload.project,
            upload.name,
            stream,
            progress,
            seen,
            checkpoint,
            offered_at=upload.created_at,
        )
    bytes_done = progress.bytes_done if progress.error else upload.size
    return {"error": progress.error, "bytes_done": bytes_done, **seen.counts(progress.rejected)}


def _save(upload: Import, **columns: Any) -> None:
    if not Import.objects.filter(id=upload.id, attempt=upload.attempt).update(**columns):
        raise ConflictError("Another worker has taken this import.")
