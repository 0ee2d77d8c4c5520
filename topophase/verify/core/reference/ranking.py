"""The order and the scores of a search's hits, worked out from every record each time.

The engine adds the same numbers in another order, and keeps vectors in 32 bits. So where two
different sums come out all but equal, the model cannot tell which is first, and says so.
"""

import math
import re
from collections.abc import Callable, Hashable
from datetime import datetime, timedelta
from itertools import pairwise
from typing import NamedTuple
from zoneinfo import ZoneInfo

from .filters import passes
from .reads import indexed_terms, main_text, searched_text
from .recall import Recall
from .state import Json, Record, TooCloseError
from .text import WORD, as_written, asked_for, terms, word_list, words

MONTHS = (
    "january february march april may june july august september october november december"
).split()


class Score(NamedTuple):
    value: float
    working: Hashable = None  # What went into it. The same working gives the very same float.


Scores = dict[str, Score]  # By id.


class Ranking(Recall):
    """Adds `search`."""

    def _best_first(self, scores: Scores) -> list[Record]:
        """The older comes first in a tie."""
        ranked = [r for r in self._records.values() if r.id in scores]
        ranked.sort(key=lambda r: -scores[r.id].value)
        nearness = 5e-4 if self.has_embedder else 1e-9
        for one, other in pairwise(scores[r.id] for r in ranked):
            if math.isclose(one.value, other.value, rel_tol=nearness) and one != other:
                raise TooCloseError
        return ranked

    def _by_words(self, query: str, include_cold: bool) -> Scores:
        """BM25, with the best at 1. What has expired still counts in the statistics."""
        documents = {
            r.id: indexed_terms(r)
            for r in self._records.values()
            if self._is_listed(r) or (include_cold and self._is_searched(r, include_cold=True))
        }
        asked = asked_for(query)
        holders = {term: sum(term in each for each in documents.values()) for term in asked}
        mean_length = sum(map(len, documents.values())) / max(1, len(documents))
        scores = {}
        for id, own in documents.items():
            found = [(holders[term], own.count(term)) for term in asked if term in own]
            total = sum(
                math.log((len(documents) + 1) / (n + 0.5))
                * (2.2 * times)
                / (times + 1.2 * (0.6 + 0.4 * len(own) / mean_length))
                for n, times in found
            )
            if found:
                scores[id] = Score(total, (len(own), *(found if found[2:] else sorted(found))))
        best = max((score.value for score in scores.values()), default=1)
        return {id: Score(value / best, working) for id, (value, working) in scores.items()}

    def _meaning(self, query: str) -> set[str]:
        """The words that are embedded: not a speaker's capitalised name, unless that is all."""
        matches = self._each(self._by_words(query, include_cold=False))
        names = set(terms([r.latest.text.get("speaker") for r in matches if not self._blocked(r)]))
        written = WORD.findall(query)
        dropped = [word for word in written if word[0].isupper() and names >= {*terms(word)}]
        if dropped and len(matches) > self.limits["matches_weighed"]:
            raise TooCloseError  # Only the best are asked for their speakers, and they may tie.
        if names >= set(asked_for(query)):
            return words(query)
        return words([word for word in written if word not in dropped])

    def _by_vectors(self, query: str, floor: float) -> Scores:
        """The cosines, for an embedder that has a dimension for each word."""
        if not self.has_embedder:
            return {}
        if self.is_embedder_full:
            raise TooCloseError
        asked, cosines = self._meaning(query), {}
        for r in filter(self._has_vector, self._records.values()):
            own = words(searched_text(r))
            if shared := len(asked & own):
                cosine = shared / math.sqrt(len(asked) * len(own))
                if math.isclose(cosine, floor, rel_tol=1e-5):
                    raise TooCloseError
                if cosine > floor:
                    cosines[r.id] = Score(cosine, (shared, len(own), r.id if shared > 2 else None))
        return cosines

    def _own_scores(self, query: str, include_cold: bool, floor: float) -> tuple[Scores, set[str]]:
        """Each record's score for what it says itself; and those that only a remote vector has."""
        scores, cosines = self._by_words(query, include_cold), self._by_vectors(query, floor)
        most = self.limits["nearest_vectors"]
        by_cosine = sorted(cosines, key=lambda id: -cosines[id].value)
        near, far = by_cosine[:most], by_cosine[most:]
        if far and math.isclose(cosines[near[-1]].value, cosines[far[0]].value, rel_tol=1e-5):
            raise TooCloseError
        lowest = 0.999 * cosines[near[-1]].value if len(near) == most else 0
        for id in near:
            share = (cosines[id].value - lowest) / (cosines[near[0]].value - lowest)
            by_words = scores.get(id, Score(0))
            scores[id] = Score(by_words.value + 0.7 * share, (by_words, cosines[id]))
        remote = {id for id in far if id not in scores}
        scores |= {id: Score(cosines[id].value / 10_000, cosines[id]) for id in remote}
        return scores, remote

    def _shown_field(self, r: Record, name: str) -> str | None:
        """Ranking reads only what could be presented."""
        return r.latest.text.get(name) if "present" in r.consent else None

    def _with_conversation(
        self, matches: list[Record], own: Scores, admits: Callable[[Record], bool]
    ) -> Scores:
        """The matches and their neighbours, each with a share of the scores around it."""
        credits: dict[str, list[tuple[float, Score]]] = {r.id: [] for r in matches}
        for r in matches:
            asks = "?" in as_written(main_text(r))
            shares = {-2: 0.2, -1: 0.3, 1: 0.7 if asks else 0.3, 2: 0.2}
            for other, later in self._beside(r):
                if admits(other):
                    credits.setdefault(other.id, []).append((shares[later], own[r.id]))
        scores = {}
        for r in self._each(credits):
            thread, alone = self._shown_field(r, "thread"), own.get(r.id, Score(0))
            in_thread = [own[m.id] for m in matches if self._shown_field(m, "thread") == thread]
            best = alone if thread is None else max(in_thread, key=lambda score: score.value)
            parts = [(1, alone), *sorted(credits[r.id], key=lambda part: part[0]), (0.5, best)]
            order = r.id if credits[r.id][2:] else None  # Three floats add up differently by order.
            scores[r.id] = Score(
                sum(share * score.value for share, score in parts), (*parts, order)
            )
        return scores

    def _timeliness(self, r: Record, query: str) -> float | None:
        """How well its time suits the year, month and day of a query. `None` if that has none."""
        months = {n for n, month in enumerate(MONTHS, 1) if month in words(query) - {"may"}}
        months |= {5} if "in may" in query.lower() else set()
        years = {int(word) for word in words(query) if re.fullmatch("20[0-9]{2}", word)}
        if not months and not years:
            return None
        if r.type != "observation":
            return 1

        def fits(day: datetime) -> bool:
            return day.month in (months or {day.month}) and day.year in (years or {day.year})

        said = datetime.fromisoformat(r.latest.occurred_at).astimezone(ZoneInfo(self.zone))
        weight = 1 if fits(said) else 0.3
        listed = word_list(query)
        days = [int(a) for a, b in pairwise(listed) if b in MONTHS and a.isdigit() and not a[2:]]
        if not days or len(months) > 1:
            return weight
        meant = [said + timedelta(days=shift) for shift in (-3, -2, -1, 0, 1)]
        return 1 if any(fits(each) and each.day == days[0] for each in meant) else weight / 2

    def _weighed(self, scores: Scores, query: str) -> Scores:
        """Less for another speaker or time than the query names, and for an unlikely answer."""
        speakers = {r.id: self._shown_field(r, "speaker") for r in self._each(scores)}
        named = {each for each in speakers.values() if {*terms(each)} & {*asked_for(query)}}
        weighed = {}
        for r in self._each(scores):
            weights = [0.6 if named and speakers[r.id] not in {*named, None} else 1.0]
            said = self._shown_field(r, "content")
            if self._shown_field(r, "thread") is not None and isinstance(said, str):
                weights.append(0.8 if said.rstrip().endswith("?") else 1)
                is_undated = word_list(query)[:1] == ["when"] and "today" not in words(said)
                weights.append(0.7 if is_undated else 1)
            weights.append(self._timeliness(r, query) or 1)
            factors = tuple(weight for weight in weights if weight != 1)
            weighed[r.id] = Score(scores[r.id].value * math.prod(factors), (scores[r.id], factors))
        return weighed

    def _overtaken_last(self, scores: Scores) -> Scores:
        """The best of what is overtaken gets at most half the score of the worst of the rest."""
        low = {r.id for r in self._each(scores) if self._is_overtaken(r)}
        if not low or len(low) == len(scores):
            return scores
        worst = min(score.value for id, score in scores.items() if id not in low)
        factor = 0.5 * min(1, worst / max(scores[id].value for id in low))
        return scores | {id: Score(scores[id].value * factor, (scores[id],)) for id in low}

    def _ranked(
        self,
        query: str,
        limit: int,
        suits: Callable[[Record], bool],
        min_similarity: float | None,
        include_cold: bool = False,
        key: Callable[[Record], Hashable] = lambda r: r.id,
    ) -> list[tuple[Record, float]]:
        """Records with the same `key` count as one towards a limit."""

        def admits(r: Record) -> bool:
            return self._is_searched(r, include_cold) and suits(r)

        def within(records: list[Record], most: int, counted: list[Record]) -> list[Record]:
            """Those before the first of the `counted` that would make one key too many."""
            keys = list(dict.fromkeys(map(key, counted)))
            beyond = [r for r in counted if keys[most:] and key(r) == keys[most]]
            return records[: [r.id for r in records].index(beyond[0].id)] if beyond else records

        def best(scores: Scores, most: int) -> list[Record]:
            """What is overtaken has a limit of its own."""
            if len(scores) <= most:
                return self._each(scores)
            if remote:
                raise TooCloseError  # It depends on how far down the engine has looked.
            ranked = self._best_first(scores)
            overtaken = [r.id for r in ranked if self._is_overtaken(r)]
            ranked = within(ranked, most, [r for r in ranked if r.id not in overtaken])
            return [r for r in ranked if r.id not in overtaken[most:]]

        own, remote = self._own_scores(query, include_cold, min_similarity or 0)
        admitted = {r.id: own[r.id] for r in self._each(own) if admits(r)}
        most = max(limit, self.limits["matches_weighed"])
        matches = best(admitted, most)
        # The best from the time that is named join them. So do a named speaker's, if none is there.
        others = [r for r in self._each(admitted) if r.type == "observation" and r.tier != "cold"]
        groups = [[r for r in others if self._timeliness(r, query) == 1]]

        def is_named(r: Record) -> bool:
            return bool({*terms(self._shown_field(r, "speaker"))} & {*asked_for(query)})

        if not any(map(is_named, matches)):
            groups.append(list(filter(is_named, others)))
        for group in groups:
            matches += best({r.id: own[r.id] for r in group}, most)
        matches = self._each({r.id for r in matches})
        scores = self._with_conversation(matches, own, admits)
        scores = self._overtaken_last(self._weighed(scores, query))
        hits = self._best_first(scores)
        return [(r, scores[r.id].value) for r in within(hits, limit, hits)]

    def search(
        self,
        query: str,
        limit: int = 10,
        where: Json | None = None,
        include_cold: bool = False,
        min_similarity: float | None = None,
    ) -> list[Json]:
        def suits(r: Record) -> bool:
            return not where or passes(self.get(r.id), where)

        return [
            {
                "id": r.id,
                "version": len(r.versions),
                "text": None if self._blocked(r) else main_text(r),
                "record": {"id": r.id, "overtaken": self._is_overtaken(r)},
                "score": score,
            }
            for r, score in self._ranked(query, limit, suits, min_similarity, include_cold)
        ]
