from uuid import UUID

import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.migrations.state import StateApps
from django.db.models import Count, OuterRef, Q, Subquery, Value
from django.db.models.functions import Coalesce

import accounts.models.organizations
import core.models


def fill(apps: StateApps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    def rows(name: str) -> models.Manager:
        manager: models.Manager = apps.get_model("annotation", name)._base_manager
        return manager

    statuses = {
        status: Count("id", filter=Q(status=status)) for status in ("waiting", "open", "complete")
    }
    for total in rows("Item").values("organization_id", "queue_id").annotate(**statuses):
        rows("ItemCount").create(**total)
    trails = rows("Visit").values("organization_id", "queue_id", "user_id")
    for total in trails.annotate(visits=Count("id")):
        rows("VisitCount").create(**total)

    item = rows("Item").filter(id=OuterRef("content_object"))
    order = ("is_started", "priority", "triage_rank")
    rows("Assignment").update(**{name: item.values(name) for name in order})

    finished = rows("Review").filter(
        item=OuterRef("id"), submitted_at__isnull=False, sent_back=False
    )
    starter = finished.exclude(user=None).order_by("user").values("user")[:1]
    rows("Item").filter(status="open", is_started=True).update(
        started_by=Coalesce(Subquery(starter), Value(UUID(int=0)), output_field=models.UUIDField())
    )


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0002_deletion"),
        ("annotation", "0001_initial"),
        ("auth", "0012_alter_user_first_name_max_length"),
        ("ingestion", "0002_deletion"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="ItemCount",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=core.models.new_id,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, editable=False),
                ),
                ("waiting", models.IntegerField(default=0)),
                ("open", models.IntegerField(default=0)),
                ("complete", models.IntegerField(default=0)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="VisitCount",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=core.models.new_id,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, editable=False),
                ),
                ("visits", models.IntegerField(default=0)),
            ],
        ),
        migrations.RemoveIndex(
            model_name="assignment",
            name="assignments_to_do",
        ),
        migrations.AddField(
            model_name="assignment",
            name="is_started",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="assignment",
            name="priority",
            field=models.SmallIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="assignment",
            name="triage_rank",
            field=models.PositiveSmallIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="item",
            name="started_by",
            field=models.UUIDField(null=True),
        ),
        migrations.AddIndex(
            model_name="assignment",
            index=models.Index(
                condition=models.Q(("pending", True)),
                fields=[
                    "user",
                    "queue",
                    "-is_started",
                    "-priority",
                    "-triage_rank",
                    "content_object",
                ],
                name="assignments_in_order",
            ),
        ),
        migrations.AddIndex(
            model_name="item",
            index=models.Index(
                condition=models.Q(("free_slots__gt", 0), ("started_by__isnull", False)),
                fields=["queue", "started_by"],
                name="items_by_starter",
            ),
        ),
        migrations.AddField(
            model_name="itemcount",
            name="organization",
            field=accounts.models.organizations.OrganizationInScope(
                db_index=False,
                editable=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="accounts.organization",
            ),
        ),
        migrations.AddField(
            model_name="itemcount",
            name="queue",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="+", to="annotation.queue"
            ),
        ),
        migrations.AddField(
            model_name="visitcount",
            name="organization",
            field=accounts.models.organizations.OrganizationInScope(
                db_index=False,
                editable=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="accounts.organization",
            ),
        ),
        migrations.AddField(
            model_name="visitcount",
            name="queue",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="annotation.queue",
            ),
        ),
        migrations.AddField(
            model_name="visitcount",
            name="user",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddIndex(
            model_name="visitcount",
            index=models.Index(fields=["queue", "user"], name="visit_counts_by_person"),
        ),
        migrations.RunPython(fill, migrations.RunPython.noop),
    ]
