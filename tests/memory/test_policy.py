"""`policy.py` is the whole read policy: no reader shows or withholds text by itself."""

import json

import pytest

from topophase import Blocked, Ledger, Memory, to_json
from topophase.memory import policy
from topophase.memory.calls import CALLS, Effect

IDS = ("fact", "other", "view", "idea", "tie")
# For each read that can give text, the arguments of calls that between them give all of it.
READS = {
    "get": [{"id": id} for id in (*IDS, "fact@2#text")] + [{"id": "fact", "version": 1}],
    "history": [{"id": id} for id in IDS],
    "views": [{"id": "fact"}],
    "trace": [{"id": "idea"}],
    "connections": [{"id": "fact"}],
    "search": [{"query": "secret"}],
    "context": [{"query": "secret"}],
    "keyed": [{"key": "name"}],
    **{name: [{}] for name in ("records", "timeline", "outdated", "export", "snapshot")},
}
WITHOUT_TEXT = {"audit", "backlog", "reindex", "scopes", "now"}
PAST_THE_POLICY = {"disclose", "mentions", "backup"}


@pytest.fixture
def filled():
    with Memory() as memory:
        memory.observe("secret draft", id="fact", source="form", key="name")
        memory.derive("summary", "soon stale", sources=["fact"], loss="all")
        memory.correct("fact", "secret fact")
        memory.observe("secret other", id="other", source="form")
        memory.derive("summary", "secret view", id="view", sources=[("fact", 2)], loss="all")
        memory.relate("contradiction", "fact", "other", id="tie", note="secret note")
        memory.assemble(["fact"], id="idea")
        memory.crystallize("idea", "secret idea", uncertainty="some", falsifiers=["any"])
        Ledger(memory, "log").set("slot", "secret value")
        yield memory


def shows_text(memory, name):
    results = [getattr(memory, name)(**arguments) for arguments in READS[name]]
    return "secret" in json.dumps(to_json(results))


def answer_always(monkeypatch, answer):
    monkeypatch.setattr(policy, "access", lambda *_: answer)


def test_every_read_is_tried():
    reads = {call.name for call in CALLS if call.effect != Effect.WRITE}
    assert reads == {*READS, *WITHOUT_TEXT, *PAST_THE_POLICY}


@pytest.mark.parametrize("name", READS)
def test_a_read_shows_nothing_that_the_policy_withholds(filled, name, monkeypatch):
    assert shows_text(filled, name)
    answer_always(monkeypatch, policy.Access((Blocked.NO_CONSENT,), findable=True))
    assert not shows_text(filled, name)


def test_nor_does_a_ledger(filled, monkeypatch):
    answer_always(monkeypatch, policy.Access((Blocked.NO_CONSENT,), findable=True))
    Ledger(filled, "new").set("slot", "secret value")
    assert Ledger(filled, "new").unknown() == {"slot": "no_consent"}


def test_a_reader_withholds_nothing_that_the_policy_allows(filled, monkeypatch):
    filled.withdraw("other", "all")
    filled.move("other", "cold")
    filled.withdraw("fact", ["present"])
    assert not shows_text(filled, "history")
    answer_always(monkeypatch, policy.Access((), findable=True))
    assert [each.content for each in filled.history("fact")] == ["secret draft", "secret fact"]
    assert filled.get("other").content == "secret other"
    assert filled.get("tie").note == "secret note"
    assert filled.get("idea").statement == "secret idea"
