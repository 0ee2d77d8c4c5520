"""Splits a text into words, without case or accents."""

import re
import unicodedata

# Scripts that put no space after a word, or that attach particles to it.
UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1100-\u11ff\u1780-\u17ff\u3005-\u3007\u3040-\u30ff"
    "\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003134f"
)
_PIECES = re.compile(f"([{UNSPACED}]+)|([^ {UNSPACED}]+)")
_ASCII_WORDS = re.compile("[a-z0-9]+")
# Accents, Hebrew and Arabic vowel signs, and characters that only steer how a word is drawn.
_OPTIONAL = re.compile(
    "[\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u0640\u064b-\u065f\u0670"
    "\u00ad\u200c\u200d\u2060\ufe00-\ufe0f]"
)
_JOINT = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[^\W\d])(?=\d)|(?<=\d)(?=[^\W\d])")
_STRUCK = str.maketrans("łøđðħ\u0131", "loddhi")
_APOSTROPHES = str.maketrans("\u02bb\u02bc", "''")  # Unicode has these two as letters.
_PIECE = 1024  # Normalising a long run of combining marks takes quadratic time.


def words(text: str, singles: bool = True) -> list[str]:
    """Folded words. An unspaced run gives its pairs of characters, and with `singles` each one."""
    if text.isascii():
        return _ASCII_WORDS.findall(text.lower())
    spaced = "".join(map(_in_word, "".join(map(_fold, _in_pieces(text)))))
    found: list[str] = []
    for run, word in _PIECES.findall(spaced):
        if word:
            found.append(word)
        elif singles or len(run) == 1:
            found += list(run)
        found += [run[n : n + 2] for n in range(len(run) - 1)]
    return found


def composed(text: str) -> str:
    """With its case and punctuation, but with one way to write each character."""
    if text.isascii():
        return text
    whole = "".join(unicodedata.normalize("NFKC", piece) for piece in _in_pieces(text))
    return _OPTIONAL.sub("", whole).translate(_APOSTROPHES)


def apart(text: str) -> str:
    """With a space wherever case changes or a letter meets a digit, as in `warfarinDose5mg`."""
    return _JOINT.sub(" ", text)


def _in_pieces(text: str) -> list[str]:
    return [text[at : at + _PIECE] for at in range(0, len(text), _PIECE)]


def _fold(text: str) -> str:
    apart = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", _OPTIONAL.sub("", apart)).translate(_STRUCK)


def _in_word(character: str) -> str:
    """An emoji or other symbol is a word by itself."""
    category = unicodedata.category(character)
    if category[0] in "LMN":  # Letters, marks and numbers.
        return character
    return f" {character} " if category == "So" else " "
