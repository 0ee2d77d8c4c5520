"""The same store on whole tables and on tables partitioned by scope, taking turns on one server.

.ci/postgres python benchmarks/partitions.py [SCOPES]      # each scope has 500 records
"""

import os
import random
import sys
from contextlib import ExitStack

import psycopg
from suite.timing import in_turns, question, rate, say, seconds, sentence

from topophase import Memory
from topophase.verify.core.fuzzing.backends import scratch

SCOPE, PARTITIONS = 500, 16


def scoped(memory, number):
    return memory.scope(f"user {number // SCOPE}")


def load(memory, first):
    numbers = range(first, first + SCOPE)
    rows = [{"id": str(n), "content": sentence(n), "speaker": "ann"} for n in numbers]
    scoped(memory, first).observe_all(rows)


WORKS = {
    "`get`": lambda memory, n: scoped(memory, n).get(str(n)),
    "Search": lambda memory, n: scoped(memory, n).search(question(n)),
    "`observe`": lambda memory, n: scoped(memory, n).observe(sentence(-n), speaker="ann"),
    "`correct`": lambda memory, n: scoped(memory, n).correct(str(n), sentence(-n)),
    "`forget`": lambda memory, n: scoped(memory, n).forget(str(n)),
}


def compare(work, stores, call, inputs):
    calls = {name: lambda n, m=memory: call(m, n) for name, memory in stores.items()}
    times = in_turns(calls, inputs)
    rate(f"{work}, on {PARTITIONS} partitions", "Whole", times["partitioned"], times["whole"])


def vacuum(server, url, suffix):
    """The seconds to rewrite the tables that have one scope's text, and their size afterwards."""
    schema = url.rsplit("schema=", 1)[1]
    tables = [f"{schema}.{name}{suffix}" for name in ("records", "documents", "postings")]
    with psycopg.connect(server, autocommit=True) as connection:
        took = seconds(connection.execute, f"VACUUM FULL {', '.join(tables)}")
        sizes = "SELECT sum(pg_total_relation_size(name::regclass)) FROM unnest(%s::text[]) AS name"
        return took, int(connection.execute(sizes, [tables]).fetchone()[0])


def main(scopes=200):
    server, records = os.environ["TOPOPHASE_TEST_POSTGRES"], int(scopes) * SCOPE
    with ExitStack() as stack:
        urls = {
            "whole": stack.enter_context(scratch(server)),
            "partitioned": stack.enter_context(scratch(f"{server}?partitions={PARTITIONS}")),
        }
        stores = {name: stack.enter_context(Memory(url)) for name, url in urls.items()}
        compare(f"`observe_all` of {SCOPE}", stores, load, range(0, records, SCOPE))
        numbers = random.Random(0).sample(range(records), 500)
        for work, call in WORKS.items():
            compare(work, stores, call, numbers)
        firsts = range(0, records // 10, SCOPE)
        compare("`forget_scope`", stores, lambda m, n: scoped(m, n).forget_scope(), firsts)
        for name, suffix in {"whole": "", "partitioned": "_0"}.items():
            took, size = vacuum(server, urls[name], suffix)
            say(f"VACUUM FULL for one scope, {name}", f"{took:.2f} s", f"{size >> 20} MB")


if __name__ == "__main__":
    main(*sys.argv[1:])
