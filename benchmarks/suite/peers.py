"""Against bare SQLite and three other stores, each on files, with its own default durability.

TopoPhase and the bare insert sync at every commit. Where there are vectors, all use one embedder.
"""

import io
import json
import sqlite3
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

import apsw
from langgraph.store.base import PutOp
from langgraph.store.sqlite import SqliteStore
from timing import in_turns, question, rate, seconds, sentence

from topophase import Memory, import_file
from topophase.integrations.peers.chroma import ChromaAdapter
from topophase.integrations.peers.langgraph import DurableBaseStoreAdapter, on_sqlite
from topophase.integrations.peers.mem0 import Mem0Adapter
from topophase.integrations.peers.own import TopoPhaseAdapter
from topophase.verify.stores.adapter import hashed_words

OURS, PLAIN = "ours", "ours, no vectors"
LANGGRAPH, LANGGRAPH_PLAIN = "LangGraph, with vectors", "LangGraph, neither with vectors"


class Plain(TopoPhaseAdapter):
    embedder = None


def plain_langgraph(folder):
    return DurableBaseStoreAdapter(
        lambda at: SqliteStore.from_conn_string(str(at / "s.db")), folder
    )


STORES = {
    OURS: TopoPhaseAdapter,
    PLAIN: Plain,
    LANGGRAPH: on_sqlite,
    LANGGRAPH_PLAIN: plain_langgraph,
    "mem0": Mem0Adapter,
    "Chroma": ChromaAdapter,
}
TARGETS = {LANGGRAPH_PLAIN: 1.5, LANGGRAPH: 1.5, "mem0": 5, "Chroma": 15}


def folder(stack):
    return Path(stack.enter_context(tempfile.TemporaryDirectory()))


def opened(stack, names):
    return {name: stack.enter_context(closing(STORES[name](folder(stack)))) for name in names}


def against_bare(stack):
    bare = stack.enter_context(closing(apsw.Connection(str(folder(stack) / "bare.db"))))
    bare.execute(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
        "CREATE TABLE notes (text); CREATE VIRTUAL TABLE words USING fts5 (text)"
    ).fetchall()
    memory = stack.enter_context(Memory(folder(stack) / "memory.db"))

    def load_bare(texts):
        with bare:
            for text in texts:
                bare.execute(
                    "INSERT INTO notes VALUES (?); INSERT INTO words VALUES (?)", [text] * 2
                )

    def load(texts):
        with memory.batch():
            for text in texts:
                memory.observe(text, speaker="ann")

    singly = {
        "bare": lambda text: load_bare([text]),
        OURS: lambda text: memory.observe(text, speaker="ann"),
    }
    times = in_turns(singly, [*map(sentence, range(3000))])
    rate(
        "One durable `observe`", "A bare insert with its FTS row", times[OURS], times["bare"], 0.55
    )
    texts = [*map(sentence, range(10_000))]
    rows = [{"content": text, "speaker": "ann"} for text in texts]
    lines = "\n".join(map(json.dumps, rows)).encode()
    loads = {
        "bare": lambda _: load_bare(texts),
        "`import_file`": lambda _: import_file(memory, io.BytesIO(lines)),
        "`observe_all`": lambda _: memory.observe_all(rows),
        "`observe` in a batch": lambda _: load(texts),
    }
    times = {name: time / len(texts) for name, time in in_turns(loads, range(5), 5).items()}
    bare_time = times.pop("bare")
    for name, time in times.items():
        target = None if "batch" in name else 0.15
        rate(f"{name}, a record", "The same, batched", time, bare_time, target)


