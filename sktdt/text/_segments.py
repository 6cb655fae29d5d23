"""Cut titles and texts into the segments that a site may have added, and describe each."""

import numpy as np

from sktdt._jit import kernel

# The columns of a segment. KEY is a hash of its letters, so that dates and counts may vary.
START, END, KIND, CUES, KEY = range(5)
# Its kind: running text; what may be an outlet's name, with nothing or a space or colon between
# it and the text; or a label that is marked off at the head or the tail of a line.
BODY, GLUED, SPACED, HEAD, BRACKETED_TAIL, SEPARATED_TAIL = range(6)
# Its cues, as bits. EDGE marks the labels that open or end their field.
OUTLET, SERVICE, NOTICE, PAST, EDGE = 1, 2, 4, 8, 16

# Only this many segments at each end of a field are kept, which bounds the work on an article.
# The items of a menu are so many that they do not count, up to the second number.
_AT_EACH_END, _MOST_AT_EACH_END = 20, 200
_LONGEST_ITEM, _FEWEST_ITEMS = 16, 8
_LONGEST_LABEL = 48
_LONGEST_CREDIT = 20

# Words of the trade, not names of sites. "_" is a space.
_CUE_WORDS = {
    # How the names of outlets and their desks end.
    OUTLET: "新聞 日報 新報 民報 通信 放送 テレビ ニュース デジタル オンライン 電子版 タイムス "
    "タイムズ ジャーナル マガジン プレス 新聞社 通信社 編集部 支局 記者 撮影 提供 配信 "
    "news online digital web times journal post tribune herald tv press .com .jp .net",
    # How a site speaks of itself.
    SERVICE: "この記事 本記事 当サイト 転載 著作権 会員 購読 ログイン ください 下さい こちら 写真 "
    "メルマガ フォロー subscri sign_up follow_ click this_story this_article photo",
    # What no report says in its own voice.
    NOTICE: "copyright_2 copyright_( rights_reserved 転載を禁 転載禁止 転載を固く 転載はお断 "
    "禁無断 会員限定です 会員限定記事 有料記事です 続きを読む 全文を読む 続きはこちら 続きはコチラ",
    PAST: "said was_ were_",
}

_MIXER = 131

_OTHER, _SPACE, _BREAK, _STOP, _POINT, _OPENER, _CLOSER, _BAR, _DASH, _COLON, _COPYRIGHT = range(11)
DIGIT, HIRAGANA, LATIN, IDEOGRAPH = range(11, 15)


def _classes() -> np.ndarray:
    classes = np.zeros(0x10000, np.uint8)
    ranges = {
        DIGIT: "09 ０９",
        HIRAGANA: "ぁゖ",
        LATIN: "AZ az ＡＺ ａｚ À\u1fff",
        IDEOGRAPH: "々々 ァヺ ーー \u3400\ud7a3 \uf900\ufaff ｦﾟ",
    }
    for kind, pairs in ranges.items():
        for pair in pairs.split(" "):
            classes[ord(pair[0]) : ord(pair[1]) + 1] = kind
    members = {
        _SPACE: " \t\xa0\u3000\ufeff\u200b",
        _BREAK: "\n\r\x85\u2028\u2029",
        _STOP: "。｡！",
        _POINT: ".．",
        _OPENER: "【[［〔〈<＜《≪(（",
        _CLOSER: "】]］〕〉>＞》≫)）",
        _BAR: "|｜│",
        _DASH: "-－–—―‐─",
        _COLON: ":：/／=＝",
        _COPYRIGHT: "©ⓒⒸ",
    }
    for kind, characters in members.items():
        classes[list(map(ord, characters))] = kind
    return classes


def _cue_table() -> tuple[np.ndarray, np.ndarray]:
    """Rows of (cue, length, letters...), and the first row for each opening pair of letters."""
    words = sorted(
        (word.replace("_", " "), cue) for cue, text in _CUE_WORDS.items() for word in text.split()
    )
    rows = np.zeros((len(words) + 2, 2 + max(len(word) for word, _ in words)), np.int32)
    first_rows = np.zeros(0x10000, np.uint8)
    for row, (word, cue) in reversed(list(enumerate(words, 1))):
        rows[row, : 2 + len(word)] = cue, len(word), *map(ord, word)
        first_rows[(ord(word[0]) * _MIXER + ord(word[1])) & 0xFFFF] = row
    return rows, first_rows


