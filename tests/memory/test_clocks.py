"""Hosts whose clocks differ by up to a minute agree on what is current."""

import logging
from datetime import UTC, datetime, timedelta

import pytest

from topophase import Ledger, Memory
from topophase.memory import clock as clocks


@pytest.fixture(params=[0.000001, 1, 60])
def hosts(request, shared, clock):
    lag = timedelta(seconds=request.param)
    with (
        Memory(shared, clock=clock) as ahead,
        Memory(shared, clock=lambda: clock() - lag) as behind,
    ):
        yield ahead, behind


def test_a_host_that_is_behind_serves_the_new_fact(hosts, clock):
    ahead, behind = hosts
    old = ahead.observe("lives in Lisbon", source="x")
    view = ahead.derive("summary", "lives by the Tagus", sources=[old], loss="all")
    clock.advance(days=1)
    assert behind.get(old).status == "current"  # And so it is in the cache.
    new = ahead.update(old, "lives in Porto")
    assert [hit.id for hit in behind.search("lives")] == [new.id]
    assert [hit.id for hit in behind.search("lives", as_of=behind.now())] == [new.id]
    assert behind.context("lives").text == ahead.context("lives").text
    for record in (old, view, new) * 2:
        assert behind.get(record.id) == ahead.get(record.id)


def test_a_host_that_is_behind_can_change_what_was_just_written(hosts, clock):
    ahead, behind = hosts
    first = ahead.observe("lives in Lisbon", source="x")
    clock.advance(days=1)
    second = ahead.update(first, "lives in Porto")
    behind.correct(second, "lives in Oporto")
    clock.advance(days=1)
    ahead.observe("another fact", source="x")
    third = behind.update(second.id, "lives in Faro")
    for host in hosts:
        assert [hit.id for hit in host.search("lives")] == [third.id]
    times = [entry.at for entry in behind.audit()]
    assert times == sorted(times)


def test_a_ledger_reads_the_same_on_both(hosts, clock):
    ahead, behind = hosts
    Ledger(ahead, "stock").set("pears", 1, valid_from=clock())
    Ledger(behind, "stock").add("pears", 1)
    assert [Ledger(host, "stock").table() for host in hosts] == [{"pears": 2}] * 2


def test_each_scope_has_its_own_time(hosts, clock):
    ahead, behind = hosts
    ahead.observe("here", source="x")
    other = behind.scope("other")
    assert other.observe("there", source="x").occurred_at == other.now() < behind.now() == clock()


def test_one_write_from_the_far_future_does_not_expire_the_rest(path, caplog):
    clocks._warn_once.cache_clear()
    tomorrow = datetime.now(UTC) + timedelta(days=1)
    with Memory(path) as memory, Memory(path, clock=lambda: tomorrow + timedelta(days=1)) as wrong:
        offer = memory.observe("an offer", source="x", valid_to=tomorrow)
        wrong.observe("from the future", source="x")
        with caplog.at_level(logging.WARNING):
            assert [memory.get(offer).status for _ in range(2)] == ["current"] * 2
    assert caplog.text.count("over a minute behind") == 1
