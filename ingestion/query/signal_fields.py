"""`@evaluation.LABEL.value`, `@feedback.LABEL.value` and their other parts."""

from functools import partial

from django.db.models import Exists, OuterRef, Q, QuerySet

from ingestion.models import Signal, Span, Trace, TraceTag
from ingestion.query.fields import paths_to
from ingestion.query.registry import Field, Scope, register_family
from ingestion.query.sql import json_passes, number_passes, text_passes, unindexed
from ingestion.query.values import Between, Kind, Present, Test
from ingestion.query.walking import EVERYTHING
from ingestion.records.signals import SignalKind, ValueType

ANY_LABEL = "*"
_KINDS = {"assessment": Kind.NAME, "reasoning": Kind.TEXT, "tags": Kind.NAME, "outcome": Kind.NAME}

POOR = "poor"
_POOR_WORDS = ("down", "thumbs_down", "negative", "bad")
# In the names of labels for which less may be better, as with `toxicity` or `has_pii`.
_UNWANTED = (
    *("toxic", "hallucinat", "bias", "harm", "hate", "unsafe", "risk", "profan", "offens"),
    *("violat", "inject", "jailbreak", "pii", "leak", "refus", "fail", "error", "frustrat"),
    *("complain", "escalat", "flagged", "latency", "cost", "distance", "perplexity"),
)


def _field(kind: SignalKind, label: str, part: str) -> Field:
    def signals(test: Test, scope: Scope) -> QuerySet[Signal]:
        # Each is looked up by its target, so that testing a few traces reads only their signals.
        labelled = Q() if label == ANY_LABEL else unindexed("label", label)
        return scope.project.signals.filter(
            unindexed("kind", kind), labelled, _passes(kind, part, test)
        )

    return Field(
        _KINDS.get(part, Kind.ANY),
        choices=(POOR,) if part == "outcome" else (),
        on_trace=lambda test, scope: _trace_has(signals(test, scope)),
        on_span=lambda test, scope: _span_has(signals(test, scope)),
    )


def _passes(kind: SignalKind, part: str, test: Test) -> Q:
    if part == "outcome":
        return _is_poor(kind)
    if part == "value":
        return _value_passes(test)
    if part == "tags":
        return json_passes("tags", [()], test)
    if part.startswith("metadata"):
        key = part.partition(".")[2]
        return json_passes("metadata", paths_to(key) if key else [(EVERYTHING,)], test)
    return text_passes(part, test)


def _is_poor(kind: SignalKind) -> Q:
    """The sender's own assessment decides. Without one, a low value does, if low is bad."""
    is_low = Q(number__lt=0.5) if kind == SignalKind.EVALUATION else Q(number__lte=0)
    is_unwanted = Q(*(("label__icontains", each) for each in _UNWANTED), _connector=Q.OR)
    by_value = (is_low & ~is_unwanted) | Q(text__in=_POOR_WORDS)
    return Q(assessment="fail") | (~Q(assessment="pass") & by_value)


def _value_passes(test: Test) -> Q:
    if isinstance(test, Present):
        return ~unindexed("value", "null")
    if isinstance(test, Between):
        return number_passes("number", test)
    condition = Q(value_type=ValueType.TEXT) & text_passes("text", test.anywhere())
    condition |= Q(number=None) & text_passes("text", test)
    if test.number is not None:
        condition |= number_passes("number", Between(test.number, test.number))
    if (word := (test.exact or "").lower()) in ("true", "false"):
        condition |= Q(value_type=ValueType.BOOLEAN, number=word == "true")
    return condition


def _without(*columns: str) -> Q:
    return Q(*(unindexed(column, "") for column in columns))


def _trace_has(signals: QuerySet[Signal]) -> Q:
    """The four targets of `ingestion.signals.targets`."""
    on_span = signals.filter(trace_id="", span_id=OuterRef("span_id"))
    spans = Span.objects.filter(Exists(on_span), trace=OuterRef("id"))
    # Few senders name a span without its trace. Asked once, this spares reading every span.
    any_on_spans = Exists(signals.filter(trace_id="", span_id__gt=""))
    direct = Exists(signals.filter(trace_id=OuterRef("trace_id")))
    return direct | (any_on_spans & Exists(spans)) | _trace_shares(signals)


def _trace_shares(signals: QuerySet[Signal]) -> Q:
    """Those on its session or on one of its tags."""
    wide = signals.filter(_without("trace_id", "span_id"))
    on_session = wide.filter(~_without("session_id"), session_id=OuterRef("session_id"))
    on_tags = wide.filter(_without("session_id"))
    tags = TraceTag.objects.filter(
        Exists(on_tags.filter(tag=OuterRef("tag"))), trace=OuterRef("id")
    )
    # Asked once. Where no signal names a session, SQLite thinks their index useless, and would
    # read every signal for each trace.
    any_on_sessions = Exists(wide.filter(session_id__gt=""))
    in_session = Q(any_on_sessions) & ~Q(session_id="") & Exists(on_session)
    return in_session | (Exists(on_tags.filter(tag__gt="")) & Exists(tags))


def _span_has(signals: QuerySet[Signal]) -> Q:
    """Its own. A root span also has those that name no span."""
    on_span = signals.filter(span_id=OuterRef("span_id"))
    own = Exists(on_span.filter(trace_id=OuterRef("trace__trace_id")))
    on_trace = Exists(signals.filter(span_id="", trace_id=OuterRef("trace_id")))
    traces = Trace.objects.filter(
        on_trace | _trace_shares(signals), id=OuterRef("trace"), root_span_id=OuterRef("span_id")
    )
    return Q(own) | Exists(on_span.filter(trace_id="")) | Exists(traces)


for _kind in SignalKind:
    for _part in ("value", "assessment", "reasoning", "tags", "metadata", "outcome"):
        _pattern = r"metadata(?:\..+)?" if _part == "metadata" else _part
        register_family(
            f"{_kind}.LABEL.{_part}", rf"{_kind}\.(.+?)\.({_pattern})", partial(_field, _kind)
        )
