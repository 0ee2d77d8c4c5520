"""The files that other programs write. All the data here is made up."""

import copy
import io
import json
import tracemalloc
from datetime import UTC, datetime

import pytest

from topophase import AlreadyExists, InvalidInput, Memory, Refused, import_file
from topophase.files import json_rows, source

T = 1_710_000_000
UUID = "0a1b2c3d-0000-4000-8000-00000000000"
ROOT = "00000000-0000-4000-8000-000000000000"


@pytest.fixture
def memory():
    with Memory() as opened:
        yield opened


def load(memory, *values, **options):
    text = "\n".join(json.dumps(value) for value in values)
    return import_file(memory, io.BytesIO(text.encode()), **options)


def said(memory):
    return [(each.speaker, each.content) for each in memory.timeline()]


def texts(memory):
    return [each.content for each in memory.timeline()]


def gpt(role, *parts, time=T, **more):
    content = {"content_type": "text", "parts": list(parts)}
    return {"author": {"role": role}, "create_time": time, "content": content} | more


def chat(*messages, id="c", prefix="m"):
    mapping, parent = {"root": {"message": None, "parent": None}}, "root"
    for number, message in enumerate(messages, 1):
        mapping[f"{prefix}{number}"] = {"message": message, "parent": parent}
        parent = f"{prefix}{number}"
    return {
        "title": "Kilns",
        "create_time": T - 5,
        "mapping": mapping,
        "current_node": parent,
        "id": id,
    }


def claude(id, sender, parent, *blocks, second=0, **more):
    time = f"2025-04-01T09:00:0{second}Z"
    content = [{"type": "text", "text": each} if isinstance(each, str) else each for each in blocks]
    message = {"uuid": id, "sender": sender, "text": "flat", "content": content, "created_at": time}
    return message | {"parent_message_uuid": parent} | more


def fact(id, text, user="ann", **more):
    row = {"id": id, "memory": text, "hash": "x", "metadata": None, "user_id": user}
    return row | {"created_at": "2025-01-01T10:00:00-08:00", "updated_at": None} | more


CHATGPT = chat(
    gpt("system", "", metadata={"is_visually_hidden_from_conversation": True}),
    gpt("user", content={"content_type": "user_editable_context", "user_profile": "A potter"}),
    gpt(
        "user",
        {"content_type": "image_asset_pointer", "asset_pointer": "file-service://a"},
        "What glaze is this?",
        metadata={"attachments": [{"mime_type": "image/png"}, {"mime_type": "application/pdf"}]},
    ),
    gpt("assistant", content={"content_type": "thoughts", "thoughts": [{"content": "Green"}]}),
    gpt("assistant", content={"content_type": "code", "text": "search()"}, recipient="web"),
    gpt("tool", content={"content_type": "tether_quote", "text": "A page"}),
    gpt("assistant", "Unseen", weight=0.0),
    gpt("assistant", ""),
    gpt(
        "assistant",
        'It is \ue200entity\ue202["thing","celadon",0]\ue201 \ue200cite\ue202turn0search1\ue201.',
        time=None,
    ),
    gpt(
        "user",
        {"content_type": "audio_transcription", "text": "Thank you"},
        {"content_type": "audio_asset_pointer"},
        time=T + 1.5,
    ),
)
CLAUDE = {
    "uuid": "c",
    "name": "Kilns",
    "account": {"uuid": "ann"},
    "chat_messages": [
        claude("a", "human", ROOT, "How hot?", attachments=[{"file_name": "log.txt"}])
        | {"files": [{"file_name": "log.txt"}, {"file_name": "cone.JPG"}]},
        claude("b", "assistant", "a", "First try", second=1),
        claude(
            "c",
            "assistant",
            "a",
            {"type": "thinking", "thinking": "Hmm"},
            {"type": "tool_use", "name": "search"},
            {"type": "tool_result", "content": [{"type": "text", "text": "A page"}]},
            "Fire to ",
            {"type": "text", "text": "cone six", "citations": [{"url": "x"}]},
            ".",
            second=2,
        ),
    ],
}
ANSWER = {"type": "message", "id": "msg_1", "role": "assistant"} | {
    "content": [{"type": "output_text", "text": "Booked", "annotations": []}]
}
RESPONSES = [
    {"role": "user", "content": "Book Porto"},
    {"type": "reasoning", "id": "rs_1", "summary": [], "content": [{"text": "Hmm"}]},
    {"type": "function_call", "call_id": "1", "name": "book", "arguments": "{}"},
    {"type": "function_call_output", "call_id": "1", "output": "ok"},
    {"type": "web_search_call", "id": "ws_1", "status": "completed"},
    ANSWER,
    {"type": "message", "role": "user", "content": [{"type": "input_image", "image_url": "x"}]},
    {"type": "message", "role": "assistant", "content": [{"type": "refusal", "refusal": "No"}]},
]
RESPONSE = {"object": "response", "id": "resp_1", "created_at": T, "text": {"format": {}}} | {
    "conversation": {"id": "conv_1"},
    "output": RESPONSES[1:6],
}
LANGCHAIN = [
    {"type": "human", "data": {"content": "Yes", "id": None}},
    {"type": "ai", "data": {"content": "Sure?", "tool_calls": [{"name": "ask"}]}},
    {
        "lc": 1,
        "type": "constructor",
        "id": ["messages", "HumanMessage"],
        "kwargs": {"content": "Yes"},
    },
]
MEM0 = {
    "results": [fact("a", "Is vegan", role="user", actor_id="Ann", score=0.5), fact("b", "Rows")],
    "relations": [{"source": "ann", "relationship": "likes", "target": "tofu"}],
}
GRAPH = {
    "entities": [
        {"name": "Nora", "entityType": "person", "observations": ["Keeps bees", "Lives in Graz"]},
        {"name": "Co-op", "entityType": "shop", "observations": []},
    ],
    "relations": [{"from": "Nora", "to": "Co-op", "relationType": "works_at"}],
}
SAMPLES = {
    "chatgpt": [CHATGPT],
    "claude": [CLAUDE],
    "responses": RESPONSES,
    "response": RESPONSE,
    "page": {"object": "list", "data": RESPONSES[1:], "has_more": False},
    "langchain": LANGCHAIN,
    "flat": [{"type": "ai", "content": ["Hi"], "additional_kwargs": {}, "tool_calls": []}],
    "mem0": MEM0,
    "graph": GRAPH,
}
each_sample = pytest.mark.parametrize("sample", SAMPLES.values(), ids=SAMPLES)


