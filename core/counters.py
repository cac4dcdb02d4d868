"""What this process has counted. `operations.monitoring` adds it to the installation's totals.

Labels take only values that the code names, never a tenant's, so the series stay few.
"""

from prometheus_client import CollectorRegistry, Counter, Histogram

COUNTED = CollectorRegistry()

requests = Counter(
    "tracejury_requests",
    "Requests answered, by kind (intake, api or page) and status.",
    ["kind", "status"],
    registry=COUNTED,
)
request_seconds = Histogram(
    "tracejury_request_seconds",
    "Time until a reply began.",
    ["kind"],
    buckets=(0.025, 0.05, 0.1, 0.15, 0.25, 0.5, 1, 2.5, 10),
    registry=COUNTED,
)
intake = Counter(
    "tracejury_intake",
    "What arrived from each source: new_traces, new_spans, repeated_spans, signals, "
    "rejected or dropped.",
    ["source", "result"],
    registry=COUNTED,
)
deliveries = Counter(
    "tracejury_deliveries",
    "Attempts to send mail, scores and webhook calls: delivered, put_off or failed.",
    ["kind", "result"],
    registry=COUNTED,
)
