"""Traces a second that the real worker settles and puts through 20 active rules.

The traces are stored first and then all fall due at once, so the figure is the worker's own limit.
Runs on SQLite, or on the PostgreSQL server of DATABASE_URL. Exits with 1 under --at-least.
"""

import argparse
import time

from benchmarks.installation import Installation, running_installation, use_database_of

# Each is a mode, a query and a rate. Three share each queue, and the first queue has triage on.
RULES = [
    ("traces", "", 1),
    ("traces", "", 0.05),
    ("traces", "@status:error", 1),
    ("traces", "@feedback.thumbs.value:false", 1),
    ("traces", "@feedback.*.assessment:fail", 1),
    ("traces", "@evaluation.accuracy.value:<0.2", 0.5),
    ("traces", "@evaluation.accuracy.assessment:fail @status:ok", 0.1),
    ("traces", '"charged twice"', 0.2),
    ("traces", "@input:espresso OR @input:camera", 0.2),
    ("traces", "@output:受付番号", 0.02),
    ("traces", "@duration:>5s -@status:error", 0.05),
    ("traces", "@ml_app:support-* @name:support_agent", 0.01),
    ("traces", "@meta.metadata.channel:email", 0.1),
    ("traces", "@model_name:*", 0.01),
    ("traces", "@tool_name:issue_refund", 0.1),
    ("traces", "@error.message:timeout", 0.5),
    ("spans", "@kind:tool @status:error", 1),
    ("spans", "@kind:llm @output:policy", 0.01),
    ("sessions", "@status:error", 0.5),
    ("sessions", "@feedback.thumbs.value:false", 1),
]
TIMEOUT_SECONDS = 1800


def make_rules(installation: Installation) -> None:
    project = f"/projects/{installation.project_id}"
    with installation.client("/api/v1", installation.api_token) as client:
        for number, (mode, query, rate) in enumerate(RULES):
            if number % 3 == 0:
                queue = client.post(f"{project}/queues", json={"name": query or "All"}).json()
                triage = {"enabled": number == 0}
                client.patch(f"/queues/{queue['id']}/triage", json=triage).raise_for_status()
            rule = {"name": f"Rule {number}", "mode": mode, "query": query, "sample_rate": rate}
            rule |= {"queue_id": queue["id"], "max_open_items": 1_000_000, "idle_seconds": 1}
            client.post(f"{project}/rules", json=rule).raise_for_status()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--traces", type=int, default=10_000, help="of 8 spans each")
    parser.add_argument("--at-least", type=float, default=200)
    options = parser.parse_args()

    with running_installation() as installation:
        make_rules(installation)
        use_database_of(installation)
        from benchmarks.rules_backlog import Backlog  # noqa: PLC0415 - needs the database

        backlog = Backlog(installation.project_id, options.traces)
        started = time.perf_counter()
        backlog.release()
        while not backlog.is_worked_off():
            if time.perf_counter() - started > TIMEOUT_SECONDS:
                raise SystemExit(f"The worker did not finish within {TIMEOUT_SECONDS} s.")
            time.sleep(0.2)
        seconds = time.perf_counter() - started
        taken = backlog.taken_by_each_rule()

    if taken[0] != options.traces or not all(taken):
        raise SystemExit(f"The rules took the wrong numbers: {taken}")
    engine = "PostgreSQL" if installation.database_url else "SQLite"
    rate = options.traces / seconds
    print(f"{options.traces:,} traces and {len(RULES)} rules on {engine}: {sum(taken):,} taken")
    print(f"{seconds:.1f} s, {rate:,.0f} traces a second")
    raise SystemExit(0 if rate >= options.at_least else 1)


if __name__ == "__main__":
    main()
