"""Storing evaluations and feedback."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from accounts.models import Project
from core.batches import batched
from ingestion.models import Signal
from ingestion.records.cleaning import clean_signal
from ingestion.records.ids import derive_id, shorten_id
from ingestion.records.rejections import Rejection
from ingestion.records.signals import SignalRecord
from ingestion.signals.echoes import echoes_among
from ingestion.signals.targets import targets_of
from ingestion.traces.columns import as_datetime
from ingestion.traces.settling import settle_again

SIGNALS_A_TRANSACTION = 1000

_KEPT = {"id", "created_at", "organization", "project", "identity"}
_REPLACED = [each.name for each in Signal._meta.concrete_fields if each.name not in _KEPT]


@dataclass
class StoredSignals:
    # For each record in turn, the id of its row, or None where it was rejected or is our own.
    ids: list[UUID | None] = field(default_factory=list)
    # Distinct signals accepted, repeats included.
    signals: int = 0
    rejections: list[Rejection] = field(default_factory=list)


def store_signals(
    project: Project, records: Iterable[SignalRecord], *, source: str = ""
) -> StoredSignals:
    """A repeat changes nothing, and an `external_id` seen before replaces that signal
    unless this version is the older one."""
    result = StoredSignals()
    identities: list[str | None] = []
    latest: dict[str, Signal] = {}
    records = list(records)
    echoes = echoes_among(records)
    for place, record in enumerate(records):
        if place in echoes:
            identities.append(None)
            continue
        cleaned = clean_signal(record, settings.TRACEJURY_MAX_JSON_DEPTH)
        if isinstance(cleaned, Rejection):
            result.rejections.append(cleaned)
            identities.append(None)
            continue
        signal = _as_row(project, cleaned, source)
        identities.append(signal.identity)
        if signal.identity not in latest or _replaces(signal, latest[signal.identity]):
            latest[signal.identity] = signal
    ids: dict[str, UUID] = {}
    for some in batched(latest.items(), SIGNALS_A_TRANSACTION):
        ids |= _write(project, dict(some))
    result.ids = [ids[identity] if identity else None for identity in identities]
    result.signals = len(latest)
    return result


@transaction.atomic(savepoint=False)
def _write(project: Project, signals: dict[str, Signal]) -> dict[str, UUID]:
    # Rows are inserted, then locked, each in one order, so concurrent requests cannot deadlock.
    identities = sorted(signals)
    Signal.objects.bulk_create([signals[each] for each in identities], ignore_conflicts=True)
    locked = project.signals.select_for_update().order_by("identity")
    stored = [row for batch in batched(identities) for row in locked.filter(identity__in=batch)]
    changed = []
    for row in stored:
        offered = signals[row.identity]
        if offered.id == row.id:
            changed.append(row)
        elif _replaces(offered, row):
            replacement = {name: getattr(offered, name) for name in _REPLACED}
            project.signals.filter(id=row.id).update(**replacement)
            changed += [row, offered]
    settle_again(targets_of(project, changed))
    return {row.identity: row.id for row in stored}


def _replaces(offered: Signal, stored: Signal) -> bool:
    return offered.digest != stored.digest and offered.given_at >= stored.given_at


def _as_row(project: Project, record: SignalRecord, source: str) -> Signal:
    fields = asdict(record)
    digest = derive_id(fields)
    fields["tag"] = shorten_id(record.tag)
    value = fields["value"]
    return Signal(
        project=project,
        source=source,
        digest=digest,
        identity=derive_id(record.external_id) if record.external_id else digest,
        given_at=as_datetime(fields.pop("time_ns")) or timezone.now(),
        number=float(value) if isinstance(value, int | float) and abs(value) < 1e308 else None,
        text=value if isinstance(value, str) else "",
        **fields,
    )
