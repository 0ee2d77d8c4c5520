"""One term for the forms of a word. Its script chooses the Snowball stemmer."""

import re
import unicodedata
from functools import lru_cache
from typing import Any

import Stemmer

MAX_TERM = 64

# By the first word of a letter's name in Unicode. Porter's stemmer, unlike Snowball's "english",
# is the same in every release.
_STEMMERS = {
    "LATIN": "porter",
    "DIGIT": "porter",
    "ARABIC": "arabic",
    "ARMENIAN": "armenian",
    "CYRILLIC": "russian",
    "DEVANAGARI": "hindi",
    "GREEK": "greek",
    "TAMIL": "tamil",
}
# Persian and Arabic keyboards give different characters for yeh, kaf, heh and alef.
_KEYBOARDS: dict[int, Any] = str.maketrans(
    "\u06cc\u0649\u06a9\u0629\u06d5\u06c1\u0671", "\u064a\u064a\u0643\u0647\u0647\u0647\u0627"
)
_KEYBOARDS |= str.maketrans({"œ": "oe", "æ": "ae", "\u093c": ""})  # The last is Hindi's nukta.
_DIGIT = re.compile(r"\d")
# "The", "and the", "with the" and so on. The Arabic stemmer takes off only some of them.
_ARABIC_ARTICLE = re.compile("^[\u0648\u0641]?(?:[\u0628\u0643]?\u0627\u0644|\u0644\u0644)(?=...)")
# A short i has lost its breve with the accents, and the Russian stemmer needs it in an ending.
_SHORT_I = re.compile("(?<=[аеиоуыэюя])и(?=$|те|ся|ш)")

# English words whose other forms no stemmer finds. Those that are also common nouns, such as
# "saw", "bit" and "rose", are left out.
_IRREGULAR_FORMS = """
    become became, begin began begun, break broke broken, bring brought, build built, buy bought,
    catch caught, child children, choose chose chosen, come came, draw drew drawn, drink drank,
    drive drove driven, eat ate eaten, fall fell fallen, feed fed, feel felt, fight fought,
    find found, fly flew flown, foot feet, forget forgot forgotten, get got gotten,
    give gave given, go went gone goes, grow grew grown, hear heard, hide hid hidden, hold held,
    keep kept, know knew known, lead led, lend lent, lose lost, make made, man men, mean meant,
    meet met, mouse mice, pay paid, ride rode ridden, run ran, say said, see seen, seek sought,
    sell sold, send sent, show shown, sing sang sung, sit sat, sleep slept, speak spoke spoken,
    spend spent, stand stood, steal stole stolen, swim swam, take took taken, teach taught,
    tell told, think thought, throw threw thrown, tooth teeth, understand understood, wake woke,
    wear wore worn, wife wives, win won, woman women, write wrote written
"""
_REGULAR = {
    form: forms[0] for forms in map(str.split, _IRREGULAR_FORMS.split(",")) for form in forms[1:]
}


def spelling(word: str) -> str:
    """A folded word, cut to length, and the same from whichever keyboard it came."""
    word = word[:MAX_TERM]
    if word.isascii():
        return word
    return (
        _DIGIT.sub(lambda digit: str(int(digit[0])), word).translate(_KEYBOARDS)[:MAX_TERM] or word
    )


@lru_cache(maxsize=1 << 15)
def stem(word: str) -> str:
    """Of a word as `spelling` gives it."""
    language = _language(word)
    if language is None or len(word) < 3:
        return word
    if language == "arabic":
        word = _ARABIC_ARTICLE.sub("", word)
    elif language == "russian":
        word = _SHORT_I.sub("й", word)
    # A stemmer keeps state between calls, and making one costs less than a lock would.
    stemmer = Stemmer.Stemmer(language, 0)
    found: str = stemmer.stemWord(_REGULAR.get(word, word))
    if language == "porter" and word.endswith("s"):
        found = _REGULAR.get(found, found)  # "Thoughts" must still find "thought".
    return found or word


def is_kept_whole_too(word: str) -> bool:
    """Whether to keep the word beside its stem.

    A script serves other languages than its stemmer's, and the stemmers change between releases.
    The very same word must match all the same.
    """
    return stem(word) != word and _language(word) != "porter"


def _language(word: str) -> str | None:
    return _STEMMERS.get(unicodedata.name(word[0], "").partition(" ")[0])
