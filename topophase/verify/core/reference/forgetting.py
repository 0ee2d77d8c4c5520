"""Forgetting, and what its receipt says is left."""

from typing import Any

from .reads import searched_text
from .state import Json, Record, closure, given
from .text import EVERYDAY, TOO_COMMON, spellings, terms
from .tiers import Tiers
from .writes import receipt

MAIN_FIELDS = ("content", "body", "statement", "cue", "note")


def main_words(r: Record) -> set[str]:
    return {*terms([v.text.get(name) for v in r.versions for name in MAIN_FIELDS])} - TOO_COMMON


def has_text(r: Record) -> bool:
    return any(given(v.text) for v in r.versions)


class Forgetting(Tiers):
    """Adds `forget` and `forget_all`."""

    def _chains(self, start: set[str]) -> set[str]:
        """These records, with their predecessors and successors at any distance."""
        links = [{r.id, r.predecessor} for r in self._records.values() if r.predecessor]
        return closure(start, lambda found: {id for link in links if link & found for id in link})

    def _may_say_more_than_its_entry(self, r: Record) -> bool:
        """Whether the word index may lack some of its text, so that it has to be read."""
        is_simple = r.type in ("observation", "view") and len(r.versions) == 1
        is_whole = is_simple and self._is_indexed(r) and r.latest.text.get("searchable") is None
        # A candidate that has been stated twice is read even when it has no text.
        return not is_whole and (has_text(r) or (len(r.versions) > 1 and not r.forgotten))

    def _repeaters(self, named: list[Record], emptied: set[str]) -> tuple[set[str], int]:
        """The records that repeat the words of these, and how many were not looked at."""
        most, few = self.limits["holders_looked_up"], self.limits["holders_of_rare_word"]
        every = self._records.values()
        indexed = {r.id: spellings(searched_text(r)) for r in every if self._is_indexed(r)}
        outside = [r for r in every if self._may_say_more_than_its_entry(r)]
        read = {r.id: main_words(r) for r in outside[: self.limits["read_outside_index"]]}
        found: set[str] = set()
        unread_inside = unread_outside = 0
        for own in filter(None, map(main_words, named)):
            looked_up = {word: [id for id in indexed if word in indexed[id]][:most] for word in own}
            holders = {
                word: {*looked_up[word], *(id for id in read if word in read[id])} - emptied
                for word in own
            }
            unusual = [word for word in own - EVERYDAY if len(word.encode()) > 2 and word[1:]]
            unusual.sort(key=lambda word: (len(holders[word]), word))
            shared = [word for word in unusual if holders[word]]
            quarter = (len(indexed) + len(read)) / 4
            # The rarest counts however many have it.
            distinctive = {*unusual[:1], *(w for w in shared if len(holders[w]) <= few)}
            distinctive |= {word for word in shared[:3] if len(holders[word]) <= quarter}
            for r in self._each(set().union(*holders.values())):
                said = {word for word in own if r.id in holders[word]}
                if said & distinctive or (len(said) >= 2 and 10 * len(said) >= 6 * len(own)):
                    found.add(r.id)
            cut_short = {word for word in own if len(looked_up[word]) == most}
            if cut_short & distinctive or cut_short == own:
                unread_inside = len(indexed) - most
            unread_outside = len(outside) - len(read)
        return found, unread_inside + unread_outside

    def _remaining(self, named: set[str], going: set[str]) -> Json:
        """The records that will keep their text, although they may say what the named ones do."""
        # A relation loses its note with either end.
        emptied = going | {r.id for r in self._all("relation") if going & set(r.ends)}
        akin, unsearched = self._repeaters(self._each(named), emptied)
        akin |= self._chains(named | {r.id for r in self._each(going) if r.type == "observation"})
        akin = akin.union(*map(self._drawn_from, named))
        staying = [r.id for r in self._each(akin - emptied) if has_text(r)]
        return {"remaining": sorted(staying), "unsearched": unsearched}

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
        return receipt(changed) | remaining

    def forget(self, id: str, *, dry_run: bool = False) -> Json:
        return self._forget("forget", {id}, dry_run)

    def forget_all(self, refs: list[Any], *, dry_run: bool = False) -> Json:
        named = {ref if isinstance(ref, str) else ref[0] for ref in refs}
        return self._forget("forget_all", named, dry_run)
