"""Names a file that is neither a table nor JSON, so that no one is advised to mend it as one."""

import csv
import re

from ..models.errors import InvalidInput

_SPREADSHEET = "a spreadsheet; save it as CSV"
_PACKED = "compressed; unpack it first"
_SIGNATURES = {
    b"\xd0\xcf\x11\xe0": "an Office file; if it is a spreadsheet, save it as CSV",
    b"SQLite format 3\0": (
        "a SQLite database; if it is a store or a backup, open it with --db and export from it"
    ),
    b"%PDF-": "a PDF file",
    b"PAR1\x15": "a Parquet file; save it as CSV",
    **dict.fromkeys((b"\x89PNG", b"\xff\xd8\xff", b"GIF87a", b"GIF89a"), "a picture"),
    **dict.fromkeys((b"\x1f\x8b", b"\xfd7zXZ", b"7z\xbc\xaf", b"\x28\xb5\x2f\xfd"), _PACKED),
}
_MARKUP = {
    "an HTML page": re.compile(r"(<\?xml[^>]*>\s*)?<(!doctype html|html|head|body)\b", re.I),
    "an XML file": re.compile(r"<\?xml\b"),
    "an RTF document": re.compile(r"\{\\rtf"),
    "a mailbox (mbox)": re.compile(r"From \S+ .*\d\d:\d\d.*\n[\w-]+:"),
}
_WHATSAPP = re.compile(
    r"^\u200e?\[?\d{1,4}[./-]\d\d?[./-]\d{1,4},? \d\d?[:.]\d\d[^\]\n,;]{0,12}(\] | - )",
    re.MULTILINE,
)
_JSON = re.compile(r"""\{\s*(["'}]|\w+\s*:|\Z)|\[\s*([\[\]{"']|\Z|[\w\s,.-]*\]\s*\Z)""")
_LINES = 70


class ForeignFile(InvalidInput):
    """A file of a format that is not read at all."""


class NoHeader(InvalidInput):
    """No line of a file names the content. It may be no table at all."""


def not_read(place: str, kind: str) -> ForeignFile:
    return ForeignFile(f"{place}: we do not read this format. It is {kind}")


def binary_kind(head: bytes) -> str | None:
    """What the file that starts with these bytes is, and what to do with it, if it is no text."""
    if head.startswith(b"PK\x03\x04"):
        if b"xl/workbook" in head or b"xl/worksheets/" in head or b"opendocument.spread" in head:
            return _SPREADSHEET
        if b"[Content_Types].xml" in head or b"vnd.oasis.opendocument" in head:
            return "an Office file; if it is a spreadsheet, save it as CSV"
        return "a zip archive; unpack it first"
    if head[257:263] in (b"ustar\0", b"ustar ") and b"\0" in head[:257]:
        return "a tar archive; unpack it first"
    return next((kind for start, kind in _SIGNATURES.items() if head.startswith(start)), None)


def text_kind(head: str) -> str | None:
    """The same for text, where its start leaves no doubt."""
    if _WHATSAPP.match(head) and len(_WHATSAPP.findall(head)) > 1:
        return "a chat saved as text, as WhatsApp saves one"
    return next((kind for kind, start in _MARKUP.items() if start.match(head)), None)


def may_be_json(head: str) -> bool:
    """A log whose lines start like "[09:15]" or "[INFO]" is not."""
    return not head or bool(_JSON.match(head))


def may_be_table(head: str) -> bool:
    """Whether a line could be a header: one word at the top, or as many cells as most below it."""
    lines = [line for line in head.splitlines() if line.strip()][:_LINES]
    if _WHATSAPP.match(head):
        return False
    if not lines or re.fullmatch(r'"?\w+"?', lines[0].strip()):
        return True
    for delimiter in ",;\t|":
        rows = [next(csv.reader([line], delimiter=delimiter)) for line in lines]
        for number, cells in enumerate(rows):
            below = rows[number + 1 :]
            are_names = sum(0 < len(cell.split()) <= 3 for cell in cells) > max(1, len(cells) / 2)
            as_wide = sum(len(row) == len(cells) for row in below)
            if are_names and (2 * as_wide > len(below) or len(lines) == 1):
                return True
    return False
