"""Finding all that is stored about a subject, erasing it, and saying what is left."""

import pytest

from topophase import InvalidInput, Ledger, Memory, NotFound
from topophase.memory.memory import engine_of
from topophase.memory.reading import remaining

GUESS = {"kind": "system_inference", "observer": "model", "confidence": 0.9}


def scatter(memory):
    """The word "warfarin" in the main text of one record that search finds, and of many others."""
    plain = memory.observe("Something else", id="plain", source="x")
    ways = {
        "found": {},
        "cold": {"tier": "cold"},
        "expired": {"valid_to": "2020-01-01T00:00:00Z"},
        "private": {"consent": ["present", "derive"]},
        "unindexed": {"consent": ["present", "retrieve"]},
        "unsearchable": {"searchable": []},
        "corrected": {},
    }
    for id, fields in ways.items():
        memory.observe("Some WARFARIN", id=id, source="x", **fields)
    memory.correct("corrected", "Some aspirin")
    basis = memory.observe("A basis", id="basis", source="x")
    memory.observe("On warfarin", id="invalid", derived_from=[basis], **GUESS)
    memory.correct(basis, "Another")
    memory.derive("summary", "Warfarin", id="old", sources=[plain], loss="all")
    memory.derive("summary", "Newer", sources=[plain], loss="all", replaces="old")
    memory.assemble([plain], id="idea", cue="warfarin")
    memory.relate("cue", plain, "basis", id="tie", note="Both on warfarin")
    update = Ledger(memory, "meds").set("morning", {"drug": "warfarin"})
    return {*ways, "invalid", "old", "idea", "tie", update.id}


def test_mentions_finds_all_stored_text_and_forget_all_erases_it(memory, erased):
    wanted = scatter(memory) | {"meta", "key", "joined"}
    memory.observe("A note", id="meta", source="x", metadata={"on": ["warfarin"]})
    memory.observe({"warfarin": True}, id="key", source="x")
    memory.observe("warfarin5mg", id="joined", source="x")
    memory.scope("bob").observe("aspirin", source="x")
    found = memory.mentions("Warfarin")
    assert {each.id for each in found} == wanted
    assert [each.version for each in found if each.id == "corrected"] == [1]
    assert memory.forget_all(found).erasure == erased
    assert [entry.op for entry in memory.audit()][-2:] == ["mentions", "forget_all"]
    assert b"warfarin" not in engine_of(memory).store.image().lower()
    assert memory.get("plain").text == "Something else"
    assert memory.mentions("aspirin") == []


def test_mentions_needs_every_word_and_at_least_one():
    memory = Memory()
    memory.observe("12 Old Street", id="home", source="x")
    memory.observe("My old bike", source="x")
    assert [each.id for each in memory.mentions("the streets, old")] == ["home"]
    with pytest.raises(InvalidInput, match="must have a word"):
        memory.mentions(" ?! ")


def test_remaining_has_what_search_cannot_find(memory):
    wanted = scatter(memory)
    target = memory.observe("Takes warfarin", speaker="ann")
    assert set(memory.forget(target, dry_run=True).remaining) == wanted
    receipt = memory.forget(target)
    assert (set(receipt.remaining), receipt.unsearched) == (wanted, 0)


def test_remaining_sees_what_an_open_batch_has_written_and_erased(memory):
    with memory.batch():
        for id in "abc":
            memory.observe("warfarin", id=id, source="x")
        assert [memory.forget(id).remaining for id in "abc"] == [("b", "c"), ("c",), ()]


def test_remaining_follows_sources_and_the_successors_of_what_goes():
    memory = Memory()
    said = memory.observe("alpha", id="said", speaker="ann")
    fact = memory.observe("beta", id="fact", derived_from=[said], **GUESS)
    memory.update(memory.update(fact, "gamma", new_id="next"), "delta", new_id="last")
    assert memory.forget(fact, dry_run=True).remaining == ("last", "next", "said")
    assert memory.forget(said).remaining == memory.forget(said).remaining == ("last", "next")


def test_remaining_leaves_out_common_words_and_names_of_speakers():
    memory = Memory()
    with memory.batch():
        for n in range(100):
            memory.observe(f"Meeting number{n} takes a while", speaker="Ann")
        subject = {memory.observe(f"Warfarin, dose{n}", source="x").id for n in range(20)}
    memory.observe("Unrelated", speaker="Zed")
    target = memory.observe("Meeting Ann and Zed, who takes warfarin", source="x")
    assert set(memory.forget(target).remaining) == subject


def test_a_receipt_counts_what_it_did_not_read(memory, monkeypatch):
    monkeypatch.setattr(remaining, "MOST_READ", 2)
    for id in "abcde":
        memory.observe("warfarin", id=id, source="x", tier="cold")
    receipt = memory.forget(memory.observe("warfarin", source="x"))
    assert (receipt.remaining, receipt.unsearched) == (("a", "b"), 3)


def test_it_also_counts_those_past_the_limit_for_one_word(memory, monkeypatch):
    monkeypatch.setattr(remaining, "MOST_HOLDERS", 2)
    for id in "abcde":
        memory.observe("warfarin", id=id, source="x")
    receipt = memory.forget("e")
    assert (receipt.remaining, receipt.unsearched) == (("a", "b"), 3)


def test_forget_all_is_all_or_nothing():
    memory = Memory()
    one = memory.observe("alpha", id="one", source="x")
    memory.derive("summary", "beta", id="view", sources=[one], loss="all")
    memory.observe("gamma", id="reply", source="x", quotes=[one])
    before = memory.snapshot()
    with pytest.raises(NotFound, match="nobody"):
        memory.forget_all([one, "nobody"])
    for wrong in ("one", None, one, [f"{one.id}@1#text"], [3]):
        with pytest.raises(InvalidInput):
            memory.forget_all(wrong)
    assert memory.forget_all([one, ("view", 1)], dry_run=True).changed == ("reply",)
    assert memory.forget_all([]).erasure == "complete"
    assert memory.snapshot() == before
