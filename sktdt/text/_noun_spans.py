"""From MeCab's output to the spans of nouns and compounds."""

import re
from functools import cache

import numpy as np

from sktdt._jit import kernel
from sktdt.text._openings import Tagged
from sktdt.text._skimming import skim, skimming_tables
from sktdt.text._tagger import BUNDLED_DICTIONARY
from sktdt.text._tokens import to_code_points
from sktdt.text._words import AFFIX, COUNTER, LATIN, NAME, NOUN, NUMERAL, OTHER, Words

# A context id tells the part of speech, and MeCab prints it at a quarter of the cost of features.
CONTEXT_FORMAT = "%M\x01%phl\x02"
# Other dictionaries number their contexts in their own way.
FEATURE_FORMAT = "%M\x01%H\x02"
_FEATURES = re.compile("\x01([^,\x02]*(?:,[^,\x02]*){0,2})[^\x02]*")

# What a word's first character says of it. MeCab tags unknown symbols and letters as nouns.
_ASK_DICTIONARY, _SYMBOL, _DIGIT, _LETTER, _RARE_KANJI = range(5)

_LONGEST_COMPOUND = 6
_KE, _YEAR = ord("ヶ"), ord("年")
_SERIES = tuple(map(ord, "号回便"))


@cache
def _role(part_of_speech: str) -> int:
    """The role for the first three features of UniDic or IPADIC."""
    major, minor, detail, *_ = f"{part_of_speech},,".split(",")
    if major in ("接頭辞", "接頭詞") or (major, minor) in (("接尾辞", "名詞的"), ("名詞", "接尾")):
        return AFFIX
    if major != "名詞" or minor in ("助動詞語幹", "非自立", "代名詞", "特殊"):
        return OTHER
    if minor in ("数詞", "数"):
        return NUMERAL
    return NAME if minor == "固有名詞" else COUNTER if detail == "助数詞可能" else NOUN


@cache
def _context_roles() -> np.ndarray:
    lines = (BUNDLED_DICTIONARY / "left-id.def").read_text("utf-8")
    found = re.findall(r"^\d+ ([^,]*,[^,]*,[^,]*)", lines, re.MULTILINE)
    return np.array([_role(part_of_speech) for part_of_speech in found], np.uint8)


@cache
def _character_tables() -> tuple[np.ndarray, np.ndarray]:
    """The kind and the lower case of each character below U+10000."""
    codes = np.arange(0x10000, dtype=np.uint32)
    kinds = np.where(np.strings.isalnum(codes.view("U1")), _ASK_DICTIONARY, _SYMBOL)
    kinds[:0x2000][kinds[:0x2000] != _SYMBOL] = _LETTER
    kinds[ord("0") : ord("9") + 1] = _DIGIT
    kinds[ord("〇")] = _ASK_DICTIONARY
    lower = codes.copy()
    lower[:0x2000] = [ord(chr(code).lower()[0]) for code in range(0x2000)]
    return kinds.astype(np.uint8), lower


