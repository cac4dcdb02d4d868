"""What an experiment's traces and their evaluations add up to."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.db.models import Avg, Count, FloatField, Q, QuerySet, Sum
from django.db.models.functions import Cast

from exports.models import Experiment, RunEvaluation
from ingestion.models import Signal, Status, Trace, TraceTag
from ingestion.records.signals import SignalKind, ValueType
from ingestion.signals.targets import signals_for_traces

MOST_CATEGORIES = 10


def traces_of(experiment: Experiment) -> QuerySet[Trace]:
    tagged = TraceTag.objects.filter(project=experiment.project_id, tag=experiment.tag)
    return Trace.objects.filter(id__in=tagged.values("trace"))


def evaluations_on(experiment: Experiment, traces: QuerySet[Trace]) -> QuerySet[Signal]:
    return signals_for_traces(experiment.project_id, traces).filter(kind=SignalKind.EVALUATION)


@dataclass(frozen=True)
class Tally:
    """The evaluations of one label. One that failed or gave nothing is in no mean or share."""

    experiment: Experiment
    label: str
    count: int
    error_count: int
    passed: int
    failed: int
    # Of its numbers and booleans.
    mean: float | None
    is_boolean: bool
    categories: dict[str, int]


class Results:
    def __init__(self, experiment: Experiment) -> None:
        self.experiment = experiment
        self._traces = traces_of(experiment)

    @cached_property
    def totals(self) -> dict[str, Any]:
        totals = self._traces.aggregate(
            trace_count=Count("id"),
            failed_count=Count("id", filter=Q(status=Status.ERROR)),
            mean_duration_ns=Avg("duration_ns"),
            # SQLite raises where a sum of integers overflows.
            tokens=Sum(Cast("total_tokens", FloatField())),
            cost=Sum("total_cost"),
        )
        whole = ("mean_duration_ns", "tokens")
        return totals | {name: round(totals[name]) for name in whole if totals[name] is not None}

    @cached_property
    def evaluations(self) -> list[Tally]:
        signals = evaluations_on(self.experiment, self._traces).order_by()
        columns = ("label", "value_type", "number", "text", "assessment", "error")
        by_label = defaultdict(list)
        for row in signals.values_list(*columns, named=True).iterator():
            by_label[row.label].append(row)
        return [_tally(self.experiment, label, by_label[label]) for label in sorted(by_label)]

    @cached_property
    def run_evaluations(self) -> list[RunEvaluation]:
        return list(self.experiment.run_evaluations.all())


def _tally(experiment: Experiment, label: str, rows: Sequence[Any]) -> Tally:
    numeric = [row for row in rows if row.number is not None]
    assessments = Counter(row.assessment for row in rows)
    categories = Counter(
        row.text for row in rows if row.value_type == ValueType.CATEGORICAL and not row.error
    )
    commonest = sorted(categories.items(), key=lambda each: (-each[1], each[0]))
    return Tally(
        experiment=experiment,
        label=label,
        count=len(rows),
        error_count=sum(bool(row.error) for row in rows),
        passed=assessments["pass"],
        failed=assessments["fail"],
        mean=statistics.mean(row.number for row in numeric) if numeric else None,
        is_boolean={row.value_type for row in numeric} == {ValueType.BOOLEAN},
        categories=dict(commonest[:MOST_CATEGORIES]),
    )
