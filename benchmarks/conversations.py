"""Loads real conversations into one file, reopens it, then corrects and forgets.

    python benchmarks/conversations.py CONVERSATIONS.jsonl

The file is as for recall.py. Times are given as ratios to bare SQLite in the same run.
"""

import json
import sys
import tempfile
import time
from pathlib import Path

import apsw

from topophase import Memory


def load(path, conversations):
    with Memory(path) as memory:
        for conversation in conversations:
            scope = memory.scope(conversation["name"])
            for turn in conversation["turns"]:
                scope.observe(**turn)


def load_bare(path, conversations):
    connection = apsw.Connection(str(path))
    connection.execute(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
        "CREATE TABLE turns (turn); CREATE VIRTUAL TABLE words USING fts5 (content)"
    ).fetchall()
    for conversation in conversations:
        for turn in conversation["turns"]:
            with connection:
                connection.execute("INSERT INTO turns VALUES (?)", (json.dumps(turn),))
                connection.execute("INSERT INTO words VALUES (?)", (turn["content"],))
    connection.close()


def seconds(work, *arguments):
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def correct_and_forget(memory, conversations):
    """Returns the texts that should now be gone."""
    gone = []
    for conversation in conversations:
        scope = memory.scope(conversation["name"])
        for turn in sorted(conversation["turns"], key=lambda turn: -len(turn["content"]))[:20]:
            scope.correct(turn["id"], "quokkas were never mentioned")
            assert scope.search("quokkas")[0].id == turn["id"]
            assert scope.forget(turn["id"]).erasure == "complete"
            gone.append(json.dumps(turn["content"], ensure_ascii=False)[1:-1].encode())
    return gone


def main(source):
    conversations = [json.loads(line) for line in Path(source).read_bytes().splitlines()]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "memory.db")
        bare = seconds(load_bare, Path(folder, "bare.db"), conversations)
        ours = seconds(load, path, conversations)
        before = path.read_bytes()
        with Memory(path) as memory:
            turns = sum(len(conversation["turns"]) for conversation in conversations)
            print(f"{turns:,} turns in {len(memory.scopes())} scopes")
            print(f"one durable observe: {bare / ours:.2f} times the rate of a bare insert")
            gone = correct_and_forget(memory, conversations)
        after = path.read_bytes()
    was, still = (sum(text in image for text in gone) for image in (before, after))
    print(f"corrected and forgot {len(gone)} turns: {was} were in the file, {still} still are")


if __name__ == "__main__":
    main(sys.argv[1])
