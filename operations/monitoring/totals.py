"""Counters that are right across processes and hosts: each adds its own to the database."""

import json
from collections.abc import Iterator
from threading import Lock

from django.db import transaction
from prometheus_client import Metric

from core.counters import COUNTED
from operations.models import Total

_saved: dict[str, float] = {}
_saving = Lock()


def save_counts() -> None:
    """What cannot be saved now is kept for the next time."""
    with _saving:
        changed = {series: value for series, value in _counts() if value != _saved.get(series)}
        if not changed:
            return
        # Always in one order, so that two processes cannot deadlock.
        new = [Total(series=series) for series in sorted(changed)]
        with transaction.atomic():
            Total.objects.bulk_create(new, ignore_conflicts=True)
            totals = list(
                Total.objects.filter(series__in=changed).order_by("pk").select_for_update()
            )
            for total in totals:
                total.value += changed[total.series] - _saved.get(total.series, 0)
            Total.objects.bulk_create(
                totals, update_conflicts=True, unique_fields=["series"], update_fields=["value"]
            )
        _saved.update(changed)


def total_metrics() -> list[Metric]:
    metrics = {
        each.name: Metric(each.name, each.documentation, each.type) for each in COUNTED.collect()
    }
    for total in sorted(Total.objects.all(), key=_in_exposition_order):
        metric, sample, labels = json.loads(total.series)
        if metric in metrics:
            metrics[metric].add_sample(sample, labels, total.value)
    return list(metrics.values())


def _counts() -> Iterator[tuple[str, float]]:
    for metric in COUNTED.collect():
        for sample in metric.samples:
            if not sample.name.endswith("_created"):
                yield json.dumps([metric.name, sample.name, sample.labels]), sample.value


def _in_exposition_order(total: Total) -> tuple:
    """A histogram's samples stand together, with its buckets rising."""
    _, sample, labels = json.loads(total.series)
    others = [value for name, value in labels.items() if name != "le"]
    return others, sample, float(labels.get("le", 0))
