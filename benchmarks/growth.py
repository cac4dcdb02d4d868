"""Page times and the server's memory, before and after the data grows tenfold.

Every trace is in a queue that is nine tenths reviewed. Exits with 1 if a page takes over twice as
long, or a process needs over a quarter more memory.
"""

import argparse

import httpx
import psutil

from benchmarks.installation import Installation, running_installation, use_database_of
from benchmarks.otlp_load import TraceMaker
from benchmarks.search import timed

GROWTH = 10
MOST_TIME, MOST_MEMORY = 2, 1.25
ROUNDS = 15

PAGES = {
    "My work": "/",
    "Project overview": "/projects/{project}",
    "Explorer": "/projects/{project}/traces",
    "Explorer, filtered": "/projects/{project}/traces?q=@status:error",
    "Explorer's facets": "/projects/{project}/search/summary",
    "A trace": "/projects/{project}/traces/{trace}",
    "Sessions": "/projects/{project}/sessions",
    "Feedback dashboard": "/projects/{project}/dashboard",
    "A dashboard report": "/projects/{project}/dashboard/report?kind=evaluation&label=accuracy",
    "Queues": "/queues",
    "A queue and its items": "/queues/{queue}",
    "Review screen": "/items/{item}",
    "API: project": "/api/v1/projects/{project}",
    "API: traces": "/api/v1/projects/{project}/traces",
    "API: items": "/api/v1/queues/{queue}/items",
}


def measure(installation: Installation, client: httpx.Client, **ids: object) -> dict[str, float]:
    ids |= {"project": installation.project_id, "trace": TraceMaker(0, seed=1).trace_id}
    return {name: timed(client, path.format(**ids), ROUNDS)[0] for name, path in PAGES.items()}


def largest_process_mebibytes(installation: Installation) -> float:
    processes = psutil.Process(installation.pid).children(recursive=True)
    return max(process.memory_info().rss for process in processes) / 2**20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--spans", type=int, default=20_000, help="before growing")
    sizes = [(spans := parser.parse_args().spans), spans * GROWTH]

    times, memory = [], []
    with running_installation() as installation:
        use_database_of(installation)
        from benchmarks import queues, searchable  # noqa: PLC0415 - need the database

        builder = queues.QueueBuilder(installation.project_id, traces=0)
        client = installation.client("", installation.api_token)
        for size in sizes:
            client.cookies.update(searchable.prepare(installation.project_id, size))
            builder.trace_ids = list(builder.project.traces.values_list("trace_id", flat=True))
            queue = builder.mostly_done(len(builder.trace_ids))
            queues.update_statistics()
            item = queue.items.latest("id")
            times.append(measure(installation, client, queue=queue.id, item=item.id))
            memory.append(largest_process_mebibytes(installation))

    print(f"{'Spans':<26}{sizes[0]:>12,}{sizes[1]:>12,}")
    rows = [(name, times[0][name], times[1][name], "ms", MOST_TIME) for name in PAGES]
    rows.append(("Largest process", *memory, "MB", MOST_MEMORY))
    for name, before, after, unit, most in rows:
        mark = "!" if after > most * before else ""
        print(f"{name:<26}{before:>9.0f} {unit}{after:>9.0f} {unit}{after / before:>6.1f}x{mark}")
    raise SystemExit(any(after > most * before for _, before, after, _, most in rows))


if __name__ == "__main__":
    main()
