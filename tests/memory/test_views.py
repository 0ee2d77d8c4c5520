import pytest

from topophase import InvalidInput, NotFound


def test_the_five_built_in_views(memory):
    memory.observe("Kestrels nest, " + "and so on " * 20, id="a", source="x")
    memory.observe("other", id="b", source="x")
    memory.relate("cue", "b", "a")
    bodies = {view.kind: view.body for view in memory.views("a")}
    assert list(bodies) == ["text", "summary", "tokens", "search_index", "graph"]
    assert len(bodies["summary"]) == 120
    assert bodies["tokens"][:2] == ["kestrels", "nest"]
    assert bodies["search_index"]["kestrel"] == 1
    assert bodies["graph"] == {"node": "a", "edges": [{"type": "cue", "to": "b"}]}
    assert all(view.loss for view in memory.views("a"))


def test_a_built_in_view_stands_for_its_observation(memory):
    memory.observe("text", id="a", source="x")
    (view,) = memory.views("a", "summary")
    assert memory.history(view) == [memory.get(view.id)] == [view]
    assert memory.derive("note", "more", sources=[view], loss="all").sources == (("a", 1),)
    assert [each.id for each in memory.trace(view).evidence] == ["a"]
    with pytest.raises(InvalidInput, match="follows 'a'"):
        memory.forget(view)
    with pytest.raises(NotFound):
        memory.get("a@1#hologram")
    memory.correct("a", "new")
    assert memory.trace(view).reasons == ("a@1#summary: stale",)


def test_a_long_chain_goes_stale_without_recursion(memory):
    with memory.batch():
        first = last = memory.observe("text", source="x")
        for _ in range(1500):
            last = memory.derive("summary", "text", sources=[last], loss="some")
    assert memory.trace(last).evidence == (first,)
    assert len(memory.correct(first, "new").changed) == 1500


def test_a_cycle_of_replacements_does_not_upset_the_order_of_the_rest(memory):
    guess = {"kind": "system_inference", "source": "rule", "confidence": 0.5}
    for id in ("old", "other", "turn"):
        memory.observe(id, id=id, source="form")
    memory.derive("summary", "of old", id="loop", sources=["old", "other"], loss="all")
    memory.observe("new", id="new", derived_from=["loop"], replaces="old", **guess)
    # `late` is to be made from `fact`, which is written after it.
    memory.derive("summary", "of turn", id="late", sources=["turn"], loss="all")
    memory.observe("fact", id="fact", derived_from=["other"], replaces="turn", **guess)
    memory.correct("other", "changed")
    memory.correct("turn", "changed")
    waiting = {each.record.id: each.waiting for each in memory.outdated()}
    assert waiting["late"] == ("fact",)
