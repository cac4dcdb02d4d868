"""What the processes of an installation tell each other. None of it belongs in a backup."""

from django.db import models


class Heartbeat(models.Model):
    """When a part of the installation was last seen running, with one secret key."""

    # The name of a worker's queue, or "beat".
    part = models.CharField(max_length=20)
    key_fingerprint = models.CharField(max_length=16)
    seen_at = models.DateTimeField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["part", "key_fingerprint"], name="one_heartbeat")
        ]

    def __str__(self) -> str:
        return self.part


class Total(models.Model):
    """One Prometheus series, summed over every process that there has ever been."""

    # JSON: the metric's name, the sample's name and its labels.
    series = models.TextField(primary_key=True)
    value = models.FloatField(default=0)

    def __str__(self) -> str:
        return self.series


class KnownKey(models.Model):
    """The one row says which secret key this database is used with."""

    fingerprint = models.CharField(max_length=16)

    def __str__(self) -> str:
        return self.fingerprint
