import sqlite3
from contextlib import closing
from threading import Timer

import pytest
from django.db import OperationalError, connection, transaction

pytestmark = [
    pytest.mark.django_db(transaction=True),
    pytest.mark.skipif(connection.vendor != "sqlite", reason="is about SQLite's write lock"),
]


@pytest.fixture
def other():
    name = connection.settings_dict["NAME"]
    with closing(sqlite3.connect(name, timeout=0, check_same_thread=False)) as other:
        yield other


def test_a_transaction_waits_for_the_write_lock_and_then_holds_it(other):
    other.execute("BEGIN IMMEDIATE")
    Timer(0.1, other.rollback).start()

    with transaction.atomic(), pytest.raises(sqlite3.OperationalError, match="locked"):
        other.execute("BEGIN IMMEDIATE")

    assert connection.cursor().execute("PRAGMA busy_timeout").fetchone() == (20_000,)


def test_it_gives_up_after_the_timeout(other, monkeypatch):
    monkeypatch.setitem(connection.settings_dict["OPTIONS"], "timeout", 0.05)
    other.execute("BEGIN IMMEDIATE")

    with pytest.raises(OperationalError, match="locked"), transaction.atomic():
        pass

    connection.close()