CLASSES = _classes()
_CUE_ROWS, _FIRST_CUE_ROWS = _cue_table()
_TA, _DA, _N, _E, _D, _BANG, _COMMA, _FULL_STOP = map(ord, "ただんed！、。")
_PARTICLES = tuple(map(ord, "をがにで"))


@kernel
def _class(code: int) -> int:
    return CLASSES[code] if code < 0x10000 else _OTHER


@kernel
def _folded(code: int) -> int:
    """A letter in half width and lower case."""
    folded = np.int64(code)
    if 0xFF01 <= folded <= 0xFF5E:
        folded -= 0xFEE0
    return int(folded + 32 if 65 <= folded <= 90 else folded)


@kernel
def _first_cue_row(first: int, second: int) -> int:
    return int(_FIRST_CUE_ROWS[(first * _MIXER + second) & 0xFFFF])


@kernel
def _cue_at(text: np.ndarray, at: int, end: int) -> tuple[int, int]:
    """The longest cue word that starts here: its cue and its length, or zeros."""
    first = _folded(text[at])
    row = np.int64(_first_cue_row(first, _folded(text[at + 1])))
    cue = length = 0
    while row and _CUE_ROWS[row, 2] == first:
        size, matched = _CUE_ROWS[row, 1], 1
        if at + size <= end:
            while matched < size and _folded(text[at + matched]) == _CUE_ROWS[row, 2 + matched]:
                matched += 1
            if matched == size:
                cue, length = _CUE_ROWS[row, 0], size
        row += 1
    return cue, length


@kernel
def _ends_in_outlet(text: np.ndarray, start: int, end: int) -> bool:
    for at in range(max(start, end - 8), end - 1):
        if _first_cue_row(_folded(text[at]), _folded(text[at + 1])):
            cue, length = _cue_at(text, at, end)
            if cue == OUTLET and at + length == end:
                return True
    return False


@kernel
def _is_clause(text: np.ndarray, start: int, end: int) -> bool:
    """Whether these characters hold a case particle, as no name does."""
    found = False
    for at in range(start, end):
        found |= text[at] in _PARTICLES
    return found


@kernel
def _separator(text: np.ndarray, at: int, start: int, end: int) -> bool:
    """Whether this is a bar, or a dash that stands alone and is not part of a score."""
    kind = _class(text[at])
    if kind != _DASH or at - 2 < start or at + 2 >= end:
        return kind == _BAR
    spaced = _class(text[at - 1]) == _SPACE and _class(text[at + 1]) == _SPACE
    return spaced and not (_class(text[at - 2]) == DIGIT and _class(text[at + 2]) == DIGIT)


@kernel
def _partner(text: np.ndarray, at: int, limit: int, step: int) -> int:
    """The bracket that pairs with this one, on the same line and before `limit`, or -1."""
    depth = 0
    for position in range(at, at + step * min(abs(limit - at), _LONGEST_LABEL), step):
        kind = _class(text[position])
        depth += int(kind == _OPENER) - int(kind == _CLOSER)
        if kind == _BREAK:
            break
        if depth == 0:
            return position
    return -1


@kernel
def _sentence_end(text: np.ndarray, start: int, end: int) -> int:
    for at in range(start, end):
        kind = _class(text[at])
        if kind == _BREAK:
            return at
        if kind in (_STOP, _POINT):
            after = _class(text[at + 1]) if at + 1 < end else _BREAK
            in_name = text[at] == _BANG and _class(text[at - 1]) == LATIN
            if kind == _STOP and after not in (_CLOSER, _STOP) and not (at > start and in_name):
                if after != _OTHER or not 0x300D <= text[at + 1] <= 0x300F:  # not in a quotation
                    return at + 1
            elif kind == _POINT and after in (_SPACE, IDEOGRAPH) and at - start > 3:
                is_initial = _class(text[at - 2]) < DIGIT
                if not is_initial and _class(text[at - 1]) != DIGIT:
                    return at + 1
    return end


