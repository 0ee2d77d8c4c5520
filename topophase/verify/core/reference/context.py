"""What a context holds when it has unlimited room."""

import json

from .recall import Recall, main_text
from .state import Json, Record, closure, ids

MOST_DOUBTS = 5


def is_turn(r: Record) -> bool:
    return r.type == "observation" and r.kind != "system_inference"


def groups_of_repeats(hits: list[Record]) -> list[list[Record]]:
    """The hits that say the same, each group with its newest last. They come by creation."""
    groups: dict[object, list[Record]] = {}
    # Only an observation has `occurred_at`, so the others stay in their order.
    for r in sorted(hits, key=lambda r: r.latest.occurred_at):
        text, said = r.latest.text, main_text(r)
        origin = text.get("speaker") or text.get("observer") or text.get("source")
        said = said if isinstance(said, str) else json.dumps(said)
        groups.setdefault((r.type, r.kind, origin, *said.casefold().split()), []).append(r)
    return list(groups.values())


class Context(Recall):
    """Adds `context`."""

    def _has_changed(self, fact: Record) -> bool:
        if fact.stands and len(fact.versions) > 1:
            return True
        end = fact.latest.valid_to
        if end is None or not self._is_expired(fact.latest):
            return False
        # A fact that only ended along with one of its sources says nothing new about them.
        ends = [source.latest.valid_to for source in self._each(ids(fact.sources))]
        return not any(other is not None and other <= end for other in ends)

    def _changes(self, r: Record) -> list[Record]:
        """The facts that were drawn from what this record says, and that have since changed."""

        def turns_among(found: set[str]) -> set[str]:
            return {each.id for each in self._each(found) if is_turn(each)}

        def quoted(found: set[str]) -> set[str]:
            return turns_among({id for each in self._each(found) for id, _ in each.latest.quotes})

        turns = closure(turns_among(ids(r.sources) if r.type == "view" else {r.id}), quoted)
        facts = [o for o in self._all("observation") if ids(o.sources) & turns]
        return [fact for fact in facts if self._has_changed(fact)]

    def _replacement(self, fact: Record) -> Record:
        following = self._successor(fact.id)
        if following and (self._is_expired(fact.latest) or not fact.stands):
            return self._replacement(self._records[following])
        return fact

    def _can_be_brought_in(self, r: Record) -> bool:
        """Whether a record may be shown as a doubt or as a replacement."""
        is_readable = self._is_findable(r) and not self._blocked(r)
        return is_readable and not self._is_overtaken(r) and not self._changes(r)

    def _doubts(self, group: list[Record]) -> list[Record]:
        """What is shown against these records."""

        def grounds(found: set[str]) -> set[str]:
            return {id for r in self._each(found) for id, _ in r.sources + r.evidence}

        own = {r.id for r in group}
        beneath = closure(own, grounds)
        against = self._opponents(beneath)
        against |= {id for r in self._each(beneath) for id, _ in r.counterevidence}
        others = self._each(sorted(against - own))
        return [r for r in others if self._can_be_brought_in(r)][:MOST_DOUBTS]

    def context(self, query: str, where: Json | None = None, min_similarity: float = 0) -> Json:
        """No real context has `ahead`, the pairs of ids that must come in that order."""
        matches = [r for r in self._matches(query) if not self._is_overtaken(r)]
        hits = self._hits(matches, where, include_cold=False)
        hits = [r for r in hits if not self._blocked(r) and not self._is_overtaken(r)]
        used: list[Record] = []
        ahead = []
        for group in groups_of_repeats(hits):
            newest = group[-1]
            replacements = [self._replacement(fact) for r in group for fact in self._changes(r)]
            shown = [r for r in replacements if self._can_be_brought_in(r)]
            if is_turn(newest) and len(shown) < len(replacements):
                continue
            for r in shown:
                used += [r, *self._doubts([r])]
            used += [newest, *self._doubts(group)]
            ahead += [(r.id, newest.id) for r in shown if r is not newest]
        refs = self._each(sorted({r.id for r in used}))
        return {
            "refs": [[*r.ref] for r in refs],
            "not_derivable": [[*r.ref] for r in refs if "derive" not in r.consent],
            "ahead": ahead,
        }
