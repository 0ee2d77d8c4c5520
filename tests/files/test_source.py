import gc
import gzip
import io
import os

import pytest

from topophase import InvalidInput
from topophase.files import source
from topophase.files.source import Source

TEXT = "id,content\na,Café\nb,京都 😀\n"


def text_of(data, encoding=None):
    return "".join(Source(io.BytesIO(data), "x", encoding).lines())


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
)
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_unicode_is_recognised_wherever_the_chunks_end(encoding, newline, monkeypatch):
    monkeypatch.setattr(source, "_CHUNK", 5)
    assert text_of(TEXT.replace("\n", newline).encode(encoding)) == TEXT


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32"])
def test_a_byte_order_mark_beats_the_given_encoding(encoding):
    assert text_of(TEXT.encode(encoding), "cp1252") == TEXT


def test_with_no_mark_the_given_encoding_is_used():
    assert text_of("Grüße".encode("cp1252"), "cp1252") == "Grüße"


@pytest.mark.parametrize("encoding", ["klingon", "hex"])
def test_an_unknown_encoding_is_refused(encoding):
    with pytest.raises(InvalidInput, match="unknown encoding"):
        text_of(b"x", encoding)


def test_the_file_is_left_open():
    file = io.BytesIO(TEXT.encode())
    list(Source(file, "x").lines())
    gc.collect()
    assert not file.closed


def test_a_pipe_can_be_read():
    reading, writing = os.pipe()
    os.write(writing, TEXT.encode("utf-16"))
    os.close(writing)
    with open(reading, "rb") as pipe:
        assert "".join(Source(pipe, "x").lines()) == TEXT


def test_an_object_needs_only_read_and_is_not_read_past_its_end():
    class Chunks:
        def __init__(self):
            self.left = [b"one\ntw", b"o", b""]

        def read(self, size):
            return self.left.pop(0)

    text = Source(Chunks(), "x")
    assert list(text.lines()) == ["one\n", "two"]
    assert text.peek() == ""


def test_a_file_in_text_mode_is_refused():
    with pytest.raises(InvalidInput, match="binary mode"):
        Source(io.StringIO(TEXT), "x").peek()


def test_progress_counts_bytes():
    data = (TEXT * 5000).encode("utf-16")
    told = []
    list(Source(io.BytesIO(data), "x", progress=told.append).lines())
    assert 0 < told[0] < told[-1] == len(data)


@pytest.mark.parametrize(
    ("data", "advice"),
    [
        (b"PK\x03\x04 xl/workbook.xml", "save it as CSV"),
        (b"\xd0\xcf\x11\xe0", "save it as CSV"),
        (gzip.compress(b"x"), "unpack it first"),
        (b"SQLite format 3\0", "open it with --db"),
    ],
    ids=["xlsx", "xls", "gzip", "sqlite"],
)
def test_a_file_that_is_not_text_gets_advice(data, advice):
    with pytest.raises(InvalidInput, match=f"^x:1: .*{advice}"):
        text_of(data)


@pytest.mark.parametrize(
    ("encoding", "bad", "called"),
    [("utf-8", b"\xe9", "UTF-8"), ("utf-8-sig", b"\xe4", "UTF-8"), ("utf-16", b"\0", "UTF-16")],
)
@pytest.mark.parametrize("good_lines", [0, 3, 20_000])
@pytest.mark.parametrize("by_line", [True, False])
def test_a_decoding_error_names_its_line(encoding, bad, called, good_lines, by_line):
    data = ("\r\n" + "a line\r\n" * good_lines + "caf").encode(encoding) + bad
    text = Source(io.BytesIO(data), "x")

    def read_all():
        text.peek()
        return list(text.lines() if by_line else iter(text.read, ""))

    with pytest.raises(InvalidInput, match=f"^x:{good_lines + 2}: this is not {called} text"):
        read_all()


def test_peek_skips_blanks_and_counts_their_lines():
    text = Source(io.BytesIO("\n \ufeff\n\x1a a\nb".encode()), "x")
    assert (text.peek(), text.peek(), text.place) == ("a", "a", "x:3")
    assert list(text.lines()) == [" a\n", "b"]


def test_a_line_over_the_limit_is_refused_without_reading_it_all():
    text = Source(io.BytesIO(b"short\n" + b"x" * 1_000_000), "x")
    text.limit = 1000
    with pytest.raises(InvalidInput, match=r"^x:2: .*over the limit"):
        list(text.lines())
    assert text.bytes_read < 100_000
