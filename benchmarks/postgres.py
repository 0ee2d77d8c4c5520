"""Durable writes a second from 1, 2 and 4 client processes, beside bare inserts on one server.

.ci/postgres python benchmarks/postgres.py      # or give a URL, which may have ?partitions=16
"""

import multiprocessing
import os
import re
import sys
import time
from functools import partial

import psycopg

from topophase import Memory
from topophase.verify.core.fuzzing.backends import scratch

SECONDS = 3
TEXT = "I went to the support group yesterday, and met someone from my old street, number {}"


def rate(write):
    write(0)
    done, end = 0, time.perf_counter() + SECONDS
    while time.perf_counter() < end:
        write(done := done + 1)
    return done / SECONDS


def libpq(url):
    """Without our own parameters."""
    return re.sub(r"(schema|partitions)=\w*&?", "", url).rstrip("?&")


def bare(url, client):
    schema = url.rsplit("schema=", 1)[1]
    with psycopg.connect(libpq(url), autocommit=True) as connection:
        insert = f"INSERT INTO {schema}.bare (scope, text) VALUES (%s, %s)"
        return rate(lambda n: connection.execute(insert, [str(client), TEXT.format(n)]))


def ours(url, client, apart):
    with Memory(url, scope=str(client) if apart else "shared") as memory:
        return rate(lambda n: memory.observe(TEXT.format(n), speaker="ann"))


def main(server=None):
    server = server or os.environ["TOPOPHASE_TEST_POSTGRES"]
    with scratch(server) as url:
        with psycopg.connect(libpq(server)) as connection:
            table = f"{url.rsplit('schema=', 1)[1]}.bare"
            connection.execute(
                f"CREATE TABLE {table} (id serial PRIMARY KEY, scope text, text text)"
            )
        print("clients  bare inserts    a scope each       one scope")
        for clients in (1, 2, 4):
            with multiprocessing.get_context("spawn").Pool(clients) as pool:
                kinds = [
                    partial(bare, url),
                    *(partial(ours, url, apart=each) for each in (True, False)),
                ]
                base, *rates = (sum(pool.map(kind, range(clients), chunksize=1)) for kind in kinds)
            print(
                f"{clients:7} {base:13,.0f}",
                *(f"{each:8,.0f} ({each / base:.2f})" for each in rates),
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
