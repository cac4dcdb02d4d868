"""Comparing what was acknowledged with what is there."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from benchmarks.drills.services import MailServer
from benchmarks.drills.traffic import Traffic, right_answer


@dataclass(frozen=True)
class Comparison:
    expected: int
    missing: int
    surplus: int

    @property
    def holds(self) -> bool:
        return self.expected > 0 and not self.missing and not self.surplus

    def __str__(self) -> str:
        return f"{self.expected:,} expected, {self.missing:,} missing, {self.surplus:,} too many"


def compare(expected: Iterable[Any], found: Iterable[Any]) -> Comparison:
    """Each of those expected must be found exactly once."""
    wanted, there = Counter(set(expected)), Counter(found)
    return Comparison(wanted.total(), (wanted - there).total(), (there - wanted).total())


def audit(traffic: Traffic, mail_server: MailServer) -> dict[str, Comparison]:
    product, target = traffic.product, traffic.target
    acknowledged = list(traffic.reviews)
    matches = traffic.chosen + traffic.polled
    spans = product.sql(
        "SELECT t.trace_id, s.span_id FROM ingestion_span s "
        "JOIN ingestion_trace t ON t.id = s.trace_id"
    )
    polled_spans = [(row["traceId"], row["id"]) for row in target.langfuse.observations]
    items = product.every_row(traffic.owner, f"{traffic.queue}/items")
    reviews = [
        (item["content_id"], review["reviewer"], review["answers"]["correct"]["value"])
        for item in items
        for review in item["reviews"]
    ]
    return {
        "Every acknowledged or polled span is there once": compare(
            traffic.spans + polled_spans, spans
        ),
        "Every acknowledged review is there once, as it was given": compare(
            [(trace, email, right_answer(trace)) for trace, email in acknowledged], reviews
        ),
        "The rule queued each match once": compare(matches, [i["content_id"] for i in items]),
        # A crash may repeat a call or a mail, but under the same id.
        "The rule called its webhook for each match, under one id": compare(
            matches, [trace for trace, _ in set(target.calls)]
        ),
        # An invitation that is posted again, for lack of a reply, is rightly mailed again.
        "Every invitation was mailed": compare(
            traffic.invited, {address for address, _ in mail_server.mails}
        ),
        "Every polled trace has its verdict as one score": compare(
            [(trace, int(right_answer(trace))) for trace in traffic.polled],
            [(trace, value) for trace, _, _, value in target.langfuse.written()],
        ),
    }
