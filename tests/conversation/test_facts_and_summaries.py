"""The links that are made from what `extract` and `summarise` answer."""

import json

import pytest

from topophase import Conversation, InvalidInput, Memory, Refused


def extract(turn, facts):
    """A turn is `words | changes`, where an id is a word of the fact."""
    changes = json.loads(turn.text.partition("|")[2] or "[]")
    for change in changes:
        change["id"] = next((f.id for f in facts if change.get("id", "?") in f.text), None)
    return changes


def hear(chat, words, *changes):
    return chat.hear(f"{words} | {json.dumps(changes)}" if changes else words)


def known(chat):
    lines = chat.context().text.partition("Relevant:")[0].partition("Recent turns:")[0].splitlines()
    return [line.partition(") ")[2] for line in lines[1:]]


@pytest.fixture
def ram(clock):
    with Memory(clock=clock) as memory:
        yield memory


def test_each_change_reaches_the_profile_in_every_thread(memory):
    chat, other = Conversation(memory, "one", extract=extract), Conversation(memory, "two")
    hear(chat, "a", {"op": "add", "text": "Lisbon"}, {"op": "add", "text": "Acme"})
    assert known(other) == ["Acme", "Lisbon"]
    moved = hear(chat, "b", {"op": "update", "id": "Lisbon", "text": "Prto", "confidence": 0.8})
    fix = hear(chat, "c", {"op": "correct", "id": "Prto", "text": "Porto"})
    hear(chat, "d", {"op": "end", "id": "Acme"})
    assert known(other) == ["Porto"]
    for turn in (moved, fix):
        assert "Porto" in [memory.get(id).text for id in memory.forget(turn, dry_run=True).changed]


def test_facts_are_linked_to_each_other_only_when_extract_says_so(ram):
    def two_more(turn, facts):
        if not facts:
            return [{"op": "add", "text": "Is allergic to pollen"}]
        linked = {"op": "add", "text": "Avoids pollen", "derived_from": [facts[0].id]}
        return [linked, {"op": "add", "text": "Is allergic to penicillin"}]

    chat = Conversation(ram, "chat", extract=two_more)
    first = chat.hear("Spring makes me sneeze")
    chat.hear("So I stay in. And penicillin gives me hives")
    ram.forget(first)
    assert known(chat) == ["Is allergic to penicillin"]


def test_a_fact_that_was_said_twice_ends_once_and_the_next_reply_stays(ram, clock):
    def taking(turn, facts):
        if "take" in turn.text:
            return [{"op": "add", "text": "Takes warfarin"}]
        return [{"op": "end", "id": fact.id} for fact in facts]

    chat = Conversation(ram, "chat", extract=taking)
    chat.hear("I take warfarin")
    chat.hear("Remember that I take warfarin")
    chat.reply("Warfarin, noted.")
    assert known(chat) == ["Takes warfarin"]
    chat.hear("I have stopped that")
    clock.advance(seconds=1)
    chat.reply("No more warfarin, then.")
    said = [line.partition(") ")[2] for line in chat.context().text.splitlines()[1:]]
    assert said == ["I have stopped that", "No more warfarin, then."]


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ({"op": "add", "text": "x"}, "must be a list"),
        (["Likes tea"], "change 1 from extract.*must be a dict"),
        ([{"op": "add", "text": "x"}, {"op": "delete"}], "change 2 from extract.*unknown op"),
        ([{"op": "update", "text": "x"}], "update needs id"),
        ([{"op": "end", "id": "turn"}], "not one of the facts"),
        ([{"op": "add", "text": "x", "txet": 1}], "unknown key"),
        ([{"op": "add", "text": "x"}, {"op": "add", "text": "y", "confidence": 7}], "change 2"),
    ],
)
def test_a_bad_answer_keeps_the_turn_and_changes_nothing_else(ram, answer, message):
    with pytest.raises(InvalidInput, match=message):
        Conversation(ram, "chat", extract=lambda *_: answer).hear("Hello", id="turn")
    assert [each.id for each in ram.records()] == ["turn"]


def test_a_turn_that_changes_while_it_is_read_gives_no_fact(ram):
    def slow(turn, facts):
        ram.forget(turn)
        return [{"op": "add", "text": "asthma"}]

    with pytest.raises(Refused, match="forget"):
        Conversation(ram, "chat", extract=slow).hear("asthma")
    assert ram.mentions("asthma") == []


def test_correcting_a_turn_draws_its_fact_again_unless_that_has_since_changed(ram):
    def home(turn, facts):
        return [
            {
                "op": "update" if facts else "add",
                "id": (facts and facts[0]) or None,
                "text": turn.text,
            }
        ]

    chat = Conversation(ram, "chat", extract=home)
    first = chat.correct(chat.hear("Lisbn"), "Lisbon")
    assert (known(chat), ram.outdated()) == (["Lisbon"], [])
    chat.hear("Porto")
    chat.correct(first, "Lisboa")
    assert known(chat) == ["Porto"]
    assert "Lisboa" not in chat.context().text.partition("since changed")[0]


def test_summaries_are_made_again_only_where_a_turn_has_changed(ram):
    calls = []

    def summarise(turns):
        calls.append(len(turns))
        return " ".join(turn.text for turn in turns)

    def chat():
        return Conversation(ram, "chat", summarise=summarise, extract=lambda turn, _: None)

    def summaries():
        return [hit.text for hit in ram.search("said0 said5", where={"record": "view"})]

    turns = []
    for n in range(10):
        turns.append(chat().hear(f"said{n}"))
        chat().reply(f"heard said{n}")
    chat().hear("private", consent=["present"])
    assert calls == [10, 10]
    ram.forget(turns[1])
    ram.correct(turns[2], "other")
    Conversation(ram, "elsewhere", summarise=summarise).context()
    assert len(summaries()) == 1
    chat().context()
    chat().context()
    assert calls == [10, 10, 7]
    assert "said0 heard said0 other said3" in " ".join(summaries())


def test_a_failed_summary_is_logged_and_made_later(ram, caplog):
    chat = Conversation(ram, "chat", summarise=lambda turns: {}[turns[0].text])
    for n in range(10):
        chat.hear(f"said{n}")
    assert caplog.messages == ["summarise raised KeyError, and will be tried again"]
    with pytest.raises(InvalidInput, match="what summarise returns"):
        Conversation(ram, "chat", summarise=lambda turns: None).context()
    Conversation(ram, "chat", summarise=lambda turns: f"{len(turns)} turns").hear("said10")
    assert [each.text for each in ram.records(where={"record": "view"})] == ["11 turns"]


def test_a_reply_is_not_summarised_once_what_it_repeats_may_not_be(ram):
    chat = Conversation(ram, "chat", summarise=lambda turns: " ".join(t.text for t in turns))
    secret = chat.hear("I have asthma")
    chat.reply("Sorry about your asthma")
    ram.withdraw(secret, ["derive"])
    for n in range(10):
        chat.hear(f"said{n}")
    (summary,) = ram.records(where={"record": "view"})
    assert "asthma" not in summary.text
