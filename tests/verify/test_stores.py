import json
import zlib

import pytest

from topophase import InvalidInput
from topophase.verify.stores import fuzz_store
from topophase.verify.stores.run import CHECKS


class Sound:
    """It offers everything, and keeps one file that it rewrites whole."""

    def __init__(self, folder):
        self.file, self.notes, self.count = folder / "notes", {}, 0

    def save(self):
        self.file.write_text(json.dumps(self.notes))

    def add(self, user, text):
        self.count += 1
        self.notes.setdefault(user, {})[id := str(self.count)] = [text]
        self.save()
        return id

    def update(self, user, id, text):
        self.notes[user][id].append(text)
        self.save()

    def delete(self, user, id):
        del self.notes[user][id]
        self.save()

    def history(self, user, id):
        return self.notes.get(user, {}).get(id, [])

    def get(self, user, id):
        return [None, *Sound.history(self, user, id)][-1]

    def search(self, user, query):
        return [texts[-1] for texts in self.notes.get(user, {}).values() if query == texts[-1]]

    def erase_user(self, user):
        self.notes.pop(user, None)
        self.save()

    def reopen(self):
        self.notes = json.loads(self.file.read_text())

    def files(self):
        return [self.file.parent]


def every(self, *users):
    return [texts for user in users for texts in self.notes.get(user, {}).values()]


def logged(self):
    with self.file.with_name("log").open("a") as log:
        log.write(json.dumps(self.notes))
    Sound.save(self)


def kept(method):
    """As if from a cache that nothing ever clears."""
    return lambda self, *asked: (
        vars(self).get(repr(asked))
        or vars(self).setdefault(repr(asked), method(self, *asked))
        or method(self, *asked)
    )


FAULTS = {
    "a get cache": ({"get": kept(Sound.get)}, "staleness/get forget/get availability/get", 2),
    "a search cache": ({"search": kept(Sound.search)}, "staleness/search forget/search", 2),
    "a history cache": (
        {"delete": lambda self, user, id: self.notes[user][id].append("")},
        "forget/history",
        2,
    ),
    "a log": ({"save": logged}, "forget/files", 2),
    "a late log": ({"save": logged}, "forget/files_after_reopening", 3),
    "no erasure": ({"erase_user": lambda self, user: None}, "forget/an_erased_user", 2),
    "users by prefix": (
        {
            "search": lambda self, user, query: [
                t[-1] for t in every(self, *(u for u in self.notes if u.startswith(user)))
            ]
        },
        "isolation/search",
        1,
    ),
    "hiding everything": ({"search": lambda *_: []}, "availability/search", 1),
    "losing all": ({"reopen": lambda self: self.notes.clear()}, "availability/after_reopening", 2),
    "a crash": ({"update": lambda *_: 1 / 0}, "availability/calls", 2),
}


def verdicts(make):
    return {
        f"{v.invariant}/{v.place.replace(' ', '_')}": v
        for v in fuzz_store(make, runs=12, seconds=99)
    }


def test_a_sound_store_holds_every_check():
    assert [each.verdict for each in verdicts(Sound).values()] == ["held"] * len(CHECKS)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_is_seen_in_the_fewest_steps(fault):
    methods, checks, steps = FAULTS[fault]
    found = verdicts(type("Faulty", (Sound,), methods))
    for check in checks.split():
        assert (found[check].verdict, len(found[check].steps)) == ("seen", steps)
    assert found["isolation/search"].verdict == ("seen" if "isolation" in checks else "held")


def test_every_check_has_a_planted_fault():
    assert len({check for _, checks, _ in FAULTS.values() for check in checks.split()}) == len(
        CHECKS
    )


def test_what_cannot_be_looked_at_is_never_a_pass():
    class Compressed(Sound):
        history = reopen = property()

        def save(self):
            self.file.write_bytes(zlib.compress(json.dumps(self.notes).encode() * 9))

    found = verdicts(Compressed)
    assert found["forget/files"].verdict == "not shown"
    assert found["forget/history"].verdict == "not applicable"


def test_an_incomplete_adapter_is_named():
    with pytest.raises(InvalidInput, match="has no add, update, delete, get, search"):
        fuzz_store(str)


@pytest.mark.parametrize("store", ["topophase", "topophase-langgraph", "langgraph-memory"])
def test_nothing_is_seen_in_these_stores(in_process, store):
    result = in_process("fuzz", "--store", store, "--seconds", 1, "--seed", 0, "--json")
    held = {
        check["place"]
        for check in json.loads(result.stdout)["checks"]
        if check["verdict"] == "held"
    }
    assert (result.exit_code, "files" in held) == (0, store != "langgraph-memory")
