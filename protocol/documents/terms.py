"""A text as terms. Saved featurisers depend on every detail of how it is cut."""

import re
import unicodedata
from functools import cache

_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"  # Thai, Lao, Myanmar, Khmer
    "\u1950-\u19df\u1a20-\u1aaf\u1b00-\u1b7f\ua980-\ua9df"  # Tai, Balinese, Javanese
    "\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\ua000-\ua48f\U00020000-\U0003ffff"  # kana, Han, Yi
)
# Soft hyphens, joiners and variation selectors change how a word is drawn, not which it is.
_INVISIBLE = re.compile("[\xad\u200c\u200d\u2060\ufe00-\ufe0f\U000e0100-\U000e01ef]")
_ASCII_TERM = re.compile(r"\w\w+", re.ASCII)


def terms_of(text: str) -> list[str]:
    """The words of two or more characters, in order, with their combining marks.

    A script that is written without spaces gives each letter, and each pair of neighbours.
    """
    if text.isascii():  # the same terms, several times as fast
        return _ASCII_TERM.findall(text.lower())
    terms = []
    for word, letter, following in _term_pattern().findall(folded(_INVISIBLE.sub("", text))):
        terms.append(word or letter)
        if following:
            terms.append(letter + following)
    return terms


@cache
def _term_pattern() -> re.Pattern[str]:
    # `re` has no class for marks. Those past the first two planes are all in _INVISIBLE.
    marks = "".join(c for c in map(chr, range(0x20000)) if unicodedata.category(c)[0] == "M")
    mark = rf"(?:(?![\0-\x7f])[{marks}])"  # the long class is slow, so ASCII skips it
    spaced, letter = rf"[^\W{_UNSPACED}]", rf"(?=\w)[{_UNSPACED}]{mark}*"
    return re.compile(rf"({spaced}(?:{spaced}+|{mark})+)|({letter})(?=({letter})?)")


def folded(text: str) -> str:
    """The text in one case and one Unicode form, for comparing."""
    return unicodedata.normalize("NFKC", text).casefold()
