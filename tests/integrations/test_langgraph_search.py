"""Scores, filters, and each form of `index["embed"]`."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from langchain_core.embeddings import Embeddings
from langgraph.store.base import embed as langgraph_embed
from langgraph.store.memory import InMemoryStore

from topophase import InvalidInput, Memory
from topophase.integrations.langgraph import TopoPhaseStore

U = ("u",)
VECTORS = {"cat": [2, 0, 0], "kitten": [4, 3, 0], "taxes": [0, 5, 0], "dog": [-3, 0, 4]}


def embed(texts):
    return [VECTORS.get(text, [1, 1, 1]) for text in texts]


async def aembed(texts):
    return await asyncio.to_thread(embed, texts)


class Client:
    async def __call__(self, texts):
        return embed(texts)


class Model(Embeddings):
    """Its async methods are LangChain's own, which take a thread of the loop's default pool."""

    def __init__(self):
        self.calls = []

    def embed_documents(self, texts):
        self.calls += [("document", text) for text in texts if text in VECTORS]
        return embed(texts)

    def embed_query(self, text):
        self.calls.append(("query", text))
        return embed([text])[0]


class AsyncModel(Model):
    async def aembed_documents(self, texts):
        self.calls += [("async document", text) for text in texts if text in VECTORS]
        return embed(texts)

    async def aembed_query(self, text):
        self.calls.append(("async query", text))
        return embed([text])[0]


def filled(store, texts=("taxes", "dog", "kitten")):
    for text in texts:
        store.put(U, text, {"text": text})
    return store


def scores(items):
    return [(item.key, round(item.score, 4)) for item in items]


NEAR_CAT = [("kitten", 0.8), ("taxes", 0), ("dog", -0.6)]


def test_scores_are_the_cosines_that_langgraph_gives(target):
    index = {"embed": embed, "dims": 3, "fields": ["text"]}
    with Memory(target, embedder=embed) as memory:
        filled(TopoPhaseStore(memory)).put(("other",), "cat", {"text": "cat"})
        for store in (TopoPhaseStore(memory), filled(InMemoryStore(index=index))):
            assert scores(store.search(U, query="cat")) == NEAR_CAT
            assert scores(store.search(U, query="cat", offset=1, limit=1)) == NEAR_CAT[1:2]
            assert scores(store.search(U, query="cat", filter={"text": "dog"})) == NEAR_CAT[2:]


def test_by_words_a_score_is_the_share_of_the_query_whatever_else_is_stored(memory):
    store = filled(TopoPhaseStore(memory), ["green tea", "black tea"])
    query = "the green Japanese teas of Kyoto"
    assert scores(store.search(U, query=query)) == [("green tea", 0.5), ("black tea", 0.25)]
    filled(store, ["Kyoto", "Japanese green tea from Kyoto", "coffee"])
    assert scores(store.search(U, query=query)) == [
        ("Japanese green tea from Kyoto", 1),
        ("green tea", 0.5),
        ("Kyoto", 0.25),
        ("black tea", 0.25),
    ]


@pytest.mark.parametrize("use", ["retrieve", "present"])
def test_a_query_leaves_out_what_the_read_policy_hides(memory, clock, use):
    store = filled(TopoPhaseStore(memory, index={"embed": embed}))
    store.put(U, "brief", {"text": "cat"}, ttl=1)
    store.put(U, "unindexed", {"text": "cat"}, index=False)
    memory.withdraw(store.record(U, "kitten"), [use])
    memory.move(store.record(U, "dog"), "cold")
    clock.advance(minutes=2)
    assert scores(store.search(U, query="cat")) == [("taxes", 0)]


def test_an_item_that_may_have_no_vector_is_scored_by_its_words(memory):
    store = filled(TopoPhaseStore(memory, index={"embed": embed}), ["kitten", "my cat"])
    memory.withdraw(store.record(U, "my cat"), ["derive"])
    assert scores(store.search(U, query="cat")) == [("my cat", 1), ("kitten", 0.8)]


def test_a_query_embeds_the_items_of_its_namespace_that_lack_a_vector(memory):
    filled(TopoPhaseStore(memory)).put(("other",), "cat", {"text": "cat"})
    model = Model()
    store = TopoPhaseStore(memory, index={"embed": model})
    for _ in range(2):
        assert scores(store.search(U, query="cat")) == NEAR_CAT
    documents = [text for kind, text in model.calls if kind == "document"]
    assert sorted(documents) == ["dog", "kitten", "taxes"]


def test_queries_and_documents_go_to_their_own_methods(memory):
    model = AsyncModel()
    store = filled(TopoPhaseStore(memory, index={"embed": model, "dims": 3}), ["kitten"])
    store.search(U, query="cat")
    asyncio.run(store.aput(U, "dog", {"text": "dog"}))
    asyncio.run(store.asearch(U, query="taxes"))
    assert model.calls == [
        ("document", "kitten"),
        ("query", "cat"),
        ("async document", "dog"),
        ("async query", "taxes"),
    ]
    assert (store.memory, store.embeddings) == (memory, model)


@pytest.mark.parametrize("given", [embed, aembed, Client(), partial(Client()), Model(), "a:model"])
def test_each_form_of_embed_works_in_many_tasks_at_once(memory, given, monkeypatch):
    monkeypatch.setattr(langgraph_embed, "_get_init_embeddings", lambda: lambda name: Model())
    store = TopoPhaseStore(memory, index={"embed": given, "dims": 3, "text_fields": "text"})

    async def main():
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(1))
        async with asyncio.timeout(60):
            puts = [store.aput(U, text, {"text": text, "n": 1}) for text, _ in NEAR_CAT * 4]
            await asyncio.gather(*puts)
            return await store.asearch(U, query="cat")

    assert scores(asyncio.run(main())) == NEAR_CAT


def test_an_embed_that_cannot_be_used_is_refused(memory):
    with pytest.raises(InvalidInput, match="the index's embed must be a LangChain Embeddings"):
        TopoPhaseStore(memory, index={"embed": 384})


def test_an_async_embed_also_serves_the_calls_that_are_not_async(memory):
    store = TopoPhaseStore(memory, index={"embed": aembed, "fields": ["text"]})
    for text, _ in NEAR_CAT:
        store.put(U, text, {"text": text})
    assert scores(store.search(U, query="cat")) == NEAR_CAT


@pytest.mark.parametrize(
    ("filter", "keys"),
    [
        ({"a.b.n": 1}, "one"),
        ({"a.b.n": {"$eq": 2}}, "two"),
        ({"a.b.n": {"$ne": 2}}, "one flat dotted"),
        ({"a.b.n": {"$gt": 1}}, "two dotted"),
        ({"a.b.n": {"$gte": 1, "$lt": 2}}, "one"),
        ({"a.b.n": {"$lte": 2}}, "one two"),
        ({"a.b": {"n": 2}}, "two"),
        ({"a": {"b.n": 2}}, "two"),
        ({"a.b.n": 3}, "dotted"),
        ({"a.b.n": None}, "flat"),
    ],
)
def test_a_dotted_filter_key_is_a_path_unless_a_field_has_that_name(filter, keys):
    values = {
        "one": {"a": {"b": {"n": 1}}},
        "two": {"a": {"b": {"n": 2}}},
        "flat": {"a": "b"},
        "dotted": {"a.b.n": 3},
    }
    with Memory() as memory:
        store = TopoPhaseStore(memory)
        for key, value in values.items():
            store.put(U, key, value | {"text": "word"})
        for query in (None, "word"):
            assert {item.key for item in store.search(U, query=query, filter=filter)} == {
                *keys.split()
            }
