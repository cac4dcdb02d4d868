from django.db import models

from accounts.models import Project, TenantModel
from ingestion.models.traces import Trace


class Figures(TenantModel):
    # In UTC, and by when traces started.
    hour = models.DateTimeField()
    traces = models.BigIntegerField(default=0)
    failed_traces = models.BigIntegerField(default=0)
    spans = models.BigIntegerField(default=0)
    failed_spans = models.BigIntegerField(default=0)

    class Meta:
        abstract = True


class TraceTally(Figures):
    """The sum of a project's CountedTrace rows for one hour."""

    project = models.ForeignKey(Project, models.CASCADE, db_index=False, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "hour"], name="unique_hour")]

    def __str__(self) -> str:
        return f"{self.traces} traces at {self.hour}"


class CountedTrace(Figures):
    """What a trace added to the tallies when it last settled. `created_at` is the trace's own."""

    project = models.ForeignKey(
        Project, models.DO_NOTHING, db_constraint=False, db_index=False, related_name="+"
    )
    trace = models.OneToOneField(Trace, models.CASCADE, related_name="+")

    class Meta:
        indexes = [models.Index(fields=["project", "created_at"], name="counted_by_arrival")]

    def __str__(self) -> str:
        return f"Figures of {self.trace}"
