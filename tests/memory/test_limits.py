"""At the limits everything works. `make bench` goes to the sizes that take longer."""

import io

import pytest

from topophase import InvalidInput, Memory, export_file, import_file
from topophase.memory.memory import engine_of


@pytest.fixture
def memory():
    with Memory() as opened:
        yield opened


def test_a_chain_of_ten_thousand_summaries(memory):
    with memory.batch():
        last = memory.observe("wombat", id="root", source="x")
        for n in range(10_000):
            last = memory.derive("summary", f"wombat {n}", sources=[last], loss="more")
    assert [each.id for each in memory.trace(last).evidence] == ["root"]
    assert len(memory.connections(last).drawn_from) == 10_000
    assert len(memory.correct("root", "other").changed) == 10_000
    assert memory.forget("root").erasure == "complete"
    assert b"wombat" not in engine_of(memory).store.image()


def test_ten_thousand_members_and_no_more(memory):
    with memory.batch():
        members = [memory.observe("part", source="x").id for _ in range(10_001)]
    with pytest.raises(InvalidInput, match="limit of 10,000"):
        memory.assemble(members)
    idea = memory.assemble(members[1:])
    idea = memory.crystallize(idea, "whole", uncertainty="some", falsifiers=["any"])
    view = memory.derive("summary", "whole", sources=members[1:], loss="all")
    assert memory.forget(members[-1]).changed == (idea.id, view.id)


def deep(levels):
    return {"in": deep(levels - 1)} if levels else "bottom"


@pytest.mark.parametrize(
    "content", ["\0", "a\0b\u2028\ufeff\x1a", "\0" * 10**6, "😀" * 10**6, deep(32)], ids=range(5)
)
def test_awkward_content_survives_cold_and_an_export(memory, content):
    id = "i" * 256
    memory.observe(content, id=id, speaker="a\0b", thread="a\0b")
    assert (len(memory.timeline(thread="a\0b")), memory.timeline(thread="a")) == (1, [])
    memory.move(id, "cold")
    export_file(memory, file := io.BytesIO())
    import_file(copy := memory.scope("copy"), io.BytesIO(file.getvalue()))
    copy.restore(id)
    assert (copy.get(id).content, copy.get(id).speaker) == (content, "a\0b")
