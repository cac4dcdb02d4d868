"""Breaking one thing after another while traces stream in and reviewers submit."""

import re
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack

import httpx

from benchmarks.drills.audit import Comparison, audit
from benchmarks.drills.product import PASSWORD, Product, is_alive, kill
from benchmarks.drills.report import Report
from benchmarks.drills.services import MailServer, Target, Tripwire, start_stack
from benchmarks.drills.traffic import Traffic
from benchmarks.waiting import wait_until

OUTAGE_SECONDS = 5
RECOVERY_SECONDS = 150

# A killed worker's leases last a few timeouts, which by default would be minutes.
SHORT_LEASES = {
    "TRACEJURY_OUTBOUND_TIMEOUT_SECONDS": "4",
    "TRACEJURY_EMAIL_TIMEOUT_SECONDS": "2",
    "TRACEJURY_POLL_LEASE_SECONDS": "10",
}


def run(report: Report, stack: str, *, sabotage: bool = False) -> None:
    report.heading(f"Faults on {stack}")
    with ExitStack() as running:
        Drill(report, running, stack).run(sabotage=sabotage)


class Drill:
    def __init__(self, report: Report, running: ExitStack, stack: str) -> None:
        self.report = report
        self.mail = running.enter_context(MailServer())
        self.target = running.enter_context(Target())
        services = start_stack(running, stack)
        settings = (
            services.settings
            | SHORT_LEASES
            | {
                "EMAIL_URL": self.mail.url,
                "TRACEJURY_ALLOWED_OUTBOUND_HOSTS": self.target.host,
            }
        )
        self.faults: dict[str, Callable[[], None]] = {
            "kill -9 the web server's processes": lambda: kill(self.product.web_processes()),
            "kill -9 the web server itself": self.kill_web_server,
            "kill -9 the workers and beat, amid a score": lambda: self.kill_at(
                self.target.tripwire
            ),
            "kill -9 the workers and beat, amid a mail": lambda: self.kill_at(self.mail.tripwire),
        }
        if services.database and services.broker:
            self.postgresql, self.redis = services.database, services.broker
            self.faults |= {
                "crash and restart PostgreSQL": self.restart_postgresql,
                "kill Redis, and start it empty": self.stop_redis,
                "empty Redis as it runs": self.redis.empty,
            }
        else:
            self.faults["keep emptying the broker's folder"] = self.empty_broker
        self.faults |= {
            "take away the mail server and the write-back target": self.take_away_destinations,
            "kill -9 serve, and start it again": self.kill_serve,
        }
        self.product = running.enter_context(Product(settings))
        self.traffic = running.enter_context(Traffic(self.product, self.target))

    def run(self, *, sabotage: bool) -> None:
        self.expect_progress("Everything flows before any fault")
        for name, fault in ({"sabotage": self.sabotage} if sabotage else self.faults).items():
            fault()
            self.expect_progress(f"Everything flows again after: {name}")
        self.traffic.stop_making_work()
        for what, comparison in self.catch_up(30 if sabotage else RECOVERY_SECONDS).items():
            self.report.check(what, comparison.holds, str(comparison))
        setbacks = Counter(self.traffic.setbacks)
        repeated = ", ".join(f"{count} after {cause}" for cause, count in setbacks.items())
        self.report.check("No request got a 500", 500 not in setbacks, f"repeated {repeated or 0}")

    def catch_up(self, stall_seconds: float) -> dict[str, Comparison]:
        """A backlog may take as long as it needs, so long as it keeps shrinking."""
        counts, moved_at = self.counts(), time.monotonic()
        while True:
            found = audit(self.traffic, self.mail)
            if counts != (counts := self.counts()):
                moved_at = time.monotonic()
            has_stalled = time.monotonic() - moved_at > stall_seconds
            if has_stalled or all(each.holds for each in found.values()):
                return found
            time.sleep(3)

    def counts(self) -> dict[str, int]:
        return {
            "spans": len(self.traffic.spans),
            "reviews": len(self.traffic.reviews),
            "calls": len(self.target.calls),
            "mails": len(self.mail.mails),
            "scores": len(self.target.langfuse.scores),
        }

    def expect_progress(self, what: str) -> None:
        before, started = self.counts(), time.monotonic()

        def stalled() -> list[str]:
            # One more may have been on its way already.
            return [name for name, count in self.counts().items() if count < before[name] + 2]

        flows = wait_until(lambda: not stalled(), RECOVERY_SECONDS)
        detail = f"{time.monotonic() - started:.0f} s" if flows else f"no {', '.join(stalled())}"
        self.report.check(what, flows, detail)

    def kill_web_server(self) -> None:
        kill(list(set(self.product.parts()) - set(self.product.background_parts())))

    def kill_at(self, tripwire: Tripwire) -> None:
        tripwire.arm(lambda: kill(self.product.background_parts()))
        if not wait_until(lambda: not tripwire.is_armed, RECOVERY_SECONDS):
            self.report.check("A message came to kill the workers at", holds=False)

    def restart_postgresql(self) -> None:
        self.postgresql.stop()
        time.sleep(OUTAGE_SECONDS)
        self.postgresql.start()

    def stop_redis(self) -> None:
        self.redis.stop()
        before, setbacks = self.counts(), len(self.traffic.setbacks)
        # No rule runs while the workers have no broker, and reviewers need items.
        self.traffic.add_items_by_hand()
        signed_in = self.sign_in(self.traffic.people[0].email, PASSWORD)
        guesses = [self.sign_in(self.traffic.people[1].email, "a guess") for _ in range(6)]
        time.sleep(OUTAGE_SECONDS)
        spans, reviews = (self.counts()[name] - before[name] for name in ("spans", "reviews"))
        failures = len(self.traffic.setbacks) - setbacks
        self.report.check(
            "Intake and review go on while Redis is down",
            spans > 0 and reviews > 0 and not failures,
            f"{spans} spans, {reviews} reviews, {failures} failed requests",
        )
        self.report.check(
            "People sign in while Redis is down, and guessing is paused",
            signed_in.is_redirect and "Too many failed attempts" in guesses[-1].text,
        )
        self.redis.start()

    def sign_in(self, email: str, password: str) -> httpx.Response:
        with httpx.Client(base_url=self.product.url, timeout=60, trust_env=False) as browser:
            page = browser.get("/accounts/login/").text
            [token, *_] = re.findall(r'name="csrfmiddlewaretoken" value="(\w+)"', page)
            form = {"login": email, "password": password, "csrfmiddlewaretoken": token}
            return browser.post("/accounts/login/", data=form)

    def empty_broker(self) -> None:
        until = time.monotonic() + OUTAGE_SECONDS
        while time.monotonic() < until:
            for message in (self.product.folder / "data" / "broker").glob("*.msg"):
                message.unlink(missing_ok=True)
            time.sleep(0.05)

    def take_away_destinations(self, meanwhile: Callable[[], None] = lambda: None) -> None:
        self.mail.stop()
        self.target.stop()
        time.sleep(2 * OUTAGE_SECONDS)
        meanwhile()
        self.mail.start()
        self.target.start()

    def kill_serve(self) -> None:
        family, printed = self.product.family(), len(self.product.log.read_text())
        self.product.stop()
        self.product.start()
        wait_until(lambda: len(self.product.family()) == len(family), 30)
        survivors, successors = list(filter(is_alive, family)), self.product.family()
        kill(survivors)
        # What the old processes logged came before the new one's first line.
        said = self.product.log.read_text()[printed:].partition("is running at")[2]
        self.report.check(
            "serve starts cleanly, and no old process is left",
            not survivors and len(successors) == len(family) and "Traceback" not in said,
            f"{len(family)} processes before, {len(successors)} now, {len(survivors)} left over",
        )

    def sabotage(self) -> None:
        """Lose things as a faulty product would, so that each comparison is seen to fail."""
        sql = self.product.sql

        def lose_pending_work() -> None:
            notes = "DELETE FROM annotation_pendingtraces RETURNING id"
            wait_until(lambda: len(sql(notes)) > 1, 60, pause=0.02)
            sql("DELETE FROM accounts_outgoingmail")
            sql("UPDATE annotation_delivery SET next_attempt_at = NULL")
            sql("DELETE FROM ingestion_span WHERE id IN (SELECT id FROM ingestion_span LIMIT 1)")
            first = "SELECT answers FROM annotation_review LIMIT 1"
            sql(f"UPDATE annotation_review SET answers = ({first})")

        self.take_away_destinations(meanwhile=lose_pending_work)
