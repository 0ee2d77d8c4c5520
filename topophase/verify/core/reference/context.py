"""What goes into a context, and what must stand beside it. `wording.py` writes it out."""

from collections.abc import Callable, Hashable, Sequence

from .filters import passes
from .ranking import Ranking
from .reads import main_text
from .state import Json, Record, closure, ids
from .text import as_written
from .wording import Entry, Page

NOTHING: Json = {"text": "", "refs": [], "sources": [], "not_derivable": []}
Included = Callable[[int], Json]  # Gives a context of up to this many characters.


def is_turn(r: Record) -> bool:
    return r.type == "observation" and r.kind != "system_inference"


def what_is_said(r: Record) -> Hashable:
    """The same for records in which one origin says one thing."""
    text = r.latest.text
    origin = text.get("speaker") or text.get("observer") or text.get("source")
    return (r.type, r.kind, origin, *as_written(main_text(r)).casefold().split())


def stacked(above: Json, below: Json) -> Json:
    """One context over another. The refs of the lower come first."""
    both = {"text": "\n".join(each["text"] for each in (above, below) if each["text"])}
    lists = {name: below[name] + above[name] for name in ("refs", "sources", "not_derivable")}
    return both | {
        name: [ref for n, ref in enumerate(refs) if ref not in refs[:n]]
        for name, refs in lists.items()
    }


def left_by(context: Json, room: int) -> int:
    return max(0, room - len(context["text"]) - 1) if context["text"] else room


def all_of(included: Sequence[Included], room: int) -> Json:
    found = NOTHING
    for each in included:
        found = stacked(found, each(left_by(found, room)))
    return found


class Context(Ranking):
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

    def _changes(self, group: list[Record]) -> list[Record]:
        """The facts drawn from what these say that have since changed, the nearest first."""
        queue = [
            id for r in group for id in (sorted(ids(r.sources)) if r.type == "view" else [r.id])
        ]
        facts: list[Record] = []
        for turn in filter(is_turn, map(self._records.__getitem__, queue)):
            facts += [o for o in self._all("observation") if turn.id in ids(o.sources)]
            queue += sorted(ids(turn.latest.quotes) - set(queue))
        return [fact for fact in facts if self._has_changed(fact)]

    def _replacement(self, fact: Record) -> Record:
        following = self._successor(fact.id)
        if following and (self._is_expired(fact.latest) or not fact.stands):
            return self._replacement(self._records[following])
        return fact

    def _may_be_shown(self, r: Record) -> bool:
        return self._is_findable(r) and not self._blocked(r) and not self._is_overtaken(r)

    def _can_be_brought_in(self, r: Record) -> bool:
        """Whether a record may be shown as a doubt or as a replacement."""
        return self._may_be_shown(r) and not self._changes([r])

    def _with_doubts(self, r: Record, group: list[Record]) -> Entry:
        def grounds(found: set[str]) -> set[str]:
            return {id for r in self._each(found) for id, _ in r.sources + r.evidence}

        own = {each.id for each in group}
        beneath = closure(own, grounds)
        against = self._opponents(beneath)
        against |= {id for each in self._each(beneath) for id, _ in each.counterevidence}
        doubts = [each for each in self._each(sorted(against - own)) if each.stands]
        shown = [self.get(each.id) for each in doubts if self._can_be_brought_in(each)]
        del shown[self.limits["doubts_shown"] :]
        return Entry(self.get(r.id), shown, len(doubts) - len(shown))

    def _entry(self, group: list[Record]) -> Entry | None:
        """For records that say the same, in order of creation. `None` if they are left out."""
        # Only an observation has `occurred_at`, so the others stay in their order.
        newest = sorted(group, key=lambda r: r.latest.occurred_at)[-1]
        entry = self._with_doubts(newest, group)
        present = self._each(dict.fromkeys(self._replacement(f).id for f in self._changes(group)))
        shown = [r for r in present if self._can_be_brought_in(r)]
        if is_turn(newest) and len(shown) < len(present):
            return None
        if not present:
            return entry
        return entry._replace(replacements=[self._with_doubts(r, [r]) for r in shown])

    def _page(self, offered: list[Entry], room: int) -> Page:
        """Each entry goes in if it fits. One too long for even an empty page is cut."""
        taken: list[Entry] = []
        page = Page([], self.zone)
        for entry in offered:
            if not page.lacks(entry):
                continue
            tries = [entry]
            if len(Page([entry], "UTC").text) > room:
                texts = sum(len(each.against) + 1 for each in [entry, *(entry.replacements or [])])
                tries.append(entry._replace(longest=(room - len(page.text)) // (2 * texts)))
            for each in tries:
                if len((longer := Page([*taken, each], self.zone)).text) <= room:
                    taken, page = [*taken, each], longer
                    break
        return page

    def context(
        self,
        query: str,
        max_chars: int = 4000,
        where: Json | None = None,
        min_similarity: float | None = None,
        include: Sequence[Included] = (),
    ) -> Json:
        def suits(r: Record) -> bool:
            return self._may_be_shown(r) and (not where or passes(self.get(r.id), where))

        # What is included has first call on half of the room.
        room = max(max_chars // 2, left_by(all_of(include, max_chars), max_chars))
        limit = min(1000, 10 + room // 60)
        hits = [r for r, _ in self._ranked(query, limit, suits, min_similarity, key=what_is_said)]
        said = {r.id: what_is_said(r) for r in hits}
        groups = [
            [r for r in self._records.values() if said.get(r.id) == each]
            for each in dict.fromkeys(said.values())
        ]
        page = self._page([entry for group in groups if (entry := self._entry(group))], room)
        used = self._each(page.shown)
        found = {
            "text": page.text,
            "refs": [[*r.ref] for r in used],
            "sources": [[*r.ref] for r in used if "derive" in r.consent],
            "not_derivable": [[*r.ref] for r in used if "derive" not in r.consent],
        }
        return stacked(all_of(include, left_by(found, max_chars)), found)
