"""Time each kind of file, and take its peak memory, for a queue and for one a fifth of its size.

    uv run python -m benchmarks.export [--items 100000]

Two simulated reviewers have answered three labels on every trace. Each file is written by a new
process, so that its peak is its own. Last, a real worker writes one, which is then downloaded.
"""

import argparse
import random
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from tempfile import TemporaryFile

import httpx

from benchmarks.installation import Installation, running_installation, use_database_of

TARGET_SECONDS, TARGET_MEGABYTES = 30, 300
CASES = [
    *((name, "wide") for name in ("csv", "jsonl", "parquet", "huggingface", "evaluation")),
    *((name, "answers") for name in ("csv", "jsonl", "parquet")),
]
LABELS = [
    {"name": "pass", "type": "boolean"},
    {"name": "quality", "type": "score", "min": 1, "max": 5, "integer": True},
    {"name": "note", "type": "text"},
]


def fill(installation: Installation, sizes: dict[str, int]) -> None:
    use_database_of(installation)
    # They need the database.
    from benchmarks.queues import QueueBuilder  # noqa: PLC0415

    draw = random.Random(1)

    def answers() -> list:
        return [draw.random() < 0.7, draw.randint(1, 5), f"See order {draw.getrandbits(40)}."]

    builder = QueueBuilder(installation.project_id, traces=max(sizes.values()))
    for queue_id, size in sizes.items():
        builder.finish(queue_id, size, answers)


def measure(installation: Installation, queue_id: str, name: str, layout: str) -> tuple:
    """Items, seconds, and the megabytes of the file and of this process at its peak."""
    use_database_of(installation)
    from django_scopes import scopes_disabled  # noqa: PLC0415

    from accounts.tenancy import tenant_scope  # noqa: PLC0415
    from annotation.models import Queue  # noqa: PLC0415
    from exports.files.formats import Export, Order  # noqa: PLC0415

    with scopes_disabled():
        queue = Queue.objects.get(id=queue_id)
    with tenant_scope(queue.organization_id), TemporaryFile(dir=installation.folder) as file:
        started, counts = time.perf_counter(), {}
        order = Order(format=name, layout=layout, verdicts=True)
        export = Export(queue.owner.memberships.get(), queue, order)
        file.writelines(export.chunks(lambda done: counts.update(done=done)))
        seconds, size = time.perf_counter() - started, file.tell()
    unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
    return counts["done"], seconds, size / 10**6, peak / 10**6


def through_a_worker(api: httpx.Client, queue_id: str) -> tuple[int, float]:
    started = time.perf_counter()
    job = api.post(f"/queues/{queue_id}/exports", json={"format": "jsonl"}).json()
    while job["state"] in ("waiting", "running"):
        time.sleep(0.25)
        job = api.get(f"/exports/{job['id']}").json()
    with api.stream("GET", f"/exports/{job['id']}/file") as response:
        count = sum(chunk.count(b"\n") for chunk in response.raise_for_status().iter_bytes())
    return count, time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--items", type=int, default=100_000)
    size = parser.parse_args().items
    with running_installation() as place, ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        api = place.client("/api/v1", place.api_token)
        sizes = {}
        for count in (size // 5, size):
            body = {"name": f"{count} items", "labels": LABELS, "reviewers_per_item": 2}
            created = api.post(f"/projects/{place.project_id}/queues", json=body)
            sizes[created.raise_for_status().json()["id"]] = count
        pool.submit(fill, place, sizes).result()
        small, large = sizes

        print(f"{size:,} items; the targets are {TARGET_SECONDS} s and {TARGET_MEGABYTES} MB")
        missed = False
        for case in CASES:
            *_, small_peak = pool.submit(measure, place, small, *case).result()
            count, seconds, written, peak = pool.submit(measure, place, large, *case).result()
            print(
                f"{' '.join(case):18} {seconds:5.1f} s, a file of {written:5.1f} MB, "
                f"peak {peak:3.0f} MB ({small_peak:3.0f} MB for a fifth)",
                flush=True,
            )
            missed |= count != size or seconds > TARGET_SECONDS or peak > TARGET_MEGABYTES
        count, seconds = through_a_worker(api, large)
        print(f"jsonl by a worker  {seconds:5.1f} s, with its download")
    if missed or count != size or seconds > TARGET_SECONDS:
        sys.exit("A file missed a target, or lacks items.")


if __name__ == "__main__":
    main()
