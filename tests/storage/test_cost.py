"""Counted in SQLite's own instructions, so the result does not depend on the machine."""

from topophase import Memory
from topophase.memory.memory import engine_of
from topophase.tapes.lines import WRITES


def work(size):
    with Memory() as memory:
        with memory.batch():
            for n in range(size):
                fact = memory.observe(f"filler {n}", source="x", thread="other")
                memory.derive("summary", "filler", sources=[fact], loss="all")
                memory.scope("neighbour").observe("needle", source="x")
        ticks = []
        engine_of(memory).store._writer._handle.connection.set_progress_handler(
            lambda: bool(ticks.append(1)), 1
        )
        fact = memory.observe("needle", source="x", thread="mine")
        idea = memory.assemble([fact])
        memory.crystallize(idea, "stated", uncertainty="some", falsifiers=["any"])
        memory.derive("summary", "short", sources=[idea], loss="all")
        assert len(memory.search("needle")) == len(memory.timeline(thread="mine")) == 1
        memory.trace(idea)
        memory.records(limit=3)
        memory.reopen(idea)
        memory.disperse(idea)
        cue, said = memory.observe_group(
            [
                {"content": "then", "source": "x"},
                {"content": "no", "kind": "user_self_report", "speaker": "ann"},
            ]
        )
        memory.observe_all([{"content": "one of many", "source": "x"}])
        memory.relate("cue", cue, fact)
        memory.reject(memory.gather(cue, at_least=1).candidate, by=said)
        news = memory.update(cue, "now", valid_to="2100-01-01T00:00:00Z")
        memory.extend(news, None)
        memory.observe("a reply", source="x", quotes=[news])
        memory.end(news)
        assert len(memory.timeline(thread="other", limit=2, latest=True)) == 2
        memory.context("needle")
        memory.forget_all([news, said])
        memory.move(fact, "cold")
        memory.restore(fact)
        memory.correct(fact, "pin")
        memory.withdraw(fact, ["share"])
        memory.forget(fact)
        spent = len(ticks)
        # The audit has these three as the operations that they are made of.
        made = {entry.op for entry in memory.audit()} | {"observe_all", "observe_group", "gather"}
        assert set(WRITES) - made == {"rebalance", "forget_scope"}
        return spent


def test_work_depends_on_what_is_touched_and_not_on_the_size_of_the_store():
    assert work(1000) < 1.5 * work(10)
