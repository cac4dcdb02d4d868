"""Saying that one is editing a dataset. It keeps others from reserving it, not from writing."""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from accounts.models import Membership
from core.errors import ConflictError
from exports.datasets.access import lock_dataset, manages_dataset
from exports.models import Dataset

# So that a script which died holds nobody up for good.
LASTS = timedelta(hours=1)


def is_reserved(dataset: Dataset) -> bool:
    since = dataset.reserved_at
    return bool(dataset.reserved_by_id and since and timezone.now() < since + LASTS)


@transaction.atomic
def reserve(actor: Membership, dataset: Dataset) -> None:
    """Doing so again renews it."""
    lock_dataset(dataset)
    _require_free(actor, dataset)
    dataset.reserved_by, dataset.reserved_at = actor.user, timezone.now()
    dataset.save(update_fields=["reserved_by", "reserved_at"])


@transaction.atomic
def release(actor: Membership, dataset: Dataset) -> None:
    """Whoever manages the dataset may end anyone's."""
    lock_dataset(dataset)
    if not manages_dataset(actor, dataset):
        _require_free(actor, dataset)
    dataset.reserved_by = dataset.reserved_at = None
    dataset.save(update_fields=["reserved_by", "reserved_at"])


def _require_free(actor: Membership, dataset: Dataset) -> None:
    if is_reserved(dataset) and dataset.reserved_by_id != actor.user_id:
        raise ConflictError(f"{dataset.reserved_by} is editing this dataset.")