@kernel
def _head(text: np.ndarray, start: int, end: int) -> tuple[int, int]:
    """Where a label without brackets at the start of a field ends, and its kind."""
    glued, is_sentence = start, _class(text[end - 1]) in (_STOP, _POINT)
    for at in range(start + 2, min(end - 4, start + _LONGEST_LABEL // 2)):
        kind = _class(text[at])
        if kind in (_BAR, _DASH) and _separator(text, at, start, end):
            named = _ends_in_outlet(text, start, at - int(_class(text[at - 1]) == _SPACE))
            is_short = 2 * (at - start) <= end - at and not _is_clause(text, start, at)
            is_label = named or (is_short and not _has_outlet_tail(text, at, end))
            return (at + 1 if is_label else start), HEAD
        if kind == _OPENER:
            break
        if kind == _COLON and _ends_in_outlet(text, start, at):
            return at + 1, SPACED
        # A headline that opens with an outlet's name is usually about that outlet.
        if is_sentence and kind in (_SPACE, DIGIT, IDEOGRAPH) and at - start >= 4:
            # In English a space ends only a word.
            goes_on = _class(text[at + 1]) in (LATIN, _DASH, _BAR) and kind == _SPACE
            if kind == _SPACE and not goes_on and not _is_clause(text, start, at):
                return at + 1, SPACED
            if kind != _SPACE and _ends_in_outlet(text, start, at):
                glued = at
    return glued, GLUED


@kernel
def _has_outlet_tail(text: np.ndarray, start: int, end: int) -> bool:
    return _ends_in_outlet(text, start, end - int(_class(text[end - 1]) == _CLOSER))


@kernel
def _tail(text: np.ndarray, start: int, end: int) -> tuple[int, int]:
    """Where the label that ends a line starts, and its kind; `end` if there is none."""
    last = _class(text[end - 1])
    if last == _CLOSER:
        opener = _partner(text, end - 1, start, -1)
        if opener > start:
            return opener, BRACKETED_TAIL
    if last in (_STOP, _POINT):
        return end, BODY
    gap = end
    for at in range(end - 2, max(start + 1, end - _LONGEST_LABEL), -1):
        kind = _class(text[at])
        if kind in (_BAR, _DASH) and _separator(text, at, start, end):
            return at, SEPARATED_TAIL
        is_gap = kind == _COLON or (kind in (_SPACE, _DASH) and _class(text[at - 1]) != LATIN)
        if is_gap and gap in (end, at + 1) and 4 < end - at <= 16:
            gap = at
    return (end, BODY) if _is_clause(text, gap, end) else (gap, SPACED)


@kernel
def _add(found: np.ndarray, n: int, start: int, end: int, kind: int) -> int:
    found[n, START], found[n, END], found[n, KIND] = start, end, kind
    return n + 1


@kernel
def _is_gap(code: int) -> bool:
    return _class(code) in (_SPACE, _BREAK, _BAR)


@kernel
def _menu(text: np.ndarray, at: int, end: int, found: np.ndarray) -> int:
    """Put in `found` the short phrases that follow on this line, and return how many there are."""
    n = n_latin = 0
    while at < end and _class(text[at]) != _BREAK:
        start, kinds = at, 0
        while at < end and at - start <= _LONGEST_ITEM and not _is_gap(text[at]):
            kinds |= 1 << (_STOP if text[at] == _COMMA else _class(text[at]))
            at += 1
        # English, and Japanese that was split into words, have spaces too.
        n_latin = 0 if kinds & (1 << IDEOGRAPH | 1 << HIRAGANA) else n_latin + 1
        is_particle = kinds == 1 << HIRAGANA and at - start <= 2
        if at - start > _LONGEST_ITEM or kinds & 1 << _STOP or is_particle or n_latin > 3:
            break
        while at < end and _class(text[at]) in (_SPACE, _BAR):
            at += 1
        n = _add(found, n, start, at, BODY)
    return n


@kernel
def _cut(text: np.ndarray, start: int, end: int, found: np.ndarray) -> int:
    """Put the segments of one field in `found`, and return how many there were."""
    n, at, has_body = 0, start, False
    tails = np.empty((4, 3), np.int64)
    # Without a sentence, short phrases are a headline or keywords, and not a menu.
    is_prose = _FULL_STOP in text[start:end]
    while at < end:
        kind = _class(text[at])
        if kind in (_SPACE, _BREAK):
            at += 1
            continue
        n_items = _menu(text, at, end, found[n:]) if is_prose else 0
        if n_items >= _FEWEST_ITEMS:
            n += n_items
            at = found[n - 1, END]
            continue
        closer = _partner(text, at, end, 1) if kind == _OPENER else -1
        if closer > 0:
            is_last = has_body and (closer + 1 == end or _class(text[closer + 1]) == _BREAK)
            n, at = _add(found, n, at, closer + 1, BRACKETED_TAIL if is_last else HEAD), closer + 1
            continue
        stop = following = _sentence_end(text, at, end)
        follows = has_body and stop - at <= _LONGEST_LABEL and _class(text[at - 1]) != _BREAK
        if follows and _separator(text, at, start, end):
            n, at = _add(found, n, at, stop, SEPARATED_TAIL), stop
            continue
        n_tails = 0
        while True:
            while _class(text[stop - 1]) == _SPACE:
                stop -= 1
            label, kind = _tail(text, at, stop)
            # Spaces part the phrases of a headline too, so only the last phrase is in doubt.
            if label == stop or n_tails == len(tails) or (kind == SPACED and n_tails):
                break
            tails[n_tails, 0], tails[n_tails, 1], tails[n_tails, 2] = label, stop, kind
            n_tails, stop = n_tails + 1, label
        if not has_body:
            if n_tails and tails[n_tails - 1, 2] == SEPARATED_TAIL:
                # In "outlet｜headline" the headline is not a tail.
                label, kind = _head(text, at, tails[n_tails - 1, 1])
                if kind == HEAD and label >= tails[n_tails - 1, 0]:
                    n_tails, stop = n_tails - 1, tails[n_tails - 1, 1]
            label, kind = _head(text, at, stop)
            if label > at:
                n, at = _add(found, n, at, label, kind), label
        n, has_body = _add(found, n, at, stop, BODY), True
        for tail in range(n_tails - 1, -1, -1):
            n = _add(found, n, tails[tail, 0], tails[tail, 1], tails[tail, 2])
        at = following
    return n


@kernel
def _describe(text: np.ndarray, segment: np.ndarray) -> None:
    """Fill in the cues and the key. Saved models depend on the keys."""
    start, end = segment[START], segment[END]
    state, cues, last = np.uint64(0xCBF29CE484222325 + int(segment[KIND] == BODY)), 0, start
    code = kinds = 0
    for at in range(start, end):
        previous, code = code, _folded(text[at])
        kind = _class(code)
        kinds |= 1 << kind
        if kind > DIGIT:
            state, last = (state ^ np.uint64(code)) * np.uint64(0x100000001B3), at
        if previous == _D and kind == _SPACE and at - start > 3 and text[at - 2] == _E:
            cues |= PAST
        if at > start and _first_cue_row(previous, code):
            if _class(previous) == LATIN and at - 1 > start and _class(text[at - 2]) == LATIN:
                continue
            cue, length = _cue_at(text, at - 1, end)
            # "post" must not be found in "postal".
            if cue != OUTLET or at + length > end or _class(text[at - 1 + length]) != LATIN:
                cues |= cue
    # A line that is only an outlet's name is a credit.
    is_bare = end - start <= _LONGEST_CREDIT and not kinds & (1 << HIRAGANA | 1 << _STOP)
    is_credit = segment[KIND] == BODY and is_bare and _ends_in_outlet(text, start, end)
    if is_credit or kinds & 1 << _COPYRIGHT:
        cues |= NOTICE
    if text[last] == _TA or (text[last] == _DA and last > start and text[last - 1] == _N):
        cues = cues & ~NOTICE | PAST
    elif cues & NOTICE:
        cues &= ~PAST
    state = (state ^ (state >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
    segment[CUES], segment[KEY] = cues, np.int64(state >> np.uint64(24)) + 1


@kernel
def _n_kept(text: np.ndarray, found: np.ndarray) -> int:
    """How many of these segments, from the first, are near enough to the edge."""
    n = n_counted = 0
    while n < min(len(found), _MOST_AT_EACH_END) and n_counted < _AT_EACH_END:
        start, end = found[n, START], found[n, END]
        n_counted += end - start > _LONGEST_ITEM or _class(text[end - 1]) in (_STOP, _POINT)
        n += 1
    return n


@kernel
def find_segments(text: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The segments of fields with these lengths, laid end to end, and each field's first row."""
    segments = np.empty((min(2 * _MOST_AT_EACH_END * len(lengths), len(text)), 5), np.int64)
    found = np.empty((lengths.max() + 1, 3), np.int64)
    bounds = np.empty(len(lengths) + 1, np.int64)
    bounds[0] = size = start = 0
    for field, length in enumerate(lengths):
        n = _cut(text, start, start + length, found)
        n_first, n_last = _n_kept(text, found[:n]), _n_kept(text, found[:n][::-1])
        for row in range(n):
            if row < n_first or row >= n - n_last:
                for column in (START, END, KIND):
                    segments[size, column] = found[row, column]
                _describe(text, segments[size])
                size += 1
        for row in range(size - 1, bounds[field], -1):
            if segments[row, KIND] < BRACKETED_TAIL:
                break
            segments[row, CUES] |= EDGE
        if n and segments[bounds[field], KIND] == HEAD:
            segments[bounds[field], CUES] |= EDGE
        bounds[field + 1], start = size, start + length
    return segments[:size], bounds
