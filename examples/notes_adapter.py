"""An adapter, here for a small store that logs every change.

topophase fuzz --store examples/notes_adapter.py:Notes
"""

import json


class Notes:
    def __init__(self, folder):
        self.log, self.notes = folder / "changes.jsonl", {}

    def add(self, user, text):
        self.update(user, id := len(self.notes), text)
        return id

    def update(self, user, id, text):
        self.notes[user, id] = text
        with self.log.open("a") as log:
            print(json.dumps([user, id, text]), file=log)

    def delete(self, user, id):
        self.update(user, id, None)

    def get(self, user, id):
        return self.notes[user, id]

    def search(self, user, query):
        return [
            text
            for (owner, _), text in self.notes.items()
            if owner == user and query in (text or "")
        ]

    def files(self):
        return [self.log]
