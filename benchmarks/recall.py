"""How much of a question's evidence is among the first ten hits.

    python benchmarks/recall.py CONVERSATIONS.jsonl [--embed]

A line is one conversation: `name`, `turns` (arguments of `observe`) and `questions`, each with a
`question` and the ids of its `evidence`. They all go into one file, a scope for each.
"""

import json
import re
import sys
import tempfile
from pathlib import Path
from statistics import mean

import apsw

from topophase import Memory


def plain_bm25(conversation):
    index = apsw.Connection(":memory:")
    index.execute("CREATE VIRTUAL TABLE turns USING fts5 (id UNINDEXED, text, tokenize = porter)")
    rows = [(turn["id"], f"{turn['speaker']} {turn['content']}") for turn in conversation["turns"]]
    index.executemany("INSERT INTO turns VALUES (?, ?)", rows)

    def search(question):
        words = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", question))
        found = index.execute("SELECT id FROM turns(?) ORDER BY rank LIMIT 10", (words,))
        return [id for (id,) in found]

    return search


def report(name, conversations, searcher):
    scores = []
    for conversation in conversations:
        search = searcher(conversation)
        asked = [(each["question"], set(each["evidence"])) for each in conversation["questions"]]
        scores.append(
            [len(wanted.intersection(search(text))) / len(wanted) for text, wanted in asked]
        )
    each = " ".join(f"{mean(part):.3f}" for part in scores)
    print(f"{name:<18} {mean(score for part in scores for score in part):.3f}   ({each})")


def measure(name, conversations, embedder=None):
    with tempfile.TemporaryDirectory() as folder:
        with Memory(path := Path(folder, "memory.db"), embedder=embedder) as memory, memory.batch():
            for conversation in conversations:
                for turn in conversation["turns"]:
                    memory.scope(conversation["name"]).observe(**turn)
        with Memory(path, embedder=embedder) as memory:
            report(
                name,
                conversations,
                lambda one: lambda text: [hit.id for hit in memory.scope(one["name"]).search(text)],
            )


def main(source, *options):
    conversations = [json.loads(line) for line in Path(source).read_bytes().splitlines()]
    report("plain BM25", conversations, plain_bm25)
    measure("words", conversations)
    if "--embed" in options:
        from topophase.integrations.minilm import MiniLM

        measure("words and vectors", conversations, MiniLM())


if __name__ == "__main__":
    main(*sys.argv[1:])
