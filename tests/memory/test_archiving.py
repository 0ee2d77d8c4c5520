from datetime import timedelta

import pytest

NINETY_DAYS = timedelta(days=90)


def ids(records):
    return [each.id for each in records]


@pytest.mark.parametrize(("keep_used", "moved"), [(False, "a b c d"), (True, "c d")])
def test_what_is_quoted_or_drawn_on_can_be_kept(memory, clock, keep_used, moved):
    for id in "abcd":
        memory.observe(id, id=id, source="x")
    memory.observe("long ago", source="x", quotes=["c"], tier="cold")
    clock.advance(days=100)
    memory.observe("lately", source="x", quotes=["a"])
    memory.derive("summary", "lately", sources=["b"], loss="all")
    memory.assemble(["d"])
    assert memory.rebalance(cold_after=NINETY_DAYS, keep_used=keep_used).changed == (
        *moved.split(),
    )


def test_slices_move_everything_once_across_pages(memory, clock):
    with memory.batch():
        for n in range(7):
            memory.observe("x" * 200_000, id=str(n), source="x")
    clock.advance(days=100)
    options = {"cold_after": NINETY_DAYS, "where": {"id": {"$ne": "1"}}}
    slices = [memory.rebalance(limit=limit, **options).changed for limit in (0, 4, 4, 4)]
    assert slices == [(), ("0", "2", "3", "4"), ("5", "6"), ()]


def test_cold_matches_are_named_without_their_text(memory):
    turns = {"ask": "Which instrument?", "say": "Cello", "far": "Bye"}
    for id, text in turns.items():
        memory.observe(text, id=id, speaker="ann", thread="talk", tier="cold")
    memory.observe("An instrument", id="private", source="x", tier="cold", consent=["present"])
    memory.observe("An instrument", source="x", tier="cold", valid_to="2020-01-01T00:00:00Z")
    assert memory.search("instrument") == []
    hits = memory.search("instrument", include_cold=True)
    assert [(hit.id, hit.text, hit.record.speaker) for hit in hits] == [
        ("ask", None, None),
        ("say", None, None),
        ("far", None, None),
    ]
    assert memory.search("instrument", include_cold=True, where={"speaker": "ann"}) == []
    memory.restore(hits[1])
    assert memory.search("cello")[0].text == "Cello"


@pytest.mark.parametrize("within", [{}, {"thread": "talk"}])
def test_a_timelines_limit_counts_only_what_is_readable(memory, within):
    for n in range(12):
        consent = "all" if n in (3, 5, 7) else []
        memory.observe("x", id=str(n), source="x", thread="talk", consent=consent)
    assert ids(memory.timeline(limit=2, **within)) == ["3", "5"]
    assert ids(memory.timeline(limit=2, latest=True, **within)) == ["5", "7"]
    assert len(memory.timeline(limit=9, **within)) == 3
    assert memory.timeline(limit=0, **within) == []
