"""What repeats a record follows it: out of the prompt when it changes, and in its consent."""

from datetime import timedelta

import pytest

from topophase import InvalidInput, Ledger, Memory, Refused
from topophase.storage import transaction

GUESS = {"kind": "system_inference", "observer": "model", "confidence": 0.9}
INSIGHT = {"uncertainty": "some", "falsifiers": ["a denial"]}


def ids(records):
    return [each.id for each in records]


@pytest.fixture
def ram(clock):
    with Memory(clock=clock) as memory:
        yield memory


def chain(memory):
    """A fact, and records that repeat it by each sort of link."""
    memory.observe("Lives at Old Street", id="home", speaker="ann")
    memory.observe("You live at Old Street", id="reply", speaker="agent", quotes=["home"])
    memory.observe("As I said, Old Street", id="echo", speaker="agent", quotes=["reply"])
    memory.derive("summary", "Old Street came up", id="memo", sources=["echo"], loss="all")
    memory.observe("Knows Old Street", id="guess", derived_from=["memo"], **GUESS)
    memory.crystallize(memory.assemble(["guess"], id="idea"), "Likes Old Street", **INSIGHT)
    return ["reply", "echo", "memo", "guess", "idea"]


@pytest.mark.parametrize(
    "change",
    [
        lambda memory: memory.correct("home", "Lives at New Avenue"),
        lambda memory: memory.update("home", "Lives at New Avenue"),
        lambda memory: memory.end("home"),
    ],
)
def test_a_change_overtakes_a_whole_chain(memory, change):
    repeats = chain(memory)
    assert not any(memory.get(id).overtaken for id in repeats)
    change(memory)
    assert all(memory.get(id).overtaken and "Old Street" in memory.get(id).text for id in repeats)
    assert "Old Street" not in memory.context("Old Street, where she lives").text
    assert {"reply", "echo"} <= set(ids(memory.timeline()))
    assert (
        ids(item.record for item in memory.outdated()) == []
    )  # Nothing current to make them from.


def test_a_weak_current_match_outranks_any_number_of_overtaken_ones(ram):
    code = ram.observe("door code 1234", source="desk")
    with ram.batch():
        for _ in range(60):
            ram.observe("door code 1234", speaker="agent", quotes=[code])
    ram.correct(code, "It has been changed, and is written on the back of the door somewhere")
    hits = ram.search("door code 1234", limit=3)
    assert [hit.record.overtaken for hit in hits] == [False, True, True]
    assert hits[0].score > hits[1].score
    assert ram.context("door code 1234").refs == ((code.id, 2),)


def test_a_quote_is_overtaken_when_its_source_expires_unless_that_is_put_off(ram, clock):
    start = clock.now
    trip = ram.observe("In Paris", speaker="ann", valid_to=start + timedelta(days=1))
    tip = ram.observe("Enjoy Paris", speaker="agent", quotes=[trip])
    more = ram.observe("Paris again", speaker="agent", quotes=[tip])
    ram.extend(trip, start + timedelta(days=3))
    clock.advance(days=2)
    assert not ram.get(more).overtaken
    clock.advance(days=1)
    assert ram.get(more).overtaken
    assert not ram.get(more, as_of=start).overtaken


def test_a_cycle_does_not_keep_itself_overtaken(ram, clock):
    trip = ram.observe("In Paris", speaker="ann", valid_to=clock.now + timedelta(days=1))
    idea = ram.assemble([ram.observe("other", source="x")])
    reply = ram.observe("Paris", speaker="agent", quotes=[trip, idea])
    ram.assemble([reply], id=idea)
    ram.extend(trip, None)
    clock.advance(days=2)
    assert not ram.get(reply).overtaken


def test_correcting_a_reply_with_new_quotes_mends_that_version_only(ram):
    chain(ram)
    ram.correct("home", "Lives at New Avenue")
    ram.correct("reply", "You live at New Avenue", quotes=["home"])
    assert [each.overtaken for each in ram.history("reply")] == [True, False]
    assert ram.get("echo").overtaken


def test_a_long_chain_of_quotes_is_overtaken_to_its_end(ram):
    with ram.batch():
        first = last = ram.observe("start", source="x")
        for _ in range(1500):
            last = ram.observe("again", source="x", quotes=[last])
    ram.correct(first, "other")
    assert ram.get(last).overtaken


@pytest.mark.parametrize("use", ["retrieve", "present", "share"])
@pytest.mark.parametrize("is_first", [True, False])
def test_a_lost_use_is_lost_to_all_that_may_repeat_the_text(ram, use, is_first):
    secret = ram.observe("asthma", speaker="ann")
    if is_first:
        ram.withdraw(secret, [use])
    reply = ram.observe("your asthma", speaker="agent", quotes=[secret])
    ram.derive("summary", "about asthma", sources=[reply], loss="all")
    idea = ram.assemble([ram.observe("runs", source="watch")])
    ram.crystallize(idea, "Fit despite asthma", counterevidence=[secret], **INSIGHT)
    assert ram.withdraw(secret, [use]).changed == ()
    served = {
        "retrieve": ram.search("asthma"),
        "present": [each.text for each in ram.records()],
        "share": ram.export(),
    }
    assert "asthma" not in str(served[use])
    assert use in ram.reopen(idea).consent


