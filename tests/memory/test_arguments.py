import pickle
from datetime import UTC, datetime

import attrs
import pytest
from hypothesis import given
from hypothesis import strategies as st

from topophase import InvalidInput, Memory, NotFound, Refused, TopoPhaseError, to_json

JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=8,
)
LOOP = []
LOOP.append(LOOP)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"content": 5}, "content must be text or a JSON object, not int"),
        ({"content": "x" * 1_000_001}, "limit is 1,000,000"),
        ({"content": "\ud800"}, "surrogate"),
        ({"content": {"n": float("nan")}}, "not finite"),
        ({"content": {1: "one"}}, "key that is not text"),
        ({"metadata": {"loop": LOOP}}, "metadata is nested deeper"),
        ({"metadata": {"when": datetime.now(UTC)}}, "metadata holds a datetime"),
        ({"speeker": "me"}, "did you mean 'speaker'"),
        ({"kind": "self_report"}, "did you mean 'user_self_report'"),
        ({"tier": "frozen"}, "hot, warm, cold"),
        ({"consent": "retrieve"}, "list of uses"),
        ({"confidence": 1.5}, "from 0 to 1"),
        ({"id": ""}, "blank"),
        ({"id": "a@1#text"}, "built-in view"),
        ({"valid_to": "2026-05-01T09:00"}, "valid_to has no UTC offset"),
        ({"valid_to": "soon"}, "valid_to must be a datetime"),
        ({"valid_to": "9999-12-31T23:59:59-05:00"}, "years 1 to 9999"),
        ({"quotes": "other"}, "quotes must be a list"),
        ({"derived_from": ["other"]}, "system_inference"),
        ({"material": {"locator": "a.wav"}}, "sha256"),
    ],
)
def test_a_malformed_argument_is_named(arguments, message):
    with Memory() as memory:
        with pytest.raises(InvalidInput, match=message):
            memory.observe(**{"content": "text", "source": "form", **arguments})
        assert memory.scopes() == []


@pytest.mark.parametrize("field", ["kind", "form", "consent", "tier", "derived_from"])
def test_a_correction_cannot_give_what_belongs_to_the_id(memory, field):
    fact = memory.observe("text", source="form")
    with pytest.raises(InvalidInput, match=f"cannot give {field}"):
        memory.correct(fact, "new", **{field: None})


@given(
    st.sampled_from(
        [
            "content",
            "id",
            "kind",
            "speaker",
            "consent",
            "quotes",
            "valid_to",
            "material",
            "alternatives",
            "confidence",
        ]
    ),
    JSON,
)
def test_any_value_in_any_field_is_stored_or_gets_one_of_our_errors(field, value):
    with Memory() as memory:
        try:
            stored = memory.observe(**{"content": "text", "source": "form", field: value})
        except TopoPhaseError:
            assert memory.scopes() == []
        else:
            assert memory.get(stored.id) == stored


@given(st.text(), st.text(), st.dictionaries(st.text(), JSON, max_size=3))
def test_text_comes_back_exactly(content, thread, metadata):
    with Memory() as memory:
        memory.observe(content, source="form", thread=thread, metadata=metadata)
        (found,) = memory.timeline(thread=thread)
        assert (found.content, found.metadata) == (content, metadata)


def test_values_are_copied_on_the_way_in_and_out(memory):
    content = {"tags": ["a"]}
    record = memory.observe(content, source="form")
    content["tags"].append("b")
    record.content["tags"].append("c")
    assert memory.get(record).content == {"tags": ["a"]}
    with pytest.raises(attrs.exceptions.FrozenInstanceError):
        record.tier = "cold"


def test_a_time_zone_places_plain_times_unless_they_are_ambiguous():
    with Memory(timezone="Europe/Lisbon") as memory:
        record = memory.observe("text", source="form", occurred_at="2026-07-01 12:00")
        assert to_json(record)["occurred_at"] == "2026-07-01T11:00:00Z"
        with pytest.raises(InvalidInput, match="change of clocks"):
            memory.observe("text", source="form", occurred_at="2026-10-25 01:30")
    with pytest.raises(InvalidInput, match="timezone"):
        Memory(timezone="Europe/Atlantis")


def test_a_refusal_names_its_guard_and_survives_pickling(memory):
    with pytest.raises(Refused, match="separate system_inference") as caught:
        memory.observe({"face": {"Emotion": "wombat"}}, observer="camera")
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.operation, error.invariant) == ("observe", "representation")
    assert error.guard == "measures_only"
    assert "wombat" not in str(error)
    with pytest.raises(NotFound, match="no record 'nobody'"):
        memory.get("nobody")


@pytest.mark.parametrize(
    ("form", "content", "message"),
    [
        ("prosody", {"level_change": "wobble"}, "drop, rise or flat"),
        ("gesture", {"movement": "nods with evident relief"}, "one word"),
        ("pause", {"duration_ms": -1}, "zero or more"),
        ("speech", {"duration_ms": 1}, "needs transcript"),
    ],
)
def test_a_closed_form_says_what_it_takes(memory, form, content, message):
    with pytest.raises(Refused, match=message):
        memory.observe(content, form=form, observer="microphone")


def test_a_record_says_which_version_was_read(memory):
    read = memory.observe("first", source="form")
    memory.correct(read, "second")
    with pytest.raises(Refused, match="lineage"):
        memory.correct(read, "lost update")
    with pytest.raises(Refused, match="restoration"):
        memory.restore(read)
    assert memory.correct(read.id, "third").version == 3
