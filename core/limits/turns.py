"""Sharing a web process fairly. A sender that has the server to itself waits and is not refused.

A request first takes a seat, which stands for its thread, and some threads are kept for senders
that have few. Once its body is read it takes a turn, which stands for the memory and the time in
the database that the body will cost. Both end with the response.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from threading import Condition, local
from time import monotonic
from typing import Any
from uuid import UUID

from django.conf import settings
from django.core.signals import request_finished
from django.db import connection
from django.dispatch import receiver

from core.limits.errors import SlowDownError
from core.limits.shared import SharedRows

# However full the process is.
SEATS_ASSURED = 2
# How long after their last request others count as being here.
COMPANY_SECONDS = 10
# How long after its last refusal a sender counts as flooding.
FLOOD_SECONDS = 3
# While others are here, a sender has one large or two small bodies at work in each process.
# SQLite gives its write lock to whoever asks at the right moment, so few must be asking.
BYTES_IN_COMPANY = 2**20
LEAST_WEIGHT = BYTES_IN_COMPANY // 2


@dataclass(frozen=True)
class Patience:
    """How many seconds a request waits before it is refused."""

    alone: float
    in_company: float
    flooding: float


# Whoever queues behind the requests that wait for a seat waits as long.
FOR_A_SEAT = Patience(alone=3, in_company=1, flooding=0)
FOR_A_TURN = Patience(alone=60, in_company=5, flooding=5)


@dataclass
class _Sender:
    seats: int = 0
    bytes_at_work: int = 0
    line: deque[object] = field(default_factory=deque)
    floods_until: float = 0
    rests_until: float = 0


class _Request(local):
    arrived_at: float | None = None
    sender: _Sender | None = None
    party = 0
    weight = 0
    turn_began_at = 0.0


_request = _Request()
_changed = Condition()
_senders: dict[UUID, _Sender] = {}
# The latest party to be seen by any process, when, and when another was before it.
_seen = SharedRows("qdd", 1)


def note_arrival(moment: float) -> None:
    """For the web server to say since when this thread's request has been queueing."""
    _request.arrived_at = moment


def note_presence(party: object) -> None:
    latest, at, other_at = _seen[0]
    _seen[0] = hash(party), monotonic(), other_at if latest == hash(party) else at


def take_seat(sender_id: UUID, *, party: object) -> None:
    """Requests of one `party` are no company for each other."""
    _leave()
    note_presence(party)
    _request.party = hash(party)
    open_to_all = settings.TRACEJURY_WEB_THREADS * 2 // 3

    def has_room() -> bool:
        taken = sum(each.seats for each in _senders.values())
        return sender.seats < SEATS_ASSURED or taken < open_to_all

    with _changed:
        sender = _senders.setdefault(sender_id, _Sender())
        _wait_for(has_room, sender, FOR_A_SEAT, since=_request.arrived_at or monotonic())
        # It is forgotten if its other requests ended meanwhile.
        sender = _senders.setdefault(sender_id, sender)
        sender.seats += 1
        _request.sender = sender


def take_turn(body_bytes: int) -> None:
    """A sender's bodies go in the order they came, as many at once as make up one full request."""
    if not (sender := _request.sender):
        return
    weight, ticket = max(body_bytes, LEAST_WEIGHT), object()

    def is_next() -> bool:
        most = BYTES_IN_COMPANY if _has_company() else settings.TRACEJURY_MAX_REQUEST_BYTES
        fits = not sender.bytes_at_work or sender.bytes_at_work + weight <= most
        return fits and sender.line[0] is ticket and monotonic() >= sender.rests_until

    with _changed:
        # A body that proves to hold a compressed file lines up again, with its true size.
        sender.bytes_at_work -= _request.weight
        _request.weight = 0
        sender.line.append(ticket)
        try:
            _wait_for(is_next, sender, FOR_A_TURN, since=monotonic())
            sender.bytes_at_work += weight
            _request.weight, _request.turn_began_at = weight, monotonic()
        finally:
            sender.line.remove(ticket)
            _changed.notify_all()


def _wait_for(
    is_ready: Callable[[], bool], sender: _Sender, patience: Patience, *, since: float
) -> None:
    while not is_ready():
        now = monotonic()
        seconds = patience.alone
        if _has_company():
            seconds = patience.flooding if now < sender.floods_until else patience.in_company
        if now >= since + seconds:
            sender.floods_until = now + FLOOD_SECONDS
            raise SlowDownError(
                "You have more requests under way than your share of this server "
                "(TRACEJURY_WEB_THREADS). Send this again, and fewer or smaller ones at once."
            )
        # Company may come meanwhile, in another process.
        rest = sender.rests_until - now
        _changed.wait(min(since + seconds - now, rest if rest > 0 else 0.5, 0.5))


def _has_company() -> bool:
    latest, at, other_at = _seen[0]
    others_seen_at = other_at if latest == _request.party else at
    return bool(others_seen_at) and monotonic() - others_seen_at < COMPANY_SECONDS


@receiver(request_finished)
def _end_request(**_: Any) -> None:
    """A signal, since middleware would be done before a streamed response is."""
    _leave()
    _request.arrived_at = None


def _leave() -> None:
    if not (sender := _request.sender):
        return
    with _changed:
        sender.seats -= 1
        _rest_if_flooding(sender)
        sender.bytes_at_work -= _request.weight
        _request.sender, _request.weight = None, 0
        for idle in [key for key, each in _senders.items() if not each.seats]:
            if _senders[idle].floods_until < monotonic():
                del _senders[idle]
        _changed.notify_all()


def _rest_if_flooding(sender: _Sender) -> None:
    """Writing back to back, a flood would hold SQLite's lock whenever others asked for it."""
    now = monotonic()
    is_in_the_way = now < sender.floods_until and _has_company()
    if _request.weight and is_in_the_way and connection.vendor == "sqlite":
        rest = (now - _request.turn_began_at) * settings.TRACEJURY_WEB_PROCESSES
        sender.rests_until = max(sender.rests_until, now + min(rest, FLOOD_SECONDS))
