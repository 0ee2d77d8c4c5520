"""A support desk's memory, from the first message to a request for deletion.

    python examples/support_agent.py

`extract` and `summarise` stand where an application would call a language model.
"""

import re
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

from topophase import Conversation, Memory

PATTERNS = {
    r"I (?:live in|moved to) (\w+)": "Lives in",
    r"allergic to (\w+)": "Is allergic to",
    r"I take (\w+)": "Takes",
}


def extract(turn, facts):
    for pattern, wording in PATTERNS.items():
        if found := re.search(pattern, turn.text):
            text = f"{wording} {found[1]}"
            homes = [fact for fact in facts if fact.text.startswith("Lives in")]
            if wording == "Lives in" and homes:
                yield {"op": "update", "id": homes[0].id, "text": text}
            else:
                yield {"op": "add", "text": text}


def summarise(turns):
    return " / ".join(" ".join(turn.text.split()[:5]) for turn in turns)


def facts(memory, as_of=None):
    found = memory.records(where={"kind": "system_inference"}, as_of=as_of)
    return "; ".join(fact.text for fact in found if fact.text)


def main(path):
    now = datetime(2026, 1, 10, 9, tzinfo=UTC)
    with Memory(path, scope="alice", clock=lambda: now) as memory:
        chat = Conversation(memory, "desk", extract=extract, summarise=summarise, user="alice")
        typo = chat.hear("I live in Lisbn")
        chat.reply("Noted: Lisbn.")
        for text in ("I am allergic to peanuts", "My parcel is late", "I take warfarin"):
            chat.hear(text)
            chat.reply(f"Thanks. You said: {text}.")
        chat.correct(typo, "I live in Lisbon")
        print("After the typo:", facts(memory))

        now = datetime(2026, 6, 1, 9, tzinfo=UTC)
        chat.hear("I moved to Porto")
        chat.reply("Then no peanuts in the parcel to Porto.")
        print("Now:", facts(memory))
        print("In March:", facts(memory, as_of="2026-03-15T00:00:00Z"))

        moved = memory.rebalance(cold_after=timedelta(days=90), keep_used=True).changed
        chat.hear("Is there anything that I must not eat?")
        print(f"\nThe nightly run archived {len(moved)} records. The prompt:\n{chat.context()}")

        # Unlike search, `mentions` also finds what is cold.
        receipt = memory.forget_all([*memory.mentions("peanuts"), *memory.mentions("warfarin")])
        print("\nDelete everything about my health:", receipt.erasure)
    left = [word for word in ("peanut", "warfarin") if word.encode() in path.read_bytes()]
    print("Still in the file:", *left or ["nothing"])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder, "support.db"))
