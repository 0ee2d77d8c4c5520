import io
import json
import random
import struct
import tracemalloc

import pytest

from topophase import InvalidInput
from topophase.files import json_rows, source
from topophase.files.source import Source

LIMIT = 50_000
MESSAGE = json.dumps({"content": "x" * 1000})


def items(text):
    file = Source(io.BytesIO(text.encode()), "x")
    file.limit = LIMIT
    return json_rows.items(file, ["messages"], lambda keys: "content" in keys)


def values(text):
    return [item.value for item in items(text)]


def messages(count):
    return ",\n".join([MESSAGE] * count)


@pytest.fixture(params=[1, 7, 1 << 16])
def any_chunks(request, monkeypatch):
    monkeypatch.setattr(source, "_CHUNK", request.param)


@pytest.mark.usefixtures("any_chunks")
@pytest.mark.parametrize(
    "value",
    [
        "[NaN, Infinity, -Infinity]",
        "[18446744073709551616, -9223372036854775809, 1" + "0" * 200 + "]",
        "[0.1, -0.0, -0, 1.0, 1E2, 5e-324, 1e999, 1e99999999999999999999]",
        r'["\ud800", "a\uDC00b", "\ud800\u0041", "\ud83d\ude00", "\\ud800", "\u0000"]',
        r'{"\ud800": 1, "a\u0000b": 2}',
        '["NaN", "a,]", "b, }", "\ufeff\u2028", "\\"", "\\\\"]',
        '{"#": 1, "#": 2}',
        json.dumps("long\n" * 2000),
        "[" * 200 + "]" * 200,
    ],
    ids=range(9),
)
def test_a_value_is_what_json_loads_gives(value):
    row = f'{{"a": {value}}}'
    assert ascii(values(row)) == ascii([json.loads(row)])


def test_floats_are_exact():
    generator = random.Random(0)
    floats = [struct.unpack("d", generator.randbytes(8))[0] for _ in range(500)]
    floats += [generator.random() for _ in range(500)]
    assert repr(values(json.dumps(floats))) == repr(floats)


@pytest.mark.usefixtures("any_chunks")
@pytest.mark.parametrize(
    "text",
    [
        "[1, 2,]",
        "[1, 2 ,\n\n]",
        "[1,\ufeff2\xa0,\x1a]",
        "1\n\ufeff2\n\x1a",
        "[1]\x1a[2]",
        "1\x1a2",
        '{"messages": [1, 2,]}',
    ],
)
def test_strays_between_rows_are_passed_over(text):
    assert values(text) == [1, 2]


@pytest.mark.usefixtures("any_chunks")
def test_each_row_has_the_line_on_which_it_starts():
    text = '\n{"a":\n1} {}\n[\n2\n,NaN,\n\n[\n],]\n{"messages": [\n"\u2028",\n{\n}]}'
    assert [item.place for item in items(text)] == [f"x:{n}" for n in (2, 3, 5, 6, 8, 11, 12)]


@pytest.mark.usefixtures("any_chunks")
@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"a": 1,\n"a": 2}', "the key 'a' is given twice"),
        ('{"a":\n[{"b": 1, "b": 1}]}', "the key 'b' is given twice"),
        ('{"a": 1,\n}', "not JSON: .* on line 3"),
        ('{"a": 1\n"b": 2}', "not JSON: .* on line 3"),
        ('{"messages": [\n{"a" 1}]}', "not JSON: .* on line 3"),
        ('{"a": "never closed\n}', "not JSON"),
        ('"never closed', "not JSON"),
        ("[,]", "not JSON"),
        ('{"consent": [,]}', "not JSON"),
        ('{"a":\n[1,]}', "not JSON: .* on line 3"),
        ('{"\\Unclosed\n: 1}', "not JSON"),
        ('{"a": 1,', "not JSON"),
        ("[1, 2", "the ] for what line 2 opens"),
        ("[1,,]", "not JSON"),
        ("{NaN: 1}", "not JSON"),
        ('{"a": nan}', "not JSON"),
        ('{"a": 01}', "not JSON"),
        ('{"a": ' + "1" * 5000 + "}", "a number in it is too long"),
        ('{"a": ' + "[" * 5000 + "]" * 5000 + "}", "nested too deeply"),
    ],
    ids=range(19),
)
def test_an_error_names_the_line_on_which_its_row_starts(text, cause):
    rows = items("{}\n" + text)
    assert next(rows).value == {}
    with pytest.raises(InvalidInput, match=f"^x:2: .*{cause}"):
        list(rows)


