"""The matches that a count, a histogram and facets are worked out over.

That is all of them where it takes under a second, and otherwise the newest, unless someone asks.
"""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any

from django.db.models import F, QuerySet

from ingestion.explorer.state import State
from ingestion.models import Span, Trace
from ingestion.query.digests import in_text
from ingestion.query.search import Mode, hint_for
from ingestion.query.sql import among
from ingestion.traces.tallies import totals

NEWEST = 10_000
# Where finding each means reading spans.
NEWEST_BY_SPANS = 5_000
# How many traces in the time range, or their spans, are read unasked.
MOST_TRACES = 150_000
MOST_SPANS = 150_000
# Facets of spans and sessions take more work for each.
MOST_MEMBERS = 40_000


@dataclass(frozen=True)
class Pool:
    state: State
    # As `search` gives them, in no order.
    rows: QuerySet[Any]
    # If these are only the newest matches: how many.
    newest: int | None = None
    # When the first and the last started, if that is known already.
    extent: tuple[datetime, datetime] | None = None

    @property
    def is_partial(self) -> bool:
        return self.newest is not None

    @property
    def mode(self) -> Mode:
        return self.state.mode

    @property
    def unit(self) -> str:
        """The column of `members` whose distinct values are counted."""
        return "session_id" if self.mode == Mode.SESSIONS else "id"

    @cached_property
    def members(self) -> QuerySet[Any]:
        """The rows themselves, or for sessions all their traces."""
        if self.mode == Mode.SESSIONS:
            return self.state.project.traces.filter(session_id__in=self.rows.values("session_id"))
        return self.rows


def pools_for(state: State, *, exact: bool = False) -> tuple[Pool, Pool]:
    """One to count, and one for facets."""
    matches, terms = state.matches(), state.query.terms
    everything = Pool(state, matches.order_by())
    hints = {hint_for(term, state.mode) for term in terms} - {None}
    size = totals(state.project, state.start, state.end)
    if hints or state.mode == Mode.SPANS:
        may_count = in_text not in hints and size.spans <= MOST_SPANS
        may_facet = may_count and size.spans <= MOST_MEMBERS
    else:
        may_count = size.traces <= MOST_TRACES
        may_facet = may_count and (state.mode == Mode.TRACES or size.traces <= MOST_MEMBERS)
    if exact or (may_facet and not terms):
        return everything, everything

    most = NEWEST_BY_SPANS if hints else NEWEST
    read = list(matches.values_list("id", "started_at")[: most + 1])
    kept = dict(read[:most])
    spans = Span.objects.annotate(started_at=F("trace__started_at"))
    rows = spans if state.mode == Mode.SPANS else Trace.objects.all()
    found = Pool(
        state,
        rows.filter(among("id", kept)),
        newest=most if len(read) > most else None,
        extent=(min(kept.values()), max(kept.values())) if kept else None,
    )
    if not found.is_partial:
        return found, found
    is_tallied = not terms and state.mode != Mode.SESSIONS
    return everything if may_count or is_tallied else found, everything if may_facet else found
