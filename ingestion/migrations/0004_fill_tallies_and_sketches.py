from datetime import UTC
from typing import Any

from django.db import migrations
from django.db.models import Sum

from core.batches import batched
from ingestion.query.phrases import sketch_of

FIGURES = ("traces", "failed_traces", "spans", "failed_spans")


def count_traces(apps: Any, _: Any) -> None:
    trace, counted, tally = (
        apps.get_model("ingestion", name) for name in ("Trace", "CountedTrace", "TraceTally")
    )
    owners = ("organization_id", "project_id")
    settled = trace.objects.filter(settle_at=None).values_list(
        *owners, "id", "created_at", "started_at", "status", "span_count", "error_count", named=True
    )
    for batch in batched(settled.iterator()):
        counted.objects.bulk_create(
            counted(
                organization_id=each.organization_id,
                project_id=each.project_id,
                trace_id=each.id,
                created_at=each.created_at,
                hour=each.started_at.astimezone(UTC).replace(minute=0, second=0, microsecond=0),
                traces=1,
                failed_traces=int(each.status == "error"),
                spans=each.span_count,
                failed_spans=each.error_count,
            )
            for each in batch
        )
    hours = counted.objects.values_list(*owners, "hour").annotate(*map(Sum, FIGURES))
    for rows in batched(hours.iterator()):
        tally.objects.bulk_create(
            tally(**dict(zip((*owners, "hour", *FIGURES), row, strict=True))) for row in rows
        )


def sketch_digests(apps: Any, _: Any) -> None:
    digest, sketch = (apps.get_model("ingestion", name) for name in ("SpanDigest", "PhraseSketch"))
    digests = digest.objects.values("organization_id", "project_id", "trace_id", "text")
    sketches = (sketch(bits=sketch_of(row.pop("text")), **row) for row in digests.iterator(100))
    for batch in batched(sketches):
        sketch.objects.bulk_create(batch)


class Migration(migrations.Migration):
    dependencies = [("ingestion", "0003_tallies_and_sketches")]

    operations = [
        migrations.RunPython(count_traces, migrations.RunPython.noop),
        migrations.RunPython(sketch_digests, migrations.RunPython.noop),
    ]
