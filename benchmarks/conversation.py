"""How far forgetting one turn reaches, what a context spends on headers, and recall once archived.

    python benchmarks/conversation.py CONVERSATIONS.jsonl

The file is as for recall.py. In each conversation, the first speaker is heard and the other
replies, for up to 200 exchanges. Every third reply also repeats one sentence of an earlier turn.
Each turn heard is then forgotten, as a dry run.
"""

import json
import re
import sys
from itertools import pairwise
from pathlib import Path
from random import Random
from statistics import mean

from topophase import Conversation, Memory

EXCHANGES = 200


def exchanges(turns):
    first = turns[0]["speaker"]
    pairs = [(a, b) for a, b in pairwise(turns) if a["speaker"] == first != b["speaker"]]
    return [(a["content"], b["content"]) for a, b in pairs[:EXCHANGES]]


def reach(conversation):
    random, memory = Random(1), Memory()
    chat = Conversation(memory, "chat")
    heard, replies, repeats = [], set(), {}
    for number, (said, answer) in enumerate(exchanges(conversation["turns"])):
        heard.append(chat.hear(said))
        chat.context()
        repeated = random.choice(heard) if number % 3 == 0 else None
        if repeated:
            sentence = max(re.split(r"(?<=[.!?]) ", repeated.text), key=len)
            answer += f" You told me: {sentence}"
        reply = chat.reply(answer)
        replies.add(reply.id)
        if repeated:
            repeats.setdefault(repeated.id, set()).add(reply.id)
    missed, others = 0, []
    for turn in heard:
        erased, own = set(memory.forget(turn, dry_run=True).changed), repeats.get(turn.id, set())
        missed += len(own - erased)
        others.append(len(erased - own) / len(replies - own))
    planted = sum(map(len, repeats.values()))
    return (
        f"{len(heard)} exchanges; {planted - missed} of {planted} repeats erased; of the other "
        f"replies, {mean(others):.1%} on average and {max(others):.1%} at most"
    )


def headers_and_archive(conversation):
    memory = Memory()
    ids = {}
    with memory.batch():
        for turn in conversation["turns"]:
            ids[turn["id"]] = memory.observe(**turn | {"id": None}).id
    asked = [
        (q["question"], {ids.get(id, id) for id in q["evidence"]})
        for q in conversation["questions"]
    ]
    lines = [line for text, _ in asked for line in memory.context(text).text.splitlines()]
    headers = sum(line.index(") ") + 2 for line in lines) / sum(map(len, lines))

    def recall(**options):
        found = ({hit.id for hit in memory.search(text, **options)} for text, _ in asked)
        return mean(
            len(ids & wanted) / len(wanted) for ids, (_, wanted) in zip(found, asked, strict=True)
        )

    before = recall()
    middle = conversation["turns"][len(ids) // 2]["occurred_at"]
    memory.rebalance(cold_after=0, where={"occurred_at": {"$lt": middle}})
    return (
        f"headers {headers:.0%}; recall {before:.2f}, with the older half cold {recall():.2f}, "
        f"and with include_cold {recall(include_cold=True):.2f}"
    )


if __name__ == "__main__":
    for line in Path(sys.argv[1]).read_bytes().splitlines():
        each = json.loads(line)
        print(f"{each['name']}: {reach(each)}\n  {headers_and_archive(each)}", flush=True)
