"""Time the agreement report, intervals included, through the API of a real server.

    uv run python -m benchmarks.agreement [--items 10000]

Three simulated reviewers answer every item. Each type of label is timed in a queue of its own, and
then all of them in one. The first request also loads NumPy and SciPy, and is shown apart.
"""

import argparse
import statistics
import time

import httpx

from benchmarks.installation import running_installation, use_database_of

TARGET_SECONDS = 2


def timed(api: httpx.Client, queue_id: str, size: int) -> float:
    started = time.perf_counter()
    report = api.get(f"/queues/{queue_id}/agreement").raise_for_status().json()
    seconds = time.perf_counter() - started
    for label in report["labels"].values():
        alpha = label["headline"]
        if not (alpha["n"] == size and alpha["low"] < alpha["value"] < alpha["high"]):
            raise SystemExit(f"An unexpected figure: {alpha}")
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--items", type=int, default=10_000)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    with running_installation() as installation:
        use_database_of(installation)
        # It needs the database.
        from benchmarks.simulated_reviews import LABELS, REVIEWERS, fill  # noqa: PLC0415

        cases = {name: [name] for name in LABELS} | {"all five labels": list(LABELS)}
        api = installation.client("/api/v1", installation.api_token)
        print(f"{options.items:,} items, {REVIEWERS} reviewers; the target is {TARGET_SECONDS} s")
        for case, names in cases.items():
            body = {"name": case, "labels": [{"name": name, **LABELS[name][0]} for name in names]}
            created = api.post(f"/projects/{installation.project_id}/queues", json=body)
            queue_id = created.raise_for_status().json()["id"]
            fill(installation.project_id, queue_id, options.items)
            first, *rest = (timed(api, queue_id, options.items) for _ in range(options.repeats + 1))
            print(f"{case:16} median {statistics.median(rest):.2f} s, first {first:.2f} s")


if __name__ == "__main__":
    main()