def erasing_many(stack):
    """A hundred at a time, from 1,500 records down to 1,000."""
    stores = opened(stack, [OURS, LANGGRAPH])
    stores["batched"] = stack.enter_context(closing(on_sqlite(folder(stack))))
    texts = [*map(sentence, range(1500))]
    ids = {name: [store.add("ann", text) for text in texts] for name, store in stores.items()}

    def some(name, n):
        return ids[name][100 * n : 100 * n + 100]

    calls = {
        OURS: lambda n: stores[OURS]._memory.scope("ann").forget_all(some(OURS, n)),
        LANGGRAPH: lambda n: [stores[LANGGRAPH].delete("ann", id) for id in some(LANGGRAPH, n)],
        "batched": lambda n: stores["batched"]._store.batch(
            [PutOp(("memories", "ann"), id, None) for id in some("batched", n)]
        ),
    }
    times = in_turns(calls, range(5), 5)
    rate("`forget_all` of 100", "LangGraph's `delete` of each", times[OURS], times[LANGGRAPH], 1)
    rate("`forget_all` of 100", "LangGraph, in one `batch`", times[OURS], times["batched"])


def writes(stack):
    stores, numbers = opened(stack, STORES), range(300)
    ids, texts = {name: {} for name in stores}, [*map(sentence, range(600))]
    works = {
        "write": lambda name, n: ids[name].update({n: stores[name].add("ann", texts[n])}),
        "get": lambda name, n: stores[name].get("ann", ids[name][n]),
        "update": lambda name, n: stores[name].update("ann", ids[name][n], texts[n + 300]),
        "delete": lambda name, n: stores[name].delete("ann", ids[name][n]),
    }
    for work, call in works.items():
        names = [PLAIN, LANGGRAPH_PLAIN] if work == "get" else stores
        calls = {name: lambda n, name=name, call=call: call(name, n) for name in names}
        times = in_turns(calls, [*numbers] * (20 if work == "get" else 1))
        if work == "get":
            rate("`get` of a hot record", "LangGraph", times[PLAIN], times[LANGGRAPH_PLAIN], 1)
            continue
        for peer, target in TARGETS.items():
            ours = times[PLAIN if peer == LANGGRAPH_PLAIN else OURS]
            rate(
                f"One durable {work}", peer, ours, times[peer], None if work == "delete" else target
            )


def fill(name, store, numbers):
    """By each store's quickest way, since only the search is timed."""
    texts = [*map(sentence, numbers)]
    if name == "Chroma":
        for start in range(0, len(texts), 1000):
            part = texts[start : start + 1000]
            ids = [f"filler{n}" for n in numbers[start : start + 1000]]
            store._collection.add(ids, hashed_words(part), [{"user": "ann"}] * len(part), part)
    elif name == "mem0":
        payloads = [{"data": text, "user_id": "ann"} for text in texts]
        store._memory.vector_store.insert(hashed_words(texts), payloads, [*numbers])
    else:
        with store._memory.batch() if name in (OURS, PLAIN) else ExitStack():
            for text in texts:
                store.add("ann", text)


def searches(stack):
    peers = [LANGGRAPH, "mem0", "Chroma"]
    stores, before = opened(stack, [OURS, PLAIN, *peers]), 0
    for size in (200, 10_000):
        for name, store in stores.items():
            seconds(fill, name, store, range(before, size))
        calls = {
            name: lambda text, s=store: s.search("ann", text) for name, store in stores.items()
        }
        assert all(call(question(0)) for call in calls.values())
        times, before = in_turns(calls, [*map(question, range(200 if size == 200 else 40))]), size
        fastest = min(peers, key=times.get)
        for ours, how in {OURS: "words and vectors", PLAIN: "words"}.items():
            rate(
                f"Search of {size:,}, by {how}",
                f"The fastest: {fastest}",
                times[ours],
                times[fastest],
                1,
            )


def main():
    if not hasattr(sqlite3.Connection, "enable_load_extension"):
        raise SystemExit(
            "LangGraph needs a Python that loads SQLite extensions: make bench PYTHON=..."
        )
    for part in (against_bare, writes, erasing_many, searches):
        with ExitStack() as stack:
            part(stack)


if __name__ == "__main__":
    main()
