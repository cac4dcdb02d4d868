"""Submit plus next for many simulated reviewers of one queue, while spans stream in.

A rule samples a tenth of the new traces into the same queue, and the workers settle and index all
of them. Exits with 1 if p95 is over 150 ms, a request fails, intake falls behind or work is lost.
"""

import argparse
import random
import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median, quantiles

import httpx

from benchmarks.installation import running_installation, use_database_of
from benchmarks.otlp_load import SPANS_PER_TRACE, build_bodies
from benchmarks.product import Product
from benchmarks.waiting import wait_until_indexed

TARGET_P95_MS = 150
BATCH = 512
ANSWERS = {"answers": {"pass": {"value": True}, "note": {"value": "Simulated."}}}


def review_until(end: float, api: httpx.Client, queue: str, think: float, seed: int) -> list[float]:
    """The milliseconds that each submit plus next took."""

    def lease() -> str:
        return str(api.post(f"{queue}/next").raise_for_status().json()["id"])

    rng, times = random.Random(seed), []
    time.sleep(rng.uniform(0, think))
    item_id = lease()
    while time.monotonic() < end:
        time.sleep(rng.uniform(0.5 * think, 1.5 * think))
        started = time.perf_counter()
        api.put(f"/items/{item_id}/review", json=ANSWERS).raise_for_status()
        item_id = lease()
        times.append((time.perf_counter() - started) * 1000)
    return times


def stream(product: Product, bodies: list[bytes], rate: int) -> float:
    """Each request leaves on time, whether or not the last has its reply. The rate achieved."""
    started, replies = time.monotonic(), []
    with ThreadPoolExecutor(product.connections) as senders:
        for number, body in enumerate(bodies, start=1):
            time.sleep(max(started + number * BATCH / rate - time.monotonic(), 0))
            replies.append(senders.submit(product.send, body))
    for reply in replies:
        reply.result().raise_for_status()
    return len(bodies) * BATCH / (time.monotonic() - started)


def fill_queue(product: Product, traces: int) -> str:
    spans = traces * SPANS_PER_TRACE
    product.seconds_until_queryable(build_bodies(spans, seed=1), spans)
    wait_until_indexed()

    def post(path: str, body: dict) -> dict:
        return product.api.post(path, json=body).raise_for_status().json()

    queue_id = post(f"{product.project}/queues", {"name": "Load", "reviewers_per_item": 2})["id"]
    post(f"/queues/{queue_id}/items", {"query": ""})
    rule = {"name": "A tenth", "query": "", "sample_rate": 0.1, "max_open_items": 100_000}
    post(f"{product.project}/rules", rule | {"queue_id": queue_id})
    return f"/queues/{queue_id}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reviewers", type=int, default=50)
    parser.add_argument("--think", type=float, default=3, help="mean seconds on each item")
    parser.add_argument("--rate", type=int, default=1000, help="spans a second")
    parser.add_argument("--seconds", type=int, default=60)
    options = parser.parse_args()

    with running_installation() as installation:
        use_database_of(installation)
        from benchmarks.people import add_reviewers  # noqa: PLC0415 - needs the database

        product = Product(installation, connections=4)
        tokens = add_reviewers(installation.project_id, options.reviewers)
        clients = [installation.client("/api/v1", token) for token in tokens]
        queue = fill_queue(product, int(options.reviewers * (options.seconds / options.think + 2)))
        bodies = build_bodies(options.rate * options.seconds // BATCH * BATCH, seed=2)
        expected = product.span_count() + len(bodies) * BATCH

        end = time.monotonic() + options.seconds
        with ThreadPoolExecutor(options.reviewers) as pool:
            work = [
                pool.submit(review_until, end, api, queue, options.think, seed)
                for seed, api in enumerate(clients)
            ]
            rate = stream(product, bodies, options.rate)
            times = [taken for reviewer in work for taken in reviewer.result()]
        wait_until_indexed()
        lag = time.monotonic() - end
        lost_spans = expected - product.span_count()
        lost_reviews = len(times) - _reviews_in(product.api, queue)

    p95 = quantiles(times, n=20)[-1]
    print(f"{options.reviewers} reviewers made {len(times):,} reviews beside {rate:,.0f} spans/s.")
    print(f"Submit plus next: median {median(times):.0f}, p95 {p95:.0f}, most {max(times):.0f} ms.")
    print(f"No request failed. Missing: {lost_spans} spans and {lost_reviews} reviews.")
    print(f"All was settled and indexed {lag:.0f} s after the end.")
    kept_up = rate >= 0.98 * options.rate
    raise SystemExit(p95 > TARGET_P95_MS or not kept_up or bool(lost_spans or lost_reviews))


def _reviews_in(api: httpx.Client, queue: str) -> int:
    count, url = 0, f"{queue}/items?limit=1000"
    while url:
        page = api.get(url).raise_for_status().json()
        count += sum(len(item["reviews"]) for item in page["results"])
        url = page["next"]
    return count


if __name__ == "__main__":
    main()
