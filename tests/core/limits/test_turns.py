"""Real threads stand for requests, each of which stays under way until it is ended."""

from concurrent.futures import Future
from threading import Event, Thread
from time import monotonic
from uuid import uuid4

import pytest
from django.core.signals import request_finished
from django.db import connection

from core.limits import turns
from core.limits.errors import SlowDownError
from core.limits.shared import SharedRows
from tests.support.server import eventually

MIB = 2**20
LOUD, QUIET = uuid4(), uuid4()


class Request(Thread):
    def __init__(self, sender, size, queued_for):
        super().__init__()
        self.sender, self.size, self.queued_for = sender, size, queued_for
        self.status, self.ended = Future(), Event()

    def run(self):
        try:
            turns.note_arrival(monotonic() - self.queued_for)
            turns.take_seat(self.sender, party=self.sender)
            turns.take_turn(self.size)
            self.status.set_result(200)
            self.ended.wait(60)
        except SlowDownError:
            self.status.set_result(429)
        finally:
            request_finished.send(None)

    @property
    def outcome(self):
        return self.status.result(60)

    def end(self):
        self.ended.set()
        self.join()


@pytest.fixture
def start(monkeypatch):
    monkeypatch.setattr(turns, "_seen", SharedRows("qdd", 1))
    monkeypatch.setattr(turns, "_senders", {})
    monkeypatch.setattr(turns, "FOR_A_SEAT", turns.Patience(60, 30, 0))
    monkeypatch.setattr(turns, "FOR_A_TURN", turns.Patience(60, 0, 0))
    # Neither may run out while a test is waiting for the processor.
    monkeypatch.setattr(turns, "COMPANY_SECONDS", 600)
    monkeypatch.setattr(turns, "FLOOD_SECONDS", 600)
    requests = []

    def start(sender, size=1000, *, queued_for=0):
        requests.append(Request(sender, size, queued_for))
        requests[-1].start()
        return requests[-1]

    yield start
    for request in requests:
        request.end()


def test_a_lone_sender_has_eight_at_once_and_the_ninth_waits(start):
    eight = [start(LOUD, 2 * MIB) for _ in range(8)]
    assert [each.outcome for each in eight] == [200] * 8

    ninth = start(LOUD)
    assert start(LOUD, queued_for=61).outcome == 429
    assert not ninth.status.done()
    eight[0].end()
    assert ninth.outcome == 200


def test_a_flood_leaves_room_for_others_and_is_then_refused_without_waiting(start):
    assert [start(LOUD).outcome for _ in range(8)] == [200] * 8

    assert [start(QUIET, queued_for=61).outcome for _ in range(2)] == [200, 200]
    assert start(LOUD, queued_for=31).outcome == 429
    assert start(LOUD).status.result(20) == 429


def test_huge_bodies_go_one_by_one_and_in_order(start):
    first = start(LOUD, 30 * MIB)
    assert first.outcome == 200
    waiting = []
    for size in (32 * MIB, MIB):
        waiting.append(start(LOUD, size))
        eventually(lambda: len(turns._senders[LOUD].line) == len(waiting))

    first.end()
    assert waiting[0].outcome == 200
    assert not waiting[1].status.done()
    waiting[0].end()
    assert waiting[1].outcome == 200


def test_once_people_are_here_a_second_large_body_is_refused(start):
    assert [start(LOUD, 2 * MIB).outcome for _ in range(2)] == [200, 200]

    turns.note_presence("people")

    assert start(LOUD, 2 * MIB).outcome == 429
    assert start(QUIET, 32 * MIB).outcome == 200


def test_on_sqlite_a_flood_in_company_rests_after_each_body(start, settings):
    settings.TRACEJURY_WEB_PROCESSES = 10**9
    turns.note_presence("people")
    first = start(LOUD, 2 * MIB)
    assert (first.outcome, start(LOUD, 2 * MIB).outcome) == (200, 429)

    first.end()

    assert start(LOUD).outcome == (429 if connection.vendor == "sqlite" else 200)
    assert start(QUIET).outcome == 200
