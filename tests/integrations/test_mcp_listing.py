"""What a client is told about the tools, and whether it is true."""

import asyncio

import pytest
from jsonschema import Draft7Validator, Draft202012Validator
from mcp import Client

from topophase import Ledger, Memory
from topophase.integrations.mcp import server

# A call of each tool that does as much as the tool can, on the records of `furnished`.
CALLS = {
    "search": {"query": "lives", "where": {"speaker": "ann"}},
    "context": {"query": "lives", "ledgers": ["owners"]},
    "list_records": {"limit": 1},
    "get": {"id": "home"},
    "list_ledgers": {},
    "end": {"id": "home"},
    "trace": {"id": "idea"},
    "read_ledger": {"ledger": "owners", "explain": "billing"},
    "remember": {"content": "In Oslo", "contradicts": "home", "quotes": [["home", 1], "home"]},
    "propose_insight": {
        "members": [["home", 1]],
        "statement": "Likes hills",
        "uncertainty": "a hunch",
        "falsifiers": ["says not"],
    },
    "update": {"id": "home", "content": "Lives in Porto"},
    "write_ledger": {"ledger": "owners", "op": "set", "slot": "billing", "text": "Omar"},
    "correct": {"id": "home", "content": "Lives in Porto"},
    "withdraw": {"id": "home", "uses": ["derive"]},
    "forget": {"id": "home"},
    "retract_insight": {"id": "idea", "how": "reopen"},
}


@pytest.fixture
def furnished(clock):
    with Memory(clock=clock) as memory:
        memory.observe("Lives in Lisbon", id="home", speaker="ann")
        memory.assemble(["home"], id="idea")
        memory.crystallize("idea", "Likes trams", uncertainty="a hunch", falsifiers=["says not"])
        Ledger(memory, "owners").set("billing", "Mina")
        clock.advance(minutes=1)
        yield memory


def ask(memory, request):
    async def main():
        async with Client(server(memory)) as client:
            return await request(client)

    return asyncio.run(main())


def listed(memory):
    return {tool.name: tool for tool in ask(memory, lambda client: client.list_tools()).tools}


def called(memory, name, arguments):
    return ask(memory, lambda client: client.call_tool(name, arguments))


def schemas_in(schema):
    yield schema
    inner = [*schema.get("properties", {}).values(), *schema.get("anyOf", ())]
    for each in [*inner, *filter(None, [schema.get("items")])]:
        yield from schemas_in(each)


@pytest.mark.parametrize("draft", [Draft7Validator, Draft202012Validator])
def test_each_schema_suits_a_strict_client_of_an_old_or_a_new_draft(furnished, draft):
    tools = listed(furnished)
    assert tools.keys() == CALLS.keys()
    keywords = {*Draft7Validator.META_SCHEMA["properties"]} - {"$ref"}
    for name, tool in tools.items():
        for schema in (tool.input_schema, tool.output_schema):
            draft.check_schema(schema)
            for each in schemas_in(schema):
                assert each.keys() <= keywords
                assert each.get("type") != "array" or each["items"]
        assert draft(tool.input_schema).is_valid(CALLS[name])
        assert not draft(tool.input_schema).is_valid(CALLS[name] | {"other": 1})


def test_each_tool_and_parameter_is_described_in_whole_sentences(furnished):
    for tool in listed(furnished).values():
        parameters = tool.input_schema["properties"].values()
        for words in [tool.description, *(each["description"] for each in parameters)]:
            assert words.endswith(".")
            assert "\n" not in words
            assert "Args:" not in words


@pytest.mark.parametrize("name", CALLS)
def test_the_hints_say_what_a_tool_does(furnished, name):
    def known():
        table = Ledger(furnished, "owners").table()
        return {record.id: record for record in furnished.records()} | table

    hints, before = listed(furnished)[name].annotations, known()
    assert not called(furnished, name, CALLS[name]).is_error
    after = known()
    assert hints.read_only_hint == (after == before)
    assert bool(hints.destructive_hint) == any(after[key] != before[key] for key in before)


@pytest.mark.parametrize("ref", [[1, "home"], ["home"], ["home", 1, 1]])
def test_a_ref_that_is_no_id_and_version_is_refused(furnished, ref):
    result = called(furnished, "propose_insight", {"members": [ref]})
    assert result.is_error
    assert "members" in result.content[0].text


@pytest.mark.parametrize("keys", [["dryRun", "why", "also"], ["why", "also", "dryRun"]])
def test_unknown_arguments_are_all_named_in_one_order(furnished, keys):
    result = called(furnished, "forget", {"id": "home", **dict.fromkeys(keys, True)})
    assert result.content[0].text.splitlines() == [
        "unknown argument 'also'; expected id, dry_run",
        "unknown argument 'dryRun'; did you mean 'dry_run'?",
        "unknown argument 'why'; expected id, dry_run",
        "Nothing was changed.",
    ]
    assert not furnished.get("home").blocked