def noun_spans(
    tagged: Tagged, has_features: bool, compounds: bool, repeat_names: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """`(characters, starts, ends, rows)` of the nouns of each opening, and then of its rest."""
    openings, rests = tagged
    if has_features:
        openings = _FEATURES.sub(lambda match: f"\x01{_role(match[1])}", openings)
    roles = np.arange(LATIN, dtype=np.uint8) if has_features else _context_roles()
    return _spans(  # type: ignore[no-any-return]
        to_code_points(openings),
        to_code_points("".join(rests)),
        np.array([len(rest) for rest in rests]),
        (roles, *_character_tables(), *skimming_tables()),
        compounds,
        repeat_names,
    )


@kernel
def _spans(
    tagged: np.ndarray,
    rests: np.ndarray,
    rest_lengths: np.ndarray,
    tables: tuple[np.ndarray, ...],
    compounds: bool,
    repeat_names: bool,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    roles, kinds, lower, scripts, spellings = tables
    most = len(tagged) // 4 + len(rests) + 2
    words = Words(
        np.empty(len(tagged) + len(rests), np.uint32),
        np.empty(most, np.int64),
        np.empty(most, np.uint8),
        np.empty(most, np.uint8),
    )
    rows = np.empty(len(rest_lengths) + 1, np.int64)
    words.ends[0] = rows[0] = position = start = 0
    for text, length in enumerate(rest_lengths):
        position, n_words = _read_words(tagged, position, words, rows[text], roles, kinds, lower)
        rows[text + 1] = skim(rests[start : start + length], words, n_words, scripts, spellings)
        start += length
    starts, ends, span_rows = _make_spans(words, rows, compounds, repeat_names)
    return words.characters[: words.ends[rows[-1]]].copy(), starts, ends, span_rows


@kernel(inline="always")
def _is_katakana(code: int) -> bool:
    return 0x30A1 <= code <= 0x30F4 or code == 0x30FC


@kernel
def _read_words(
    tagged: np.ndarray,
    position: int,
    words: Words,
    n_words: int,
    roles: np.ndarray,
    kinds: np.ndarray,
    lower: np.ndarray,
) -> tuple[int, int]:
    """Append one text's words that can be part of a compound, and mend those that MeCab cuts up.

    Returns where the next text starts, and the number of words so far.
    """
    characters, ends, word_roles, joined = words
    previous, in_place = OTHER, False
    while tagged[position] != 0:
        while tagged[position] == 32 or tagged[position] == 10:
            previous = OTHER
            position += 1
        start = position
        while tagged[position] != 1:
            position += 1
        end = position
        context = 0
        position += 1
        while tagged[position] != 2:
            context = 10 * context + int(tagged[position]) - 48
            position += 1
        position += 1

        first = tagged[start]
        if first < 0x10000:
            kind = kinds[first]
        else:
            kind = _RARE_KANJI if 0x20000 <= first < 0x40000 else _SYMBOL
        role = int(roles[context])
        if kind == _LETTER:
            role = LATIN
        elif kind == _RARE_KANJI:
            role = NAME
        elif kind == _DIGIT and role != NAME:
            role = NUMERAL
        elif kind == _SYMBOL:
            # The point of 3.5 and the comma of 1,000 stay inside their numbers.
            inside = end - start == 1 and (first == 44 or first == 46) and previous >= NUMERAL
            inside = inside and 48 <= characters[ends[n_words] - 1] <= 57
            role = NUMERAL if inside and 48 <= tagged[position] <= 57 else OTHER
        # MeCab cuts a place that it does not know, such as 沢ヶ谷, into symbols around the ヶ.
        is_kanji = 0x4E00 <= first < 0xA000
        continues = in_place and (first == _KE or (is_kanji and previous == NAME))
        before_ke = is_kanji and tagged[position] == _KE and tagged[position + 1] == 1
        in_place = before_ke or (continues and first == _KE)
        if continues or before_ke:
            role = NAME
        # MeCab takes the スマート of スマートフォン for an adjective.
        if role == OTHER and _is_katakana(first) and _is_katakana(tagged[end - 1]):
            follows = previous != OTHER and _is_katakana(characters[ends[n_words] - 1])
            role = AFFIX if follows or _is_katakana(tagged[position]) else OTHER
        if role == OTHER:
            previous = OTHER
            continue

        size = ends[n_words]
        for source in range(start, end):
            code = tagged[source]
            characters[size] = lower[code] if code < 0x2000 else code
            size += 1
        if role >= NUMERAL and previous >= NUMERAL:
            role = max(role, previous)  # A380 and 三十五 are one word each.
        elif not continues:
            joined[n_words] = previous != OTHER
            n_words += 1
        word_roles[n_words - 1] = previous = role
        ends[n_words] = size
    return position + 1, n_words


@kernel
def _make_spans(
    words: Words, rows: np.ndarray, compounds: bool, repeat_names: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each noun, then its pair with the word before it, then the whole run that it ends."""
    characters, bounds, roles, joined = words
    starts = np.empty(5 * rows[-1], np.int64)
    ends = np.empty(5 * rows[-1], np.int64)
    span_rows = np.empty(len(rows), np.int64)
    span_rows[0] = n_spans = run_start = 0
    for row in range(len(rows) - 1):
        for word in range(rows[row], rows[row + 1]):
            role, end = roles[word], bounds[word + 1]
            if not joined[word]:
                run_start = word
            if role == COUNTER:
                alone = not (compounds and joined[word] and roles[word - 1] == NUMERAL)
            elif role == LATIN:
                alone = end - bounds[word] > 1
            else:
                alone = role in (NOUN, NAME)
            for _ in range(int(alone) + int(repeat_names and role == NAME)):
                starts[n_spans], ends[n_spans] = bounds[word], end
                n_spans += 1
            if compounds and joined[word]:
                # 14号, 31回 and 2014年 name one of a series.
                digits, unit = bounds[word] - bounds[word - 1], characters[end - 1]
                is_name = roles[word - 1] == NUMERAL and end - bounds[word] == 1
                is_name &= unit in _SERIES or (unit == _YEAR and digits == 4)
                for _ in range(1 + int(repeat_names and is_name)):
                    starts[n_spans], ends[n_spans] = bounds[word - 1], end
                    n_spans += 1
                run_ends = word + 1 == rows[row + 1] or not joined[word + 1]
                if run_ends and 2 <= word - run_start < _LONGEST_COMPOUND:
                    starts[n_spans], ends[n_spans] = bounds[run_start], end
                    n_spans += 1
        span_rows[row + 1] = n_spans
    return starts[:n_spans], ends[:n_spans], span_rows