def test_a_ledger_value_goes_with_the_consent_of_what_it_quotes(ram):
    said, ledger = ram.observe("My PIN is 4821", speaker="ann"), Ledger(ram, "notes")
    ledger.set("pin", 4821, quotes=iter([said]))
    assert ledger.table() == {"pin": 4821}
    ram.withdraw(said, ["present"])
    assert ledger.unknown() == {"pin": "no_consent"}


def test_a_replaced_view_is_gone_for_good_and_overtakes_its_quotes(memory):
    plan = memory.observe("Rome", speaker="ann")
    old = memory.derive("rolling", "The trip is on", sources=[plan], loss="all")
    reply = memory.observe("It is on", speaker="agent", quotes=[old])
    new = memory.derive("rolling", "The trip is off", sources=[old], loss="all", replaces=old)
    assert (ids(memory.search("trip")), new.overtaken) == ([new.id], False)
    assert (memory.get(old).successor, memory.get(reply).overtaken) == (new.id, True)
    memory.forget(new)
    assert memory.search("trip") == []


@pytest.mark.parametrize("is_stated", [False, True])
def test_a_candidate_that_was_remade_cannot_be_quoted_as_it_was(ram, is_stated):
    secret, other = (ram.observe(text, speaker="ann") for text in ("zanzibar", "other"))
    read = ram.assemble([secret], id="c", cue="zanzibar")
    ram.disperse("c")
    now = ram.assemble([other], id="c")
    if is_stated:
        now = ram.crystallize("c", "Something else", **INSIGHT)
    for ref in [read] if is_stated else [read, ("c", 1)]:
        with pytest.raises(Refused, match="quote_is_traceable"):
            ram.observe("zanzibar", speaker="agent", quotes=[ref])
    assert ram.observe("fine", speaker="agent", quotes=[now]).quotes == (("c", 1),)


def test_end_closes_a_fact_and_its_dependents_with_no_successor(ram, clock):
    start, job = clock.now, ram.observe("Works at Acme", speaker="ann")
    memo = ram.derive("summary", "Employed", sources=[job], loss="all")
    clock.advance(days=2)
    ended = ram.end(job, start + timedelta(days=1))
    assert (ended.blocked, ended.successor, ram.get(memo).text) == (("expired",), None, None)
    assert ids(ram.search("Acme", as_of=start)) == [job.id]
    with pytest.raises(Refused, match="ends_inside_window"):
        ram.end(job)


def test_an_update_keeps_the_kind_of_an_inference_and_of_nothing_else_with_sources(ram):
    said = ram.observe("In Lisbon", speaker="ann")
    fact = ram.observe("Lives in Lisbon", derived_from=[said], **GUESS)
    assert ram.update(fact, "Lives in Belém", derived_from=[said]).kind == "system_inference"
    with pytest.raises(InvalidInput, match="derived_from is for a system_inference"):
        ram.update(said, "In Porto", derived_from=[said])


def test_what_is_overtaken_or_lost_an_expired_source_is_offered_with_the_rest(ram, clock):
    chain(ram)
    stays = ram.observe("Allergic to nuts", speaker="ann")
    away = ram.observe("In Paris", speaker="ann", valid_to=clock.now + timedelta(days=1))
    ram.derive("profile", "nuts; Paris", id="one", sources=[stays, away], loss="all")
    ram.derive("profile", "nuts; Old Street", id="two", sources=[stays, "reply"], loss="all")
    ram.observe("Hungry", derived_from=[stays], valid_to=away.valid_to, **GUESS)
    ram.end("home")
    clock.advance(days=1)
    assert {each.record.id: ids(each.sources) for each in ram.outdated()} == {
        "one": [stays.id],
        "two": [stays.id],
    }


def test_one_pass_remakes_a_chain_and_reads_in_proportion(monkeypatch):
    def rows_read(length):
        memory, count = Memory(), []
        root = last = memory.observe("root", source="x")
        for _ in range(length):
            last = memory.derive("summary", "old", sources=[last], loss="all")
        memory.correct(root, "new root")
        with monkeypatch.context() as patch:
            decode = transaction.from_columns
            patch.setattr(transaction, "from_columns", lambda row: count.append(1) or decode(row))
            for listed in memory.outdated():
                (item,) = memory.outdated(listed.record)
                memory.derive(
                    "summary", "new", sources=item.sources, loss="x", replaces=item.record
                )
        assert memory.outdated() == []
        return len(count)

    assert rows_read(200) < 11 * rows_read(20)
