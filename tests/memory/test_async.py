import asyncio
import inspect
import threading

import pytest

from topophase import AsyncMemory, Memory, NotFound, StorageError


def play(test, target, **options):
    async def main():
        async with asyncio.timeout(60), AsyncMemory(target, **options) as memory:
            await test(memory)

    asyncio.run(main())


async def ids(memory):
    return [record.id for record in await memory.records(limit=9999)]


def test_it_has_every_operation_with_the_same_arguments():
    for name in {name for name in dir(Memory) if name[0] != "_"} - {"batch", "scope", "close"}:
        method = getattr(AsyncMemory, name)
        assert inspect.iscoroutinefunction(method)
        assert inspect.signature(method) == inspect.signature(getattr(Memory, name))


def test_other_tasks_wait_for_a_batch_and_are_not_undone_with_it(target):
    async def test(memory):
        others = []

        async def undone():
            async with memory.batch():
                await memory.observe("undone", id="a", source="x")
                others.extend(
                    asyncio.create_task(memory.observe("kept", source="x")) for _ in range(20)
                )
                await asyncio.sleep(0.01)
                assert await ids(memory) == ["a"]
                assert target is None or await asyncio.create_task(ids(memory)) == []
                raise KeyError

        with pytest.raises(KeyError):
            await undone()
        assert len(await asyncio.gather(*others)) == len(await ids(memory)) == 20
        with pytest.raises(NotFound):
            await memory.scope("other").get(others[0].result().id)

    play(test, target)


def test_the_loop_runs_while_a_call_is_stuck(target):
    started, go_on = threading.Event(), threading.Event()

    def slow(texts):
        started.set()
        assert go_on.wait(30)
        return [[1]] * len(texts)

    async def test(memory):
        writing = asyncio.create_task(memory.observe("slow", id="a", source="x"))
        await asyncio.to_thread(started.wait)
        assert (await ids(memory), writing.done()) == (["a"], False)
        go_on.set()
        await writing

    play(test, target, embedder=slow)


def test_a_cancelled_call_or_batch_is_whole_or_absent(target):
    async def write(memory, name):
        items = [{"content": "part", "source": "x"}] * 2
        if name % 2:
            await memory.observe_group(items, id=f"g{name}")
            return
        async with memory.batch():
            for part in (".0", ".1", "~1"):
                await memory.observe("part", id=f"g{name}{part}", source="x")

    async def test(memory):
        for name in range(120):
            task = asyncio.create_task(write(memory, name))
            await asyncio.sleep(name / 30_000)
            for _ in range(1 + name % 3):
                task.cancel()
                await asyncio.sleep(0)
            await asyncio.wait([task])
        await write(memory, 998)
        found = await ids(memory)
        assert {sum(f"g{n}{part}" in found for part in (".0", ".1", "~1")) for n in range(999)} == {
            0,
            3,
        }

    play(test, target)


def test_it_closes_only_what_it_opened(memory):
    async def main():
        async with AsyncMemory(memory) as borrowed:
            await borrowed.observe("kept", id="a", source="x")
        with pytest.raises(StorageError, match="closed"):
            await borrowed.get("a")

    asyncio.run(main())
    assert memory.get("a").content == "kept"


def test_it_calls_a_subclasss_own_methods():
    class Redacting(Memory):
        def observe(self, content, **fields):
            return super().observe(content.replace("secret", "***"), **fields)

    async def test(memory):
        for each in (memory, memory.scope("other")):
            assert (await each.observe("a secret", source="x")).content == "a ***"

    with Redacting() as memory:
        play(test, memory)
