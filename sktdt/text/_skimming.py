"""Guess words without a dictionary. Japanese writes its nouns in kanji and katakana."""

from functools import cache

import numpy as np

from sktdt._jit import kernel
from sktdt.text._tagger import normalize
from sktdt.text._tokens import to_code_points
from sktdt.text._words import AFFIX, LATIN, NOUN, NUMERAL, Words

_GAP, _KANJI, _KATAKANA, _HANGUL, _DIGIT, _LETTER = range(6)
_RANGES = {
    _KANJI: "々々 〇〇 ヶヶ \u3400\u9fff",
    _KATAKANA: "ァヴ ーー",
    _HANGUL: "가힣",
    _DIGIT: "09",
}
# Full and half widths, and the kanji, among which are variants.
_RESPELLED = (range(0xFF01, 0xFF9E), range(0x4E00, 0xA000), range(0xF900, 0xFB00))
_LONG_VOWEL = ord("ー")


@cache
def skimming_tables() -> tuple[np.ndarray, np.ndarray]:
    """The script of each character below U+10000, and its spelling in a token."""
    spellings = np.arange(0x10000, dtype=np.uint32)
    scripts = np.zeros(len(spellings), np.uint8)
    scripts[:0x2000] = _LETTER * np.strings.isalnum(spellings[:0x2000].view("U1"))
    for script, pairs in _RANGES.items():
        for pair in pairs.split():
            scripts[ord(pair[0]) : ord(pair[1]) + 1] = script
    for codes in _RESPELLED:
        # Each is followed by a space, and one that becomes two keeps the first.
        spaced = np.column_stack([codes, np.full(len(codes), 32)]).astype("<u4").tobytes()
        usual = to_code_points(" " + normalize(spaced.decode("utf-32-le")))
        spellings[codes.start : codes.stop] = usual[np.flatnonzero(usual[:-1] == 32) + 1]
    spellings[spellings > 0xFFFF] = 32
    lower = np.array([ord(chr(code).lower()[0]) for code in range(0x2000)], np.uint32)
    spellings[spellings < 0x2000] = lower[spellings[spellings < 0x2000]]
    return scripts[spellings], spellings


@kernel(inline="always")
def _script(text: np.ndarray, at: int, scripts: np.ndarray) -> int:
    if at == len(text):
        return _GAP
    code = text[np.uint64(at)]
    return int(scripts[code]) if code < 0x10000 else _KANJI * (0x20000 <= code < 0x40000)


@kernel
def skim(
    text: np.ndarray, words: Words, n_words: int, scripts: np.ndarray, spellings: np.ndarray
) -> int:
    """Append the words of a text, and return the number so far.

    A run of one script is a word, and so are letters and digits together. Kanji go in twos, after
    the unit of a number; one that is left over is an affix.
    """
    characters, ends, roles, joined = words
    at, size, previous = 0, ends[n_words], _GAP
    while at < len(text):
        script, start = _script(text, at, scripts), at
        at += 1
        # ー also draws lines, and lengthens hiragana.
        if script == _GAP or text[start] == _LONG_VOWEL:
            previous = _GAP
            continue
        if script == _KANJI:
            at += previous != _DIGIT and _script(text, at, scripts) == _KANJI
        elif script < _DIGIT:
            while _script(text, at, scripts) == script:
                at += 1
        else:
            while True:
                following = _script(text, at, scripts)
                if following < _DIGIT and not _is_inside_number(text, at, scripts, spellings):
                    break
                script, at = max(script, following), at + 1
        for code in text[start:at]:
            characters[size] = spellings[code] if code < 0x10000 else code
            size += 1
        if script >= _DIGIT:
            roles[n_words] = NUMERAL if script == _DIGIT else LATIN
        else:
            roles[n_words] = NOUN if at - start > 1 else AFFIX
        joined[n_words], previous = previous != _GAP, script
        n_words += 1
        ends[n_words] = size
    return n_words


@kernel(inline="always")
def _is_inside_number(
    text: np.ndarray, at: int, scripts: np.ndarray, spellings: np.ndarray
) -> bool:
    """Whether this is the point of 3.5 or the comma of 1,000."""
    if at == len(text) or spellings[min(text[at], 0xFFFF)] not in (44, 46):
        return False
    return _script(text, at - 1, scripts) == _DIGIT and _script(text, at + 1, scripts) == _DIGIT