def test_chatgpt_gives_what_was_shown_and_counts_the_rest(memory):
    report = load(memory, [CHATGPT])
    assert said(memory) == [
        ("user", "What glaze is this?"),
        ("assistant", "It is celadon."),
        ("user", "Thank you"),
    ]
    first, undated, _ = memory.timeline(thread="c")
    assert (first.id, first.kind, first.source) == ("chatgpt:c/m3", "user_self_report", "ChatGPT")
    assert undated.occurred_at == datetime.fromtimestamp(T, UTC)
    once = ["images", "attachments", "reasoning", "tool calls", "tool results", "citations"]
    assert report.dropped == {"hidden messages": 3, "audio and video": 1} | dict.fromkeys(once, 1)
    assert (report.without_text, report.ignored, report.warnings) == (3, ["title"], [])


@pytest.mark.parametrize(("last", "answer"), [("m2", "Old"), (None, "New"), ("gone", "New")])
def test_one_branch_is_followed(memory, last, answer):
    forked = chat(gpt("user", "Hi"), gpt("assistant", "Old", time=T + 1)) | {"current_node": last}
    forked["mapping"]["x"] = {"parent": "m1", "message": gpt("assistant", "New", time=T + 2)}
    assert load(memory, [forked]).dropped == {"messages on other branches": 1}
    assert texts(memory) == ["Hi", answer]


@pytest.mark.parametrize("last", ["m2", None])
def test_a_cycle_ends(memory, last):
    looped = chat(gpt("user", "One"), gpt("assistant", "Two")) | {"current_node": last}
    looped["mapping"]["m1"]["parent"] = "m2"
    assert load(memory, [looped]).added == 2


def test_a_long_chain_needs_no_recursion(memory):
    long = chat(gpt("user", "Hi"), *[gpt("system", "")] * 3000) | {"current_node": None}
    assert load(memory, [long]).added == 1


def test_conversations_may_repeat_ids(memory):
    both = [chat(gpt("user", "One"), id="a"), chat(gpt("user", "Two"), id="b")]
    assert load(memory, {"conversations": both}).added == 2


def test_a_forgotten_message_does_not_return_in_a_branched_chat(memory):
    first = chat(gpt("user", "Secret"), id="a", prefix=UUID)
    load(memory, [first])
    memory.forget(f"chatgpt:a/{UUID}1")
    load(memory, [first, chat(gpt("user", "Secret"), gpt("user", "More"), id="b", prefix=UUID)])
    assert texts(memory) == ["More"]


