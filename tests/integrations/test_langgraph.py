import asyncio
import runpy
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule
from langgraph.store.base import GetOp, PutOp
from langgraph.store.memory import InMemoryStore

from topophase import Memory
from topophase.integrations.langgraph import TopoPhaseStore
from topophase.memory.memory import engine_of

LABELS = st.sampled_from(["a", "ab", 'a"/"b', "é "])
NAMESPACES = st.lists(LABELS, min_size=1, max_size=3).map(tuple)
PREFIXES = st.lists(LABELS, max_size=2).map(tuple)
PATTERNS = st.lists(LABELS | st.just("*"), max_size=2).map(tuple)
KEYS = st.sampled_from(["k", "kk", "", "k@1#text", "x" * 300])
PARTS = st.sampled_from(
    [None, True, 1, "1", "text", [], [1, "a"], {"mood": 1}, {"mood": 1, "b": 2}]
)
VALUES = st.fixed_dictionaries({"n": st.integers(0, 3)}, optional={"mood": PARTS})
COMPARISONS = st.dictionaries(
    st.sampled_from("$eq $ne $gt $gte $lt $lte".split()), st.integers(0, 3), min_size=1, max_size=2
)
FILTERS = st.fixed_dictionaries({}, optional={"n": COMPARISONS, "mood": PARTS})


def plain(item):
    return item and (item.namespace, item.key, item.value)


