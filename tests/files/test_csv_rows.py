"""Tables that are valid CSV, and are read as their writer meant or refused."""

import csv
import io
import re

import pytest

from topophase import InvalidInput, Memory, import_file

TEXTS = [
    "Hello, I am allergic to peanuts",
    'A 27" monitor, and a 1/2" pipe',
    '"Quoted" at the start',
    "It costs 1,200 euros",
    "Dear Ann,\n\nThanks for the parcel.\n\nBest,\nBob",
    "1. eggs\n2. milk, bread\n3. tea",
    "text",
]


def read(text, **options):
    """The contents, and the report."""
    with Memory(timezone="UTC") as memory:
        report = import_file(memory, io.BytesIO(text.encode()), source="x", **options)
        return [record.content for record in memory.timeline()], report


@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("header", ["id,text,speaker,note", "text,speaker", ",speaker,text"])
@pytest.mark.parametrize("is_ragged", [False, True])
def test_what_a_spreadsheet_saves_is_read_with_no_complaint(delimiter, quoting, header, is_ragged):
    writer = csv.writer(file := io.StringIO(), delimiter=delimiter, quoting=quoting)
    writer.writerow(names := header.split(","))
    for number, text in enumerate(TEXTS):
        cells = {"id": f"n{number}", "": number, "text": text, "speaker": "Smith, Jo", "note": ""}
        writer.writerow(cells[name] for name in names if not (is_ragged and name == "note"))
    contents, report = read(file.getvalue())
    assert (contents, report.warnings) == (TEXTS, [])


@pytest.mark.parametrize(
    ("text", "contents"),
    [
        ('id,text,by\n1,A 27" screen,a\n2,5\'11" tall,b\n', ['A 27" screen', "5'11\" tall"]),
        ('id\ttext\n1\tHe said "no", twice\n', ['He said "no", twice']),
        ("id, text, speaker\n1, Hello there, ann\n2, Bye, bob\n", ["Hello there", "Bye"]),
        ("id,text,speaker\n1, Hello there, ann\n2,Bye,bob\n", ["Hello there", "Bye"]),
        ("text,by,note\n" + '"a, b",ann,x\n' * 3 + "Hi, bob,x\n", ["a, b"] * 3 + ["Hi"]),
        ("id,text\n1,Hello,\n2,Bye,\n", ["Hello", "Bye"]),
        ("Message\nid,text,speaker\n1,Hello,ann\n", ["Hello"]),
        ("Message,,\n,,\nDate,Body,Topic\n2026-01-05,Hello,tea\n", ["Hello"]),
        ('by, on, text\nann, x, "Hi\nWell, Bo, no"\n', ["Hi\nWell, Bo, no"]),
        ("Notes, January\ntopic,text\ntea,Hello\n", ["Hello"]),
        ("id,type,message\n1,text,Hello\n2,image,A cat\n", ["Hello", "A cat"]),
        ("id,text\n1,Hello\x1a", ["Hello"]),
        ('id,text\n1,"Hello"\x1a', ["Hello"]),
    ],
)
def test_an_untidy_table_is_read_rightly(text, contents):
    assert read(text)[0] == contents


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,type,Comment\n1,image,A cat\n2,text,Hello\n3,text,Bye\n", ":3: .*a row of data"),
        ("type,Comment\ntext,Hello\nimage,A cat\n", ":2: .*a row of data"),
        ("1,message,Hello\n2,message,Bye\n", ":1: .*a row of data"),
        ("speaker,text\nann,Hello\n\nMessage,From\nBye,bob\n", ":4: .*like a header"),
        ("id,by,text\n1,ann,Hello\n\nID,Comment,By\n2,Bye,bob\n", ":4: .*like a header"),
        ("Message\nwho,said\nann,Hello\n", ":1: .*a title above a header on line 2"),
        ("id,text,speaker\n1,Hello,ann\nid,speaker,text\n2,bob,Bye\n", ":3: .*like a header"),
        ('id\ttext\tby\n1\t"so I said\ta\n2\tno\tb\n3\tthat was it"\tc\n', ":2: .*joins 3 lines"),
        ('text,by,note\n"so I said,a,\nthat was it",b,\n', ":2: .*joins 2 lines"),
        ('id,text\nn1,"so I said\nn2,a 27"\n', ":2: .*joins 2 lines"),
        ('id,text,by,note\n1,"so I said,ann,27"\n', ":2: .*several cells"),
        ("id,text,speaker,note\n1,Hi, I am ill,ann\n2,Fine,bob\n", ":2: cell 3 looks like"),
        ('id,text,by,note\n1,"a, b",ann,x\n2,Hi, I am ill,bob\n', ":3: cell 3 looks like"),
        ("id,text,speaker,note\n1,Fine,bob,\n2,Hi,there,ann,\n", ":3: this row has 5 cells"),
        ("id,text,speaker,note\n1,It is 1,200 euros,ann\n2,Fine,bob\n", ":2: cell 3 looks like"),
        ("text,Due Date,due-date\nHello,soon,late\n", ":2: two columns are both read as"),
    ],
)
def test_a_doubtful_table_is_refused_at_its_line(text, message):
    with pytest.raises(InvalidInput, match=message):
        read(text)


