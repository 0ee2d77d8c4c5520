"""`Conversation`: the public calls and their documentation."""

import inspect
from collections.abc import Callable, Iterable
from typing import Any, Unpack, cast

from ..memory.fields import ObservationFields
from ..memory.memory import Memory
from ..memory.reading.context import HasContext
from ..memory.refs import Id, pointers
from ..models import arguments as check
from ..models.errors import InvalidInput, refused_as
from ..models.records import Context, Observation
from ..models.states import ALL_USES, Kind
from .facts import Extract, Facts
from .prompt import prompt
from .repeating import Quotable, quoted
from .summaries import Summaries, Summarise

_MAX_CHARS = 4000


class Conversation:
    """One chat in a memory. Make one for each request or keep it, but use it from one thread.

    Args:
        memory: The scope that holds the turns. All its conversations share their facts.
        thread: The chat's name.
        extract: Called with each turn heard and a list of the facts that may bear on it. It returns
            a list of changes, each a dict whose `op` is `add`, `update`, `correct` or `end`.
        summarise: Called with a list of turns, it returns their summary as text.
        user: The speaker of what is heard.
        assistant: The speaker of the replies.
        strict: Have a reply quote all that it was shown, so that a paraphrase cannot escape.
    """

    def __init__(
        self,
        memory: Memory,
        thread: str,
        *,
        extract: Extract | None = None,
        summarise: Summarise | None = None,
        user: str = "user",
        assistant: str = "assistant",
        strict: bool = False,
    ) -> None:
        if not isinstance(memory, Memory):
            raise check.wrong_type("memory", "a Memory", memory)
        self._memory = memory
        self._thread = check.text("thread", thread)
        self._user, self._assistant = check.label("user", user), check.label("assistant", assistant)
        if self._user == self._assistant:
            raise InvalidInput("user and assistant must be different names")
        self._is_strict = check.flag("strict", strict)
        self._facts = None if extract is None else Facts(memory, _function("extract", extract))
        self._summaries = None
        if summarise is not None:
            self._summaries = Summaries(memory, self._thread, _function("summarise", summarise))
        # What the contexts since the last turn heard have shown, or `None` if there were none.
        self._shown: list[Quotable] | None = None

    def __repr__(self) -> str:
        return f"<Conversation {self._thread!r}>"

    def hear(self, text: str, **fields: Unpack[ObservationFields]) -> Observation:
        """Store what the user said, and then the facts that `extract` draws from it.

        Args:
            text: What was said.
            **fields: As for `Memory.observe`, but for `thread`. The `speaker` is `user` by default,
                and the `kind` is `user_self_report`.
        """
        given = {"speaker": self._user, "kind": Kind.USER_SELF_REPORT, **fields}
        if given["speaker"] == self._assistant:
            raise InvalidInput("what the assistant says goes to `reply`")
        turn = self._store("hear", text, given)
        self._shown = None
        if self._facts:
            self._facts.draw_from(turn)
        self._summarise()
        return turn

    def reply(
        self, text: str, *, include: Iterable[HasContext] = (), **fields: Unpack[ObservationFields]
    ) -> Observation:
        """Store what the assistant said, quoting the records that it repeats.

        It is refused if it repeats something that was forgotten after `context` showed it.

        Args:
            text: What was said.
            include: The ledgers that its context had, if another `Conversation` made that.
            **fields: As for `Memory.observe`, but for `thread` and `speaker`. Any `quotes` are
                added to those that are found.
        """
        if "speaker" in fields:
            raise InvalidInput("a reply's speaker is the conversation's `assistant`")
        others = check.items("include", include)
        if self._shown is None or others:  # Another request may have made the context.
            self._prompt(_MAX_CHARS, others, None)
        with self._memory.batch():
            found = self._quoted(text, self._shown or [])
            refs: list[Any] = [ref for each in found for ref in each.refs]
            for id, version, _ in pointers("quotes", fields.get("quotes")):
                refs.append(id if version is None else (id, version))
            uses = ALL_USES
            if fields.get("consent") is not None:
                uses = check.uses("consent", fields["consent"])
            uses = uses.intersection(*(each.consent for each in found))
            own = {"speaker": self._assistant, "quotes": refs, "consent": uses}
            turn = self._store("reply", text, {**fields, **own})
        self._summarise()
        return turn

    def correct(self, turn: Id, text: str) -> Observation:
        """A turn was stored wrongly: correct it, and draw its facts and its summary again.

        Args:
            turn: One that was heard, or a reply.
            text: What it should have said.
        """
        memory, text = self._memory, check.text("text", text)
        with refused_as("correct"):
            old = memory.get(turn)
        is_reply = isinstance(old, Observation) and old.speaker == self._assistant
        # Old words must not undo what was said later about the same thing.
        is_still_news = bool(self._facts and not self._facts.have_changed(old))
        with memory.batch():
            fields: dict[str, Any] = {}
            if is_reply:
                found = self._quoted(text, [], besides=old.id)
                fields["quotes"] = [ref for each in found for ref in each.refs]
            ended = memory.correct(turn, text, **fields).changed
            new = cast(Observation, memory.get(turn))
        if self._facts and is_still_news and not is_reply:
            self._facts.draw_from(new, ended)
        self._summarise()
        return new

    def context(
        self,
        *,
        max_chars: int = _MAX_CHARS,
        include: Iterable[HasContext] = (),
        min_similarity: float | None = None,
    ) -> Context:
        """The prompt for the last turn heard: standing facts, relevant records and recent turns.

        Args:
            max_chars: The most characters that the text may have.
            include: Ledgers whose tables come first, in up to a third of the room.
            min_similarity: As for `Memory.search`.
        """
        max_chars, others = check.count("max_chars", max_chars), check.items("include", include)
        self._summarise()
        return self._prompt(max_chars, others, min_similarity)

    def _prompt(
        self, max_chars: int, others: Iterable[HasContext], min_similarity: float | None
    ) -> Context:
        context, shown = prompt(
            self._memory, self._thread, self._assistant, max_chars, others, min_similarity
        )
        self._shown = [*(self._shown or []), *shown]
        return context

    def _quoted(self, text: str, shown: list[Quotable], besides: str = "") -> list[Quotable]:
        text = check.text("text", text)
        return quoted(self._memory, text, shown, self._assistant, self._is_strict, besides)

    def _store(self, call: str, text: str, fields: dict[str, Any]) -> Observation:
        if "thread" in fields:
            raise InvalidInput("a turn's thread is the conversation's")
        with refused_as(call):
            return self._memory.observe(check.text("text", text), thread=self._thread, **fields)

    def _summarise(self) -> None:
        if self._summaries:
            self._summaries.refresh()


def _function(name: str, given: Callable[..., Any]) -> Callable[..., Any]:
    if not callable(given):
        raise check.wrong_type(name, "a function", given)
    if inspect.iscoroutinefunction(given):
        raise InvalidInput(f"{name} must not be async; use the conversation in `AsyncMemory.run`")
    return given
