"""Spans a second, from the first request until the API counts them all, beside a bare loop.

Runs on SQLite, or on the PostgreSQL server of DATABASE_URL, in a database that it makes and drops.
Exits with 1 if the median of the rounds is under --at-least of the loop's rate.
"""

import argparse
from collections.abc import Sequence
from statistics import median

from benchmarks import bare_loop
from benchmarks.installation import Installation, running_installation, use_database_of
from benchmarks.otlp_load import SPANS_PER_TRACE, build_bodies
from benchmarks.product import Product
from benchmarks.waiting import wait_until_indexed


def _bare_seconds(installation: Installation, bodies: Sequence[bytes], round_: int) -> float:
    if installation.database_url:
        return bare_loop.seconds_on_postgresql(bodies, installation.database_url)
    return bare_loop.seconds_on_sqlite(bodies, installation.folder / f"bare-{round_}.sqlite3")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--spans", type=int, default=20_000, help="in each round")
    parser.add_argument("--batch", type=int, default=512, help="spans in each request")
    parser.add_argument("--connections", type=int, default=4)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--at-least", type=float, default=0.75)
    options = parser.parse_args()
    spans = options.spans // SPANS_PER_TRACE * SPANS_PER_TRACE

    with running_installation() as installation:
        use_database_of(installation)
        product = Product(installation, options.connections)
        # Untimed, so that no round measures processes that are still starting.
        product.seconds_until_queryable(build_bodies(512, batch=32, seed=0), 512)
        engine = "PostgreSQL" if installation.database_url else "SQLite"
        print(f"{spans:,} spans a round on {engine}, {options.batch} a request; spans a second:")
        print(f"{'Round':<8}{'TraceJury':>12}{'Bare loop':>12}{'Share':>8}")
        rounds = []
        for round_ in range(1, options.rounds + 1):
            bodies = build_bodies(spans, batch=options.batch, seed=round_)
            wait_until_indexed()
            bare = spans / _bare_seconds(installation, bodies, round_)
            ours = spans / product.seconds_until_queryable(bodies, spans)
            rounds.append((ours, bare, ours / bare))
            print(_line(str(round_), *rounds[-1]), flush=True)

    ours, bare, share = map(median, zip(*rounds, strict=True))
    print(_line("Median", ours, bare, share))
    raise SystemExit(0 if share >= options.at_least else 1)


def _line(label: str, ours: float, bare: float, share: float) -> str:
    return f"{label:<8}{ours:>12,.0f}{bare:>12,.0f}{share:>8.0%}"


if __name__ == "__main__":
    main()
