"""Several users at once, on one event loop.

python examples/async_chat.py
"""

import asyncio

from topophase import AsyncMemory, Ledger


async def chat(memory, user, city):
    async with memory.batch():
        said = await memory.observe(f"I live in {city}", kind="user_self_report", speaker=user)
        await memory.run(lambda own: Ledger(own, "profile").set("city", city, quotes=[said]))
    return f"{user}: {(await memory.search('live'))[0].text}"


async def main():
    async with AsyncMemory() as store:
        cities = {"ann": "Lisbon", "bob": "Oslo"}
        replies = await asyncio.gather(
            *(chat(store.scope(u), u, city) for u, city in cities.items())
        )
    print(*replies, sep="\n")


asyncio.run(main())