def test_a_changed_message_does_not_keep_out_the_new_ones(memory):
    load(memory, [chat(gpt("assistant", "Half \ud83d"))])
    report = load(memory, [chat(gpt("assistant", "Whole"), gpt("user", "Good")) | {"title": "New"}])
    assert (texts(memory), report.dropped) == (["Half \ufffd", "Good"], {"changed texts": 1})


def test_claude_gives_the_newest_branch_and_only_its_text(memory):
    report = load(memory, [CLAUDE])
    assert said(memory) == [("user", "How hot?"), ("assistant", "Fire to cone six.")]
    kinds = ["messages on other branches", "attachments", "images", "reasoning"]
    assert report.dropped == dict.fromkeys([*kinds, "tool calls", "tool results"], 1)


def test_claude_can_name_its_branch_or_have_none(memory):
    load(memory, [CLAUDE | {"current_leaf_message_uuid": "b"}])
    assert texts(memory) == ["How hot?", "First try"]
    old = [{"uuid": id, "sender": "human", "text": id} for id in "xy"]
    old[1]["content"] = [{"type": "image"}]
    load(other := memory.scope("old"), [CLAUDE | {"chat_messages": old}])
    assert texts(other) == ["x", "y"]


def test_responses_items(memory):
    report = load(memory, RESPONSES)
    assert said(memory) == [("user", "Book Porto"), ("assistant", "Booked"), ("assistant", "No")]
    assert report.dropped == {"reasoning": 1, "tool calls": 2, "tool results": 1, "images": 1}


def test_a_whole_response_dates_its_messages(memory):
    load(memory, RESPONSE, source="api")
    (record,) = memory.records()
    assert (record.id, record.thread, record.occurred_at.timestamp()) == ("msg_1", "conv_1", T)


@pytest.mark.parametrize("form", ["messages_to_dict", "dumpd", "model_dump"])
def test_what_langchain_itself_writes(memory, form):
    m = pytest.importorskip("langchain_core.messages")
    dump = {
        "messages_to_dict": m.message_to_dict,
        "dumpd": pytest.importorskip("langchain_core.load").dumpd,
        "model_dump": lambda message: message.model_dump(),
    }[form]
    call = {"name": "clock", "args": {}, "id": "1"}
    messages = [
        m.SystemMessage("Be brief"),
        m.HumanMessage(["Time?", {"type": "image_url", "image_url": {"url": "x"}}], name="Nora"),
        m.AIMessage([{"type": "tool_use", "id": "1", "input": {}}], tool_calls=[call]),
        m.ToolMessage("Noon", tool_call_id="1"),
        m.AIMessageChunk("It is", id="run"),
        m.AIMessageChunk(" noon", id="run"),
        m.ChatMessage("Right", role="critic"),
    ]
    report = load(memory, [dump(each) for each in messages])
    assert said(memory) == [
        ("system", "Be brief"),
        ("Nora", "Time?"),
        ("tool", "Noon"),
        ("assistant", "It is noon"),
        ("critic", "Right"),
    ]
    assert (report.dropped, report.without_text) == ({"images": 1, "tool calls": 1}, 1)


def test_a_log_with_no_ids_can_grow_and_repeat_itself(memory):
    load(memory, LANGCHAIN[:2])
    assert load(memory, LANGCHAIN).added == 1
    assert load(memory, LANGCHAIN, thread="another").added == 3


def test_a_graph_and_its_file_give_the_same_records(memory):
    load(memory, GRAPH)
    wanted = ["Nora: Keeps bees", "Nora: Lives in Graz", "Co-op: shop", "Nora works at Co-op"]
    assert texts(memory) == wanted
    assert not any("Nora" in each.id for each in memory.records())
    lines = [{"type": "entity"} | each for each in GRAPH["entities"]]
    report = load(memory, *lines, {"type": "relation"} | GRAPH["relations"][0])
    assert (report.added, report.already_there) == (0, 4)


def test_mem0(memory):
    report = load(memory, MEM0)
    first = memory.get("a")
    assert (first.content, first.speaker, first.kind) == ("Is vegan", "Ann", "user_self_report")
    assert (first.source, first.occurred_at.hour) == ("mem0", 18)
    assert report.dropped == {"graph relations": 1}
    assert load(memory, *MEM0["results"]).already_there == 2


