import re

from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone

from accounts.models import Project, TenantModel
from exports.models.datasets import Dataset
from ingestion.models.fields import ExactJSONField

MAX_NAME_LENGTH = 200
TAG_KEY = "experiment_id"


class Experiment(TenantModel):
    """A script's runs of an application over a dataset. Its traces are those that carry `tag`."""

    class Status(models.TextChoices):
        RUNNING = "running"
        COMPLETED = "completed"
        # ddtrace says so when even one task or evaluator has raised.
        FAILED = "failed", "Had errors"
        INTERRUPTED = "interrupted"

    project = models.ForeignKey(Project, models.CASCADE, related_name="experiments", db_index=False)
    created_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+", db_index=False
    )
    # Running a script again gives the same name, and the next number.
    name = models.CharField(max_length=MAX_NAME_LENGTH)
    number = models.PositiveIntegerField(default=1)
    description = models.TextField(blank=True)
    dataset = models.ForeignKey(Dataset, models.SET_NULL, null=True, related_name="experiments")
    dataset_version = models.PositiveIntegerField(null=True)
    # The experiment whose outputs this one evaluates again.
    parent = models.ForeignKey("self", models.SET_NULL, null=True, related_name="+")
    run_count = models.PositiveIntegerField(default=1)
    config = ExactJSONField(default=dict)
    metadata = ExactJSONField(default=dict)

    status = models.CharField(max_length=11, choices=Status, default=Status.RUNNING)
    error = models.TextField(blank=True)
    updated_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["project", "name", "number"], name="experiment_names")
        ]

    def __str__(self) -> str:
        return self.name if self.number == 1 else f"{self.name} ({self.number})"

    def get_absolute_url(self) -> str:
        return reverse("exports:experiment", args=[self.id])

    @staticmethod
    def titled(title: str) -> models.Q:
        """Matches the one whose `str()` this is."""
        numbered = re.fullmatch(r"(.+) \((\d{1,9})\)", title, re.DOTALL)
        first = models.Q(name=title, number=1)
        return first | models.Q(name=numbered[1], number=int(numbered[2])) if numbered else first

    @property
    def tag(self) -> str:
        """It is also the query that finds them."""
        return f"{TAG_KEY}:{self.id}"


class RunEvaluation(TenantModel):
    """An evaluation of a whole run, such as its F1 score. Those of one trace are signals."""

    experiment = models.ForeignKey(
        Experiment, models.CASCADE, related_name="run_evaluations", db_index=False
    )
    run = models.PositiveIntegerField()
    label = models.TextField()
    value = ExactJSONField(default=None)
    assessment = models.TextField(blank=True)
    reasoning = models.TextField(blank=True)
    error = models.TextField(blank=True)
    metadata = ExactJSONField(default=dict)

    class Meta:
        ordering = ["label", "run"]
        constraints = [
            models.UniqueConstraint(fields=["experiment", "label", "run"], name="run_evaluations")
        ]

    def __str__(self) -> str:
        return f"{self.label}: {self.value}"