def test_what_a_refusal_advises_works():
    table = "id,type,Comment\n1,image,A cat\n2,text,Hello\n"
    assert read(table, columns={"content": "Comment"})[0] == ["A cat", "Hello"]
    assert read('"id","text"\nn1,"one\nn2,two"\n')[0] == ["one\nn2,two"]
    assert read('id,text,by,note\n1,Hi," I am ill",ann\n2,Fine,bob\n')[0] == ["Hi", "Fine"]


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("Comment\nText\nHello\n", "the file:2: this was read as the header"),
        ("text\nHello\nText\n", "the file:3: this row is the same as the header"),
        ("text,speaker\nHello, world\n", "the file:2: cell 2 looks like the rest of cell 1"),
        ("speaker,text,note\nSmith, Hello,x\n", "the file:2: cell 2 looks like the rest"),
    ],
)
def test_a_slight_doubt_is_reported(text, warning):
    contents, report = read(text)
    assert contents == ["Hello"]
    assert [each[: len(warning)] for each in report.warnings] == [warning]


@pytest.mark.parametrize(
    "header",
    [
        "Name,Message,Follow up needed?",
        "From,Message,Sent by the user",
        "Name,Message,How did you hear about us",
    ],
)
def test_a_form_s_questions_can_be_headings(header):
    assert read(f"{header}\nAnn,Hello,no\n")[0] == ["Hello"]
    assert read(f"{header}\nAnn,Hello there,no\n")[1].warnings == []


@pytest.mark.parametrize(
    ("delimiter", "cell"),
    [("\t", "def f():\n\treturn 1"), (",", "Thanks\nBest,Ann"), (";", "Hallo\nbis dann ;)")],
)
def test_a_quoted_cell_of_two_columns_may_have_lines_like_rows(delimiter, cell):
    contents, report = read(f'by{delimiter}text\nann{delimiter}"{cell}"\n')
    assert contents == [cell]
    assert report.warnings[0].startswith("the file:2: a pair of quotes")


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("bob,text,see you soon\nann,email,hi there\n", ":1: .*a row of data"),
        ('"id","by","text"\n1,ann,a\n2,",b\n3,",c\n', ":3: a pair of quotes"),
        ('by,text,topic\nann,"I said,a\nbob,no topic\ncy,it is 27",b\n', ":2: a pair of quotes"),
        ('by,text,topic\nann,"I said\ncy,it is 27"\n', ":2: a pair of quotes"),
        ("1,ann,I am ill\n\nid,speaker,text\n3,cy,Bye\n", ":3: .*line 1 may be a row"),
        ('text,by,topic\nsecond,bob,"\nthird,cy,"\n', ":2: a pair of quotes"),
        ('by,on,text\nann,x,"Shopping:\neggs,milk,tea"\n', ":2: a pair of quotes"),
        ("1;ann;I am ill\nid,speaker,text\n3,cy,Bye\n", ":2: .*line 1 may be a row"),
        ("id,by,text\n1,ann,Hello\nID,Comment,By\n2,Bye,bob\n", ":3: .*another table's header"),
        ("id,text,by,,\n1,Hi,ann,,\n2,Hello,Bob,ann,\n", ":3: .*after the last heading"),
        ("by,text\nann,Hello\n---,---\n", ":3: .*only dashes"),
        ("by,text,\n" + "ann,Hello,x\n" * 500, ":2: .*line 3, 4, .*11 and 490 more"),
    ],
    ids=range(12),
)
def test_what_may_have_been_misread_is_named(text, warning):
    (given,) = read(text)[1].warnings
    assert re.match(f"the file{warning}", given)


@pytest.mark.parametrize(
    "text", ["|by|text|\n|---|:-:|\n|ann|Hello|\n", "sep=;\nNotes, January\n\nby;text\nann;Hello\n"]
)
def test_a_title_or_a_markdown_rule_is_passed_over(text):
    contents, report = read(text)
    assert (contents, report.warnings) == (["Hello"], [])