def test_what_mem0_added_is_known_when_it_is_listed(memory):
    events = [{"id": "a", "memory": "Rows", "event": event} for event in ("ADD", "DELETE")]
    assert load(memory, {"results": events}).dropped == {"deleted memories": 1}
    assert load(memory, [fact("a", "Rows")]).already_there == 1


def test_a_memory_that_mem0_changed_is_corrected_once(memory):
    old, new = fact("a", "Rows"), fact("a", "Swims", updated_at="2025-02-01T00:00:00Z")
    assert [load(memory, [each]).added for each in (old, new, new, old)] == [1, 1, 0, 0]
    assert (texts(memory), memory.get("a").version) == (["Swims"], 2)
    memory.correct("a", "Dives")
    newest = fact("a", "Runs", updated_at="2025-03-01T00:00:00Z")
    assert (load(memory, [newest]).dropped, texts(memory)) == ({"changed texts": 1}, ["Dives"])
    with pytest.raises(AlreadyExists):
        load(memory, [fact("a", "Sails", user="bob")], columns={"metadata": "user_id"})
    memory.forget("a")
    assert (load(memory, [newest]).forgotten, texts(memory)) == (["a"], [])


@pytest.mark.parametrize(
    "file",
    [
        {"results": [fact("a", "Rows"), fact("b", "Sails", user="bob")]},
        [CLAUDE, CLAUDE | {"uuid": "d", "account": {"uuid": "bob"}}],
    ],
    ids=["mem0", "claude"],
)
def test_users_share_a_scope_only_if_asked(memory, file):
    with pytest.raises(InvalidInput, match=r"--column scope=user_id .*--column metadata=user_id"):
        load(memory, file)
    assert memory.scopes() == []
    assert load(memory, file, columns={"scope": "user_id"}).scopes == ["ann", "bob"]
    assert load(memory, file, columns={"scope": "user_id"}).added == 0
    together = load(memory, file, columns={"metadata": "user_id"})
    assert (together.scopes, together.warnings) == (["default"], [])


def test_a_later_import_does_not_bring_a_second_user(memory):
    load(memory, [fact("a", "Rows", user="someone")])
    with pytest.raises(InvalidInput, match="another user_id"):
        load(memory, [fact("b", "Sails", user="bob")])
    assert load(memory, [CLAUDE]).added == 2  # One person has another id in each program.


def test_any_rows_can_name_their_scopes(memory):
    table = b"id,text,User ID,scope\n1,One,7,x\n1,Two,8,x\n1,Three,,x\n"
    report = import_file(memory, io.BytesIO(table), columns={"scope": "user_id"})
    assert report.scopes == ["7", "8", "default"]
    assert memory.scope("8").get("1").metadata["scope"] == "x"
    assert ":4: rows such as this name no scope" in report.warnings[0]
    chats = [{"user_id": user, "messages": [{"role": "user", "content": "Hi"}]} for user in "ab"]
    assert load(memory, chats, columns={"scope": "user_id"}).scopes == ["a", "b"]
    assert "more than one user_id" in load(memory, chats).warnings[0]


@each_sample
def test_importing_again_adds_nothing_and_revives_nothing(memory, sample):
    added = load(memory, sample).added
    memory.forget(gone := memory.records()[0].id)
    report = load(memory, sample, source="again" if sample in (MEM0, GRAPH) else None)
    assert (report.added, report.already_there, report.forgotten) == (0, added - 1, [gone])


def places(value):
    keys = range(len(value)) if isinstance(value, list) else value
    for key in keys if isinstance(value, list | dict) else ():
        yield value, key
        yield from places(value[key])


@each_sample
def test_a_wrong_type_anywhere_is_read_or_refused_whole(memory, sample):
    sample, refusals = copy.deepcopy(sample), 0
    for holder, key in list(places(sample)):
        usual = holder[key]
        for holder[key] in (None, 7, "x", [[]], {"a": {}}):
            before = len(memory.scopes())
            try:
                load(memory.scope(str(before)), sample)
            except (InvalidInput, Refused):
                refusals += 1
                assert len(memory.scopes()) == before
        holder[key] = usual
    assert refusals


