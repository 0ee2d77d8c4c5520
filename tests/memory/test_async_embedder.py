"""An async embedder is awaited: by `AsyncMemory` on the caller's loop."""

import asyncio
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from functools import partial

import pytest

from topophase import AsyncMemory, Memory

REQUEST = ContextVar("request")


def pets(texts):
    return [[float("cat" in text or "kitten" in text), 0.1] for text in texts]


async def embed(texts):
    await asyncio.sleep(0)
    return pets(texts)


class Client:
    async def __call__(self, texts):
        return await embed(texts)


class Reply:
    """An awaitable that is no coroutine."""

    def __init__(self, texts):
        self.texts = texts

    def __await__(self):
        return embed(self.texts).__await__()


class Gated:
    """Waits at any text that says "slow", until it is let go."""

    def __init__(self):
        self.started, self.go_on, self.cancelled = (asyncio.Event() for _ in range(3))

    async def __call__(self, texts):
        if any("slow" in text for text in texts):
            self.started.set()
            try:
                await self.go_on.wait()
            except asyncio.CancelledError:
                self.cancelled.set()
                raise
        return await asyncio.to_thread(pets, texts)


DECLARED = [embed, Client(), Client().__call__, partial(embed), partial(Client())]


def play(test, target, embedder):
    async def main():
        async with asyncio.timeout(60), AsyncMemory(target, embedder=embedder) as memory:
            await test(memory)

    asyncio.run(main())


@pytest.mark.parametrize("embedder", [*DECLARED, lambda texts: embed(texts), Reply])
def test_it_embeds_writes_batches_and_queries(target, embedder):
    async def test(memory):
        await memory.observe("We got a kitten", id="one", source="x")
        async with memory.batch():
            await memory.observe("Taxes are due", source="x")
            assert (await memory.search("cat"))[0].id == "one"
        await memory.scope("bob").observe("My kitten", source="x")
        assert not await memory.backlog()
        assert (await memory.scope("bob").search("cat"))[0].text == "My kitten"

    play(test, target, embedder)


def test_it_runs_on_the_loop_and_in_the_context_of_each_caller():
    seen = set()

    async def noting(texts):
        seen.add((asyncio.get_running_loop(), REQUEST.get()))
        return pets(texts)

    async def write(name):
        REQUEST.set(name)
        await memory.observe(name, source="x")
        return asyncio.get_running_loop(), name

    memory = AsyncMemory(embedder=noting)
    callers = {asyncio.run(write("first")), asyncio.run(write("second"))}
    asyncio.run(memory.close())
    assert seen == callers


def test_cancelling_a_write_cancels_its_embedding_and_leaves_a_backlog(target):
    gated = Gated()

    async def test(memory):
        items = [{"content": "slow", "source": "x"}] * 2
        writing = asyncio.create_task(memory.observe_group(items))
        await gated.started.wait()
        writing.cancel()
        await gated.cancelled.wait()
        assert (await memory.backlog()).missing == 2
        gated.go_on.set()
        assert not await memory.reindex()

    play(test, target, gated)


def test_a_batch_that_is_cancelled_in_a_search_is_undone_and_lets_others_write(target):
    gated = Gated()

    async def batch(memory):
        async with memory.batch():
            await memory.observe("undone", source="x")
            await memory.search("slow")

    async def test(memory):
        await memory.observe("before", source="x")
        task = asyncio.create_task(batch(memory))
        await gated.started.wait()
        task.cancel()
        await memory.observe("after", source="x")
        assert {each.content for each in await memory.records()} == {"before", "after"}

    play(test, target, gated)


def test_close_waits_for_an_embedder_that_needs_the_loops_only_thread(path):
    gated = Gated()

    async def test(memory):
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(1))
        writing = asyncio.create_task(memory.observe("slow", source="x"))
        await gated.started.wait()
        closing = asyncio.create_task(memory.close())
        for _ in range(3):  # Turns enough for `close` to take a thread.
            await asyncio.sleep(0)
        gated.go_on.set()
        await asyncio.gather(writing, closing)

    play(test, path, gated)
    with Memory(path, embedder=pets) as memory:
        assert (len(memory.records()), memory.backlog().missing) == (1, 0)


@pytest.mark.parametrize("run", ["asyncio.run", "asyncio.new_event_loop().run_until_complete"])
def test_a_program_can_end_while_its_embedder_hangs(run):
    program = f"""
import asyncio
from topophase import AsyncMemory

async def main():
    started = asyncio.Event()

    async def hang(texts):
        started.set()
        await asyncio.Event().wait()

    main.task = asyncio.create_task(AsyncMemory(embedder=hang).observe("cat", source="x"))
    await started.wait()

{run}(main())
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=60)
    assert done.returncode == 0


def test_a_plain_memory_awaits_it_always_on_one_loop():
    loops = set()

    async def noting(texts):
        loops.add(asyncio.get_running_loop())
        return pets(texts)

    async def from_a_task():
        return memory.search("kitten")

    with Memory(embedder=noting) as memory:
        cat = memory.observe("cat", source="x")
        assert [hit.id for hit in asyncio.run(from_a_task())] == [cat.id]
        assert len(loops) == 1
        assert asyncio.run(AsyncMemory(memory).search("kitten"))[0].id == cat.id
        assert len(loops) == 2
