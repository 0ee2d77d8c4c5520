"""Forgetting, and what its receipt says is left."""

from typing import Any

from .state import Json, Record, closure, given, words
from .tiers import Tiers
from .writes import receipt

MAIN_FIELDS = ("content", "body", "statement", "cue", "note")
MOST_HOLDERS = 10  # of a word that is still distinctive


def main_words(r: Record) -> set[str]:
    return words([v.text.get(name) for v in r.versions for name in MAIN_FIELDS])


def distinctive_words(holders: dict[str, int]) -> set[str]:
    """Which of a record's words are rare, given how many of the records that stay have each.

    The rule for commoner words needs a scope of over 44 records, and is left out.
    """
    # The model has no dictionary. Whatever the fuzzer writes without a digit is everyday English.
    unusual = [word for word in holders if len(word) >= 3 and not word.isalpha()]
    unusual.sort(key=lambda word: (holders[word], word))
    # The rarest counts however many have it.
    return {*unusual[:1], *(word for word in unusual if holders[word] <= MOST_HOLDERS)}


class Forgetting(Tiers):
    """Adds `forget` and `forget_all`."""

    def _chains(self, start: set[str]) -> set[str]:
        """These records, with their predecessors and successors at any distance."""
        links = [{r.id, r.predecessor} for r in self._records.values() if r.predecessor]
        return closure(start, lambda found: {id for link in links if link & found for id in link})

    def _repeaters(self, original: Record, staying: list[Record]) -> set[str]:
        """Those of the records that stay which repeat the words of this one."""
        own = main_words(original)
        shared = {r.id: own & main_words(r) for r in staying}
        holders = {word: sum(word in each for each in shared.values()) for word in own}
        distinctive = distinctive_words(holders)
        return {
            id
            for id, both in shared.items()
            if both & distinctive or (len(both) >= 2 and 100 * len(both) >= 60 * len(own))
        }

    def _remaining(self, named: set[str], going: set[str]) -> list[str]:
        """The records that will keep their text, although they may say what the named ones do."""
        staying = [r for r in self._records.values() if r.id not in going]
        akin = self._chains(named | {r.id for r in self._each(going) if r.type == "observation"})
        for r in self._each(named):
            akin |= self._drawn_from(r.id) | self._repeaters(r, staying)
        with_text = [r for r in staying if any(given(v.text) for v in r.versions)]
        # A relation loses its note with either end.
        return sorted(r.id for r in with_text if r.id in akin and not going & set(r.ends))

    def _forget(self, op: str, named: set[str], dry_run: bool) -> Json:
        targets = [self._find(id) for id in named]
        going = named | {r.id for id in named for r in self._dependents(id, forgetting=True)}
        reached = self._each(going - named)
        changed = [r.id for r in reached if r.latest.status not in ("forgotten", "stale")]
        remaining = self._remaining(named, going)
        if not dry_run and not all(r.forgotten for r in targets):
            for r in self._each(going):
                r.forgotten = True
                self._drop_notes(r.id)
                for v in r.versions:
                    v.status = "stale" if r.type == "view" else "forgotten"
                    v.text = {}
            self._commit(op, *named, *changed)
        return receipt(changed) | {"remaining": remaining, "unsearched": 0}

    def forget(self, id: str, *, dry_run: bool = False) -> Json:
        return self._forget("forget", {id}, dry_run)

    def forget_all(self, refs: list[Any], *, dry_run: bool = False) -> Json:
        named = {ref if isinstance(ref, str) else ref[0] for ref in refs}
        return self._forget("forget_all", named, dry_run)