@pytest.mark.parametrize(
    "row",
    [
        {"type": "system"},
        {"type": "function_call", "call_id": "1"},
        {"type": "human", "speaker": "ann", "additional_kwargs": {}},
        {"memory": "16 GB", "user_id": "ann"},
        {"name": "Nora", "entityType": "person", "observations": ["x"]},
        {"results": [fact("a", "Rows")]},
    ],
)
def test_a_row_with_its_own_text_is_still_a_row(memory, row):
    load(memory, {"id": "r", "content": "Mine"} | row, source="form")
    (record,) = memory.records()
    assert (record.content, record.speaker) == ("Mine", row.get("speaker"))
    assert record.metadata == {key: value for key, value in row.items() if key != "speaker"}


def test_what_was_imported_with_options_is_already_there(memory):
    load(memory, MEM0["results"], columns={"content": "memory"}, source="old")
    assert load(memory, MEM0).already_there == 2
    metadata = {"type": "human", "name": "Nora", "additional_kwargs": {}}
    memory.observe("Hi", id="h", source="old", metadata=metadata)
    assert load(memory, {"id": "h", "content": "Hi"} | metadata).already_there == 1


def test_a_conversation_may_be_larger_than_a_row(memory, monkeypatch):
    monkeypatch.setattr(source, "MAX_ROW", 1000)
    large = chat(gpt("user", "x" * 400_000))
    assert load(memory, [large]).added == 1
    with pytest.raises(InvalidInput, match="over the limit"):
        load(memory, [large, {"role": "user", "content": "x" * 400_000}])
    monkeypatch.setattr(json_rows, "MAX_LARGE", 2000)
    with pytest.raises(InvalidInput, match="over the limit"):
        load(memory, [large])


@pytest.mark.parametrize("format", ["chatgpt", "mem0"])
def test_a_large_file_streams(path, monkeypatch, format):
    monkeypatch.setattr(source, "MAX_ROW", 100_000)

    def peak(count):
        text, ids = "x" * 20_000, [f"id{number}x" for number in range(count)]
        chats = [chat(gpt("user", text), id=id) for id in ids]
        file = chats if format == "chatgpt" else {"results": [fact(id, text) for id in ids]}
        data = io.BytesIO(json.dumps(file).encode())
        with Memory(path, scope=str(count)) as memory:
            tracemalloc.start()
            assert import_file(memory, data).added == count
            size = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            return size

    assert peak(300) < 2 * peak(50)


PIECES = ["The map is at ", {"type": "link", "text": "example.org"}, ", see?"]


@pytest.mark.parametrize("who", [{"role": "user"}, {"sender": "Nora"}, {"source": "chat"}])
def test_pieces_of_a_sentence_are_joined(memory, who):
    report = load(memory, who | {"text": [*PIECES, {"type": "image"}]})
    assert (texts(memory), report.dropped) == (["The map is at example.org, see?"], {"images": 1})


def test_pieces_that_were_stored_as_lines_are_already_there(memory):
    lines = "The map is at \nexample.org\n, see?"
    memory.observe(lines, id="a", speaker="user", kind="user_self_report")
    assert load(memory, {"id": "a", "role": "user", "content": PIECES}).already_there == 1


def test_a_note_from_no_one_with_no_text_is_skipped(memory):
    log = {
        "id": 1,
        "messages": [{"id": 1, "action": "call", "text": ""}, {"from": "N", "text": "Hi"}],
    }
    report = load(memory, log, columns={"speaker": "from"})
    assert (report.added, report.without_text) == (1, 1)


def test_a_column_named_content_may_be_passed_over(memory):
    import_file(memory, io.BytesIO(b"content,Note\nhtml,Hello\n"), columns={"content": "Note"})
    assert [(each.content, each.metadata) for each in memory.records()] == [
        ("Hello", {"content": "html"})
    ]


@pytest.mark.parametrize("hide", [lambda m: m.move("a", "cold"), lambda m: m.withdraw("a", "all")])
def test_a_scope_is_its_users_though_their_records_cannot_be_read(hide):
    def of(user, id):
        row = {"id": id, "memory": "Keeps bees", "user_id": user}
        return io.BytesIO(json.dumps({"results": [row]}).encode())

    with Memory() as memory:
        import_file(memory, of("ann", "a"))
        hide(memory)
        with pytest.raises(InvalidInput, match="user_id"):
            import_file(memory, of("bo", "b"))


def test_an_answer_stamped_before_its_question_stays_after_it():
    turns = (
        gpt("user", "Why?") | {"create_time": 1e9 + 5},
        gpt("assistant", "So") | {"create_time": 1e9},
    )
    with Memory() as memory:
        import_file(memory, io.BytesIO(json.dumps([chat(*turns)]).encode()))
        assert [each.content for each in memory.timeline()] == ["Why?", "So"]
