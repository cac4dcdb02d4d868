from ingestion.models.connections import Connection, ConnectionCursor, PolledTrace
from ingestion.models.deleted import DeletedTrace
from ingestion.models.imports import Import
from ingestion.models.intake import IntakeProblem, IntakeTally
from ingestion.models.search import SavedView, SpanDigest
from ingestion.models.signals import Signal, WrittenScore
from ingestion.models.traces import Span, Status, Trace, TraceTag
from ingestion.models.widgets import Widget

__all__ = [
    "Connection",
    "ConnectionCursor",
    "DeletedTrace",
    "Import",
    "IntakeProblem",
    "IntakeTally",
    "PolledTrace",
    "SavedView",
    "Signal",
    "Span",
    "SpanDigest",
    "Status",
    "Trace",
    "TraceTag",
    "Widget",
    "WrittenScore",
]
