import asyncio
import json
import sys

from mcp import Client, StdioServerParameters

from topophase import Ledger, Memory


def serving(path, scope="ann"):
    arguments = ["-m", "topophase", "mcp", "--db", str(path), "--scope", scope]
    return Client(StdioServerParameters(command=sys.executable, args=arguments))


async def call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    return result.structured_content


async def refused(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error
    return result.content[0].text


def test_every_tool_through_the_real_client(path):
    with Memory(path, scope="bob") as other:
        other.observe("Bob lives in Oslo", id="bobs", source="x")

    async def main():
        async with serving(path) as client:
            tools = {tool.name: tool for tool in (await client.list_tools()).tools}
            assert "scope" not in json.dumps([tool.input_schema for tool in tools.values()])
            assert "Oslo" not in str(await client.call_tool("search", {"query": "lives"}))
            assert "'dry_run'" in await refused(client, "forget", id="bobs", dryRun=True)
            assert "Find the right id" in await refused(client, "forget", id="bobs")

            await call(client, "remember", id="home", content="Lives in Lisbn", speaker="ann")
            old = (await call(client, "context", query="lives"))["sources"]
            assert (await call(client, "correct", id="home", content="Lives in Lisbon"))[
                "version"
            ] == 2
            guess = {"content": "A local", "kind": "system_inference", "uncertainty": "some"}
            assert "Read the current" in await refused(
                client, "remember", **guess, derived_from=old
            )
            await call(client, "remember", id="guess", **guess, derived_from=[["home", 2]])

            insight = {"id": "idea", "members": ["home"], "statement": "Likes trams"}
            assert "uncertainty" in await refused(client, "propose_insight", **insight)
            await call(
                client, "propose_insight", **insight, uncertainty="a hunch", falsifiers=["says not"]
            )
            denial = {"kind": "user_self_report", "speaker": "ann", "contradicts": "home"}
            await call(client, "remember", id="no", content="I do not", **denial)
            assert (await call(client, "trace", id="idea"))["counterevidence"][0]["id"] == "no"
            assert (await call(client, "retract_insight", id="idea", how="reject", by="no"))[
                "blocked"
            ]

            await call(
                client, "update", id="home", content="Lives in Porto", at="2020-01-01T00:00Z"
            )
            (hit,) = (await call(client, "search", query="lives", as_of="2019-01-01T00:00Z"))[
                "hits"
            ]
            assert hit["content"] == "Lives in Lisbon"
            assert "offset" in await refused(client, "search", query="x", as_of="2019-01-01")
            await call(client, "withdraw", id="no", uses="all")
            assert (await call(client, "forget", id="guess", dry_run=True))["drawn_from"] == [
                "home"
            ]
            assert (await call(client, "forget", id="home"))["erasure"] == "complete"

            for text in ('["a"]', "null", "7"):  # Text stays text, even if it looks like JSON.
                note = await call(client, "remember", content=text, thread=text)
                await call(client, "correct", id=note["id"], content='{"a": 1}')
                assert (note["content"], note["thread"]) == (text, text)
                written = await call(
                    client, "write_ledger", ledger="l", op="set", slot="t", text=text
                )
                assert written["content"] == {"value": text}
            await call(client, "write_ledger", ledger="l", op="set", slot="a", number=1)
            await call(client, "write_ledger", ledger="l", op="copy", slot="b", from_slot="a")
            await call(client, "correct", id=written["id"], content='{"value": [2]}')
            read = await call(client, "read_ledger", ledger="l", explain="b")
            assert (read["table"], len(read["updates"])) == ({"t": [2], "a": 1, "b": 1}, 2)
            assert "b = 1" in (await call(client, "context", query="x", ledgers=["l"]))["text"]

    asyncio.run(main())


def test_a_model_can_look_around_and_keep_up_with_changes(path):
    with Memory(path, scope="ann") as memory, memory.batch():
        memory.observe("Secret", id="a", source="x", consent=["present"])
        Ledger(memory, "owners").set("billing", "Mina")
        counts = Ledger(memory, "counts")
        first = counts.set("visits", 0)
        for _ in range(150):
            counts.add("visits", 1)

    async def main():
        async with serving(path) as client:
            when = {"occurred_at": "2020-01-01T00:00:00Z", "valid_to": "2999-01-01T00:00:00Z"}
            home = await call(client, "remember", id="home", content="In Lisbn", **when)
            assert when.items() <= home.items()
            await call(client, "remember", id="reply", content="Lisbn it is", quotes=["home"])
            await call(client, "remember", id="job", content="Works in Porto")
            await call(client, "correct", id="home", content="In Lisbon")
            found = await call(client, "get", id="home")
            assert [found["earlier"][0]["content"], found["record"]["version"]] == ["In Lisbn", 2]
            assert (await call(client, "get", id="reply"))["record"]["overtaken"]

            page = await call(client, "list_records", limit=1)
            rest = await call(client, "list_records", after=page["next"])
            assert [each["id"] for each in page["records"] + rest["records"]] == ["home", "job"]

            second = await call(client, "update", id="home", content="In Faro")
            third = await call(client, "update", id=second["id"], content="In Porto")
            for tool, more in {"correct": {"content": "x"}, "end": {}}.items():
                assert third["id"] in await refused(client, tool, id="home", **more)
            assert (await call(client, "end", id="job"))["blocked"] == ["expired"]
            left = (await call(client, "forget", id=third["id"]))["remaining"]
            assert set(left) == {"home", second["id"], "job"}

            assert (await call(client, "list_ledgers"))["ledgers"] == ["counts", "owners"]
            context = await call(client, "context", query="visits", ledgers=["counts"])
            assert (context["refs"], "note" in context) == ([], True)
            await call(client, "remember", id="told", content="150 visits", ledgers=["counts"])
            assert (await call(client, "forget", id=first.id))["changed"] == ["told"]
            assert "mentions" not in [tool.name for tool in (await client.list_tools()).tools]

    asyncio.run(main())


def test_two_servers_on_one_file_with_parallel_calls(path):
    async def main():
        async with serving(path) as one, serving(path) as other:
            count = {"ledger": "l", "slot": "n"}
            await call(one, "write_ledger", **count, op="set", number=0)
            calls = [
                call(c, "write_ledger", **count, op="add", number=1) for c in [one, other] * 20
            ]
            calls += [call(c, "remember", content="a note") for c in [one, other] * 10]
            *_, last = await asyncio.gather(*calls)
            assert (await call(other, "read_ledger", ledger="l"))["table"] == {"n": 40}
            assert len((await call(one, "search", query="note", limit=99))["hits"]) == 20
            await call(other, "forget", id=last["id"])
            assert len((await call(one, "search", query="note", limit=99))["hits"]) == 19

    asyncio.run(main())
