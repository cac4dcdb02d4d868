"""Django's SQLite backend, except that all who wait for the write lock have the same chance.

SQLite sleeps ever longer between its tries, up to 100 ms, so newcomers overtake whoever has waited
longest. On a busy server, that kept some submits waiting a second for a lock that was mostly free.
"""

import sqlite3
from time import monotonic

from django.db.backends.sqlite3 import base

# SQLite sleeps 1 ms, then 2 ms, and gives up. It does so without the GIL.
ATTEMPT_MILLISECONDS = 3


class DatabaseWrapper(base.DatabaseWrapper):
    def _start_transaction_under_autocommit(self) -> None:
        seconds = self.settings_dict["OPTIONS"]["timeout"]
        with self.wrap_database_errors:
            self.connection.execute(f"PRAGMA busy_timeout={ATTEMPT_MILLISECONDS}")
            try:
                self._take_write_lock(deadline=monotonic() + seconds)
            finally:
                self.connection.execute(f"PRAGMA busy_timeout={seconds * 1000:.0f}")

    def _take_write_lock(self, deadline: float) -> None:
        while True:
            try:
                # A deferred transaction that turns into a write fails at once if another writes.
                self.connection.execute("BEGIN IMMEDIATE")
            except sqlite3.OperationalError as error:
                is_busy = error.sqlite_errorname.startswith("SQLITE_BUSY")
                if not is_busy or monotonic() > deadline:
                    raise
            else:
                return
