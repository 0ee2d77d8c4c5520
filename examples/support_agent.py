"""A support desk's memory, from the first message to a request for deletion.

    python examples/support_agent.py

`extract` and `summarise` stand where an application would call a language model.
"""

import re
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

from topophase import Memory

CHUNK = 3
PATTERNS = {
    "home": (r"I (?:live in|moved to) (\w+)", "Lives in {}"),
    "allergy": (r"allergic to (\w+)", "Is allergic to {}"),
    "medicine": (r"I take (\w+)", "Takes {}"),
}
HEALTH = ("allergy", "medicine")


def extract(text):
    for topic, (pattern, wording) in PATTERNS.items():
        if found := re.search(pattern, text):
            yield topic, wording.format(found[1])


def summarise(turns):
    return " / ".join(" ".join(turn.content.split()[:5]) for turn in turns)


class Desk:
    """One user's memory."""

    def __init__(self, store, user):
        self.memory, self.user, self.unsummarised = store.scope(user), user, []

    def hear(self, text):
        with self.memory.batch():
            turn = self.memory.observe(
                text, kind="user_self_report", speaker=self.user, thread="chat"
            )
            self.note_facts(turn)
            self.unsummarised.append(turn.id)
            if len(self.unsummarised) == CHUNK:
                self.summarise([self.memory.get(id) for id in self.unsummarised])
                self.unsummarised = []
        return turn

    def note_facts(self, turn, replaces=None):
        for topic, fact in extract(turn.content):
            fields = {"observer": "extractor", "confidence": 0.9, "derived_from": [turn]}
            fields |= {"kind": "system_inference", "metadata": {"topic": topic}}
            known = {"metadata.topic": "home", "valid_to": None}
            if topic == "home" and (homes := self.memory.records(where=known)):
                self.memory.update(homes[0], fact, **fields)  # The old home was true of its time.
            else:
                self.memory.observe(fact, replaces=replaces, **fields)

    def summarise(self, turns, replaces=None):
        self.memory.derive(
            "summary", summarise(turns), sources=turns, loss="detail", replaces=replaces
        )

    def fix_typo(self, turn, text):
        self.memory.correct(turn, text)
        self.refresh()

    def refresh(self):
        """Make again what a correction or a deletion has ended."""
        for item in self.memory.outdated():
            sources = [self.fetch(source) for source in item.sources]
            if item.record.kind == "summary":
                self.summarise(sources, replaces=item.record)
            else:
                self.note_facts(sources[0], replaces=item.record)

    def fetch(self, record):
        if record.tier == "cold":
            self.memory.restore(record, tier="warm")
        return self.memory.get(record)

    def answer(self, question):
        context = self.memory.context(question, where={"kind": "system_inference"})
        self.memory.observe(f"Our notes: {context}", speaker="agent", quotes=context.refs)
        return context

    def fact(self, topic, as_of=None):
        found = self.memory.records(where={"metadata.topic": topic}, as_of=as_of)
        return ", ".join(each.content for each in found)

    def archive(self):
        where = {"metadata.topic": {"$ne": "allergy"}}
        return self.memory.rebalance(cold_after=timedelta(days=90), where=where)

    def delete_health(self):
        # Search would miss what is cold, and a fact's source says the same as the fact.
        stored = self.memory.disclose()
        facts = [r for r in stored if (r.metadata or {}).get("topic") in HEALTH]
        turns = {turn.id for fact in facts for turn in self.memory.connections(fact).drawn_from}
        receipts = [self.memory.forget(id) for id in turns]
        self.refresh()
        return receipts


def main(path):
    now = datetime(2026, 1, 10, 9, tzinfo=UTC)
    with Memory(path, clock=lambda: now) as store:
        alice, bob = Desk(store, "alice"), Desk(store, "bob")
        typo = alice.hear("I live in Lisbn")
        alice.hear("I am allergic to peanuts")
        alice.hear("My parcel is late")
        alice.hear("I take warfarin every morning")
        bob.hear("I live in Oslo")

        alice.fix_typo(typo, "I live in Lisbon")
        print("After the typo:", alice.fact("home"))

        now = datetime(2026, 6, 1, 9, tzinfo=UTC)
        alice.hear("I moved to Porto")
        print("Now:", alice.fact("home"))
        print("In March:", alice.fact("home", as_of="2026-03-15T00:00:00Z"))
        print("Bob:", bob.fact("home"))

        print(f"\nThe nightly run archived {len(alice.archive().changed)} records. For a prompt:")
        print(alice.answer("Is she allergic to anything?"))

        print("\nWhat do you know about me?")
        for record in alice.memory.disclose():
            text = getattr(record, "content", None) or record.body
            print(f"  {text[:50]:<50}  {record.status} {' '.join(record.blocked)}".rstrip())

        receipts = alice.delete_health()
        print("\nDelete everything about my health:", *{each.erasure for each in receipts})
        (summary,) = alice.memory.records(where={"kind": "summary", "status": "fresh"})
        print("The summary now:", summary.body)
    left = [word for word in ("peanut", "warfarin") if word.encode() in path.read_bytes()]
    print("Still in the file:", *left or ["nothing"])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder, "support.db"))
