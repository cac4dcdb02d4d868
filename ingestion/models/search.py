from django.conf import settings
from django.db import models

from accounts.models import Project, TenantModel
from ingestion.models.traces import Trace


class SpanDigest(TenantModel):
    """What the spans of a trace hold, so that a search can pass over it without reading them.

    It counts only while the trace's `digested_version` is its `version`.
    """

    project = models.ForeignKey(Project, models.DO_NOTHING, db_constraint=False, related_name="+")
    trace = models.OneToOneField(Trace, models.CASCADE, related_name="digest")
    longest_ns = models.BigIntegerField()
    largest_metric = models.FloatField()
    # Too much to keep, so `names` and `text` are empty and rule nothing out.
    is_oversized = models.BooleanField()
    # Short values outside the content, as they are. Each has a line break before and after it.
    names = models.TextField(blank=True)
    # Every distinct value, case-folded.
    text = models.TextField(blank=True)

    class Meta:
        indexes = [
            models.Index(
                fields=["project"], condition=models.Q(is_oversized=True), name="oversized_digests"
            )
        ]

    def __str__(self) -> str:
        return f"Digest of {self.trace}"


class PhraseSketch(TenantModel):
    """Of a digest's `text`. It has a table of its own so that reading them all is quick."""

    project = models.ForeignKey(Project, models.DO_NOTHING, db_constraint=False, related_name="+")
    trace = models.OneToOneField(Trace, models.CASCADE, related_name="+")
    bits = models.BinaryField()

    def __str__(self) -> str:
        return f"Sketch of {self.trace}"


class SavedView(TenantModel):
    """A named state of the explorer, which everyone in the project sees."""

    project = models.ForeignKey(Project, models.CASCADE, db_index=False, related_name="views")
    author = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+"
    )
    name = models.CharField(max_length=100)
    # Those of the explorer's URL.
    parameters = models.JSONField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "name"], name="unique_view_name")]

    def __str__(self) -> str:
        return self.name