class BothStores(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.ours, self.theirs = TopoPhaseStore(Memory()), InMemoryStore()

    @rule(
        ops=st.lists(
            st.tuples(NAMESPACES, KEYS, VALUES).map(lambda put: PutOp(*put))
            | st.builds(GetOp, NAMESPACES, KEYS)
        )
    )
    def batch(self, ops):
        assert [*map(plain, self.ours.batch(ops))] == [*map(plain, self.theirs.batch(ops))]

    @rule(data=st.data(), value=st.none() | VALUES)
    def change(self, data, value):
        if items := self.theirs.search((), limit=999):
            item = data.draw(st.sampled_from(items))
            get = GetOp(item.namespace, item.key)
            self.batch([get, PutOp(item.namespace, item.key, value), get])
            self.batch([get])

    @rule(prefix=PREFIXES, filter=FILTERS, size=st.integers(1, 4))
    def search(self, prefix, filter, size):
        expected = self.theirs.search(prefix, filter=filter, limit=999)
        starts = range(0, len(expected) + 1, size)
        pages = [self.ours.search(prefix, filter=filter, limit=size, offset=n) for n in starts]
        found = [plain(item) for page in pages for item in page]
        assert sorted(found, key=repr) == sorted(map(plain, expected), key=repr)
        if len({item.namespace for item in expected}) == 1:
            assert found == [*map(plain, expected)]

    @rule(
        prefix=PATTERNS,
        suffix=PATTERNS,
        max_depth=st.none() | st.integers(1, 2),
        offset=st.integers(0, 2),
    )
    def list_namespaces(self, **asked):
        # InMemoryStore goes on listing a namespace that is empty, or that was only read.
        filled = InMemoryStore()
        filled.batch([PutOp(*plain(item)) for item in self.theirs.search((), limit=999)])
        assert self.ours.list_namespaces(**asked, limit=3) == filled.list_namespaces(
            **asked, limit=3
        )

    def teardown(self):
        self.ours.memory.close()


TestBothStores = BothStores.TestCase
TestBothStores.settings = settings(max_examples=40, stateful_step_count=25)


@pytest.fixture
def store(memory):
    return TopoPhaseStore(memory)


def test_a_put_corrects_a_delete_forgets_and_the_key_is_free_again(memory, store, clock):
    store.put(("zebediah",), "telltale", {"text": "wombat"})
    view = memory.derive(
        "summary", "wombat", sources=[store.record(("zebediah",), "telltale")], loss="x"
    )
    clock.advance(hours=1)
    memory.rebalance(cold_after=0)
    store.put(("zebediah",), "telltale", {"text": "quokka"})
    item = store.get(("zebediah",), "telltale")
    assert (item.created_at.hour, item.updated_at.hour, memory.get(view).status) == (0, 1, "stale")
    memory.move(store.record(("zebediah",), "telltale"), "cold")
    store.delete(("zebediah",), "telltale")
    image = engine_of(memory).store.image()
    assert not any(word in image for word in (b"wombat", b"quokka", b"zebediah", b"telltale"))
    store.put(("zebediah",), "telltale", {"text": "new"})
    assert store.get(("zebediah",), "telltale").value == {"text": "new"}


def test_a_query_reads_the_indexed_fields_and_filters_before_the_limit(memory):
    store = TopoPhaseStore(memory, index={"fields": ["title"]})
    store.put(("a",), "usual", {"title": "pizza", "body": "sushi"})
    store.put(("a",), "own", {"title": "tacos", "parts": [{"x": "sushi"}]}, index=["parts[*].x"])
    store.put(("a",), "none", {"title": "pizza"}, index=False)
    store.put(("b",), "elsewhere", {"title": "sushi"})
    for query, keys in {"pizza": ["usual"], "sushi": ["own"], "tacos": []}.items():
        assert [item.key for item in store.search(("a",), query=query)] == keys
    for n in range(50):
        store.put(("c",), str(n), {"title": "pizza", "n": n})
    found = store.search(("c",), query="pizza", filter={"n": {"$gt": 46}}, offset=1, limit=1)
    assert [(item.key, item.score > 0) for item in found] == [("48", True)]


def test_a_read_refreshes_a_ttl_without_a_version(memory, clock):
    store = TopoPhaseStore(memory, ttl={"default_ttl": 10})
    for key in ("read", "searched", "idle"):
        store.put((key,), key, {"text": key})
    store.put(("lasting",), "lasting", {}, ttl=None)
    clock.advance(minutes=9)
    assert store.get(("read",), "read")
    assert store.search(("searched",))
    assert store.get(("idle",), "idle", refresh_ttl=False)
    clock.advance(minutes=9)
    assert store.list_namespaces() == [("lasting",), ("read",), ("searched",)]
    assert {record.version for record in memory.records()} == {1}
    assert (store.sweep_ttl(), store.sweep_ttl()) == (1, 0)
    assert b"idle" not in engine_of(memory).store.image()
    clock.advance(minutes=9)
    store.put(("read",), "read", {"text": "anew"})
    assert store.get(("read",), "read").created_at == clock()


def test_a_delete_erases_even_if_the_same_batch_puts_again(memory, store):
    store.put(("a",), "k", {"text": "wombat"})
    store.batch([PutOp(("a",), "k", None), PutOp(("a",), "k", {"text": "old"})])
    assert b"wombat" not in engine_of(memory).store.image()
    memory.correct(store.record(("a",), "k"), {"text": "new"})
    assert store.get(("a",), "k").value == {"text": "new"}


def test_racing_puts_leave_one_item(store):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: store.put(("a",), "k", {"n": n}), range(40)))
    assert (len(store.search(("a",))), store.record(("a",), "k").version) == (1, 40)


def test_it_works_in_a_compiled_graph_under_asyncio(memory):
    agent = runpy.run_path(Path(__file__).parents[2] / "examples" / "langgraph_agent.py")["build"](
        memory
    )

    async def talk():
        await agent.ainvoke({"user": "ann", "said": "I live in Oslo"})
        await agent.store.aput(("memories", "bob"), "home", {"text": "I live in Rome"})
        turns = [
            agent.ainvoke({"user": user, "said": "Where do I live?"}) for user in ("ann", "bob")
        ]
        return [turn["reply"][-4:] for turn in await asyncio.gather(*turns)]

    assert asyncio.run(talk()) == ["Oslo", "Rome"]