@pytest.mark.parametrize("padding", range(3))
def test_an_error_is_one_line_that_quotes_no_text(padding):
    secret = "京" * 100 + "s" * padding
    with pytest.raises(InvalidInput, match=r"^x:1: this is not JSON: [ -~]{10,100}\Z") as caught:
        values(f'{{"a": "{secret}" "{secret}"}}')
    assert "\\" not in str(caught.value)


def test_the_rows_before_a_mistake_on_the_same_line_come_first():
    rows = items('[{"a": 1}, {"a" 2}]')
    assert next(rows).value == {"a": 1}


def test_an_error_in_a_long_line_names_the_item():
    with pytest.raises(InvalidInput, match="in or after item 16,668"):
        values("[" + "1234, " * 16_667 + "1 1]")


def test_an_error_in_one_of_many_wrappers_on_a_line_names_both_items():
    with pytest.raises(InvalidInput, match="in or after item 2 of item 3,"):
        values('[{"messages": [1]}, {"messages": []}, {"messages": [1, {"a" 2}]}]')


def test_keys_after_the_rows_of_a_small_wrapper_apply_to_them():
    first = next(items(f'{{"id": 1, "messages": [{messages(40)}], "consent": "all"}}'))
    assert (first.around, first.position) == ({"id": 1, "consent": "all"}, 1)


def test_an_object_that_is_a_row_keeps_its_list():
    row = {"messages": [1, {"a": 2}], "content": "x"}
    assert values(json.dumps(row)) == [row]


def test_a_large_wrapper_streams():
    found = list(items(f'{{"id": 1, "messages": [{messages(200)},]}}'))
    row = json.loads(MESSAGE)
    assert found == [(f"x:{n}", row, {"id": 1}, n, "messages") for n in range(1, 201)]


@pytest.mark.parametrize(
    ("ending", "message"),
    [
        ('],\n"consent": "all"}', "put 'consent' before the rows"),
        (',\n{"a":\n}]}', "not JSON"),
        (',\n{"a": 1,\n}]}', "not JSON"),
    ],
)
def test_an_error_in_a_large_wrapper_names_its_own_line(ending, message):
    with pytest.raises(InvalidInput, match=f"^x:201: .*{message}"):
        values(f'{{"messages": [{messages(200)}{ending}')


@pytest.mark.parametrize(
    ("start", "repeated"), [('{"a": "', "x"), ('{"a": [', "1,"), ('{"a": 1', ', "a": 1'), ("", "1")]
)
def test_a_row_over_the_limit_is_refused_without_reading_it_all(start, repeated):
    text = Source(io.BytesIO(("\n" + start + repeated * 1_000_000).encode()), "x")
    text.limit = LIMIT
    with pytest.raises(InvalidInput, match=r"^x:2: .*over the limit"):
        list(json_rows.items(text, (), bool))
    assert text.bytes_read < 400_000


def test_the_limit_can_be_raised_between_rows():
    text = Source(io.BytesIO(f'{{}}\n{{"a": [{messages(300)}]}}'.encode()), "x")
    text.limit = LIMIT
    rows = json_rows.items(text, (), bool)
    next(rows)
    text.limit = 10 * LIMIT
    assert len(next(rows).value["a"]) == 300


@pytest.mark.parametrize("layout", ["[%s]", '{"messages": [%s]}'])
def test_one_long_line_streams(layout):
    rows = items(layout % ",".join([MESSAGE] * 5000))
    tracemalloc.start()
    count = sum(1 for _ in rows)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert count == 5000
    assert peak < 1_500_000


def test_a_mangled_row_is_read_or_refused_as_json_loads_does():
    generator = random.Random(0)
    row = r'{"a": [1.5, -2e3, NaN, true], "b": {"c": "x,]\ud800\"", "d": null}, "f": []}'
    splices = [*'{}[]",: \n\\-.e0', "NaN", "", r"\u"]
    for _ in range(3000):
        start = generator.randrange(1, len(row))
        end = start + generator.randrange(3)
        text = '{"row": ' + row[:start] + generator.choice(splices) + row[end:] + "}"
        try:
            expected = [json.loads(text)]
        except ValueError:
            expected = None
        try:
            found = values(text)
        except InvalidInput:
            found = None
        assert ascii(found) == ascii(expected), text
