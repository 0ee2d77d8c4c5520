import io
import json
import sqlite3
import zipfile
from contextlib import closing

import pytest

from topophase import InvalidInput, Memory, import_file

IMPORT = ("import", "--db", "m.db")


def zipped(*names):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name in names:
            archive.writestr(name, "[]")
    return data.getvalue()


def database():
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute("CREATE TABLE notes (text)")
        return connection.serialize()


FOREIGN = [
    ("_chat.txt", b"[14.02.25, 09:15:02] Una: Hot\n[14.02.25, 09:16:40] Ivo: ok, text", "WhatsApp"),
    ("chat.txt", b"2/14/25, 9:15 AM - Una: Hot\n2/14/25, 9:16 AM - Ivo: Coming\n", "WhatsApp"),
    ("export.zip", zipped("conversations.json"), "zip archive; unpack it"),
    ("notes.xlsx", zipped("[Content_Types].xml", "xl/workbook.xml"), "save it as CSV"),
    ("chat.html", b"\n<!DOCTYPE html>\n<p>one, text, two</p>", "HTML"),
    ("notes.pdf", b"%PDF-1.7\n\xe2\xe3", "PDF"),
    ("mail.mbox", b"From a@example.org Fri Feb 14 09:15:02 2025\nSubject: Hi\n\nHot\n", "mbox"),
    ("diary.txt", b"Dear diary,\n\nToday it rained, and I stayed in.\nThen I slept.", "plain text"),
    ("app.log", b"[INFO] started\n[WARN] slow\n", "plain text"),
    ("notes.db", database(), "SQLite"),
    ("result.json", b'{"about": "Hi", "chats": {"list": [{"messages": []}]}}', "the keys 'about'"),
]


@pytest.mark.parametrize(("name", "data", "kind"), FOREIGN, ids=[each[0] for each in FOREIGN])
def test_a_format_that_is_not_read_is_called_that(tmp_path, name, data, kind):
    (tmp_path / name).write_bytes(data)
    wanted = f"do not read this format.*{kind}.*reads CSV.*ChatGPT"
    with Memory() as memory, pytest.raises(InvalidInput, match=wanted) as raised:
        import_file(memory, tmp_path / name)
    assert "--column" not in str(raised.value)


def test_such_a_file_is_bad_input_to_the_command(command, tmp_path):
    (tmp_path / "export.zip").write_bytes(zipped("conversations.json"))
    done = command(*IMPORT, "export.zip")
    assert (done.returncode, "zip archive" in done.stderr) == (2, True)


def test_what_was_dropped_is_printed(command):
    row = json.dumps({"role": "user", "content": ["Look", {"type": "image"}, {"type": "\x1b[2J"}]})
    assert "Dropped: images (1), other parts (1)\n" in command(*IMPORT, "-", stdin=row).stdout
    report = json.loads(command(*IMPORT, "-", "--json", stdin=row).stdout)
    assert report["dropped"] == {"images": 1, "other parts": 1}


def test_a_column_need_only_be_in_one_file(command, tmp_path):
    (tmp_path / "a.csv").write_text("text\nOne\n")
    (tmp_path / "b.csv").write_text("Comment,who\nTwo,ann\n")
    (tmp_path / "c.json").write_text('[{"text": "Three"}]')
    files = ("a.csv", "b.csv", "c.json", "--source", "x", "--column", "content=Comment")
    wrong = command(*IMPORT, *files, "--column", "speaker=whom")
    assert (wrong.returncode, "'whom'; did you mean 'who'?" in wrong.stderr) == (2, True)
    assert command(*IMPORT, *files, "--column", "speaker=who").returncode == 0
    with Memory(tmp_path / "m.db") as memory:
        said = [(each.speaker, each.content) for each in memory.timeline()]
    assert said == [(None, "One"), ("ann", "Two"), (None, "Three")]


def test_two_users_files_do_not_share_a_scope(command, tmp_path):
    for user in ("ann", "bob"):
        results = [{"id": user, "memory": "Rows", "user_id": user}]
        (tmp_path / user).write_text(json.dumps({"results": results}))
    refused = command(*IMPORT, "ann", "bob")
    assert (refused.returncode, "--column scope=user_id" in refused.stderr) == (2, True)
    assert command(*IMPORT, "ann", "bob", "--column", "scope=user_id").returncode == 0
    with Memory(tmp_path / "m.db") as memory:
        assert memory.scopes() == ["ann", "bob"]
