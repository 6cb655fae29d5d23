"""Plain text from text as it was scraped. Worker processes import this, so it stays light."""

import html
import re
import string

_KANJI = "々〆一-鿿\uf900-\ufaff\U00020000-\U0003ffff"
# Text is escaped once more by each system that it passes through.
_MOST_ESCAPES = 5

_ENTITY = re.compile(r"&(?:#\d{1,7}|#[xX][\da-fA-F]{1,6}|[A-Za-z][A-Za-z\d]{1,31});|&nbsp")
_ESCAPE = re.compile(
    r"""\b[A-Za-z]:\\[!-~]*+                       # a Windows path stays
      | \\{1,4}(?:r\\{1,4}n|[nrt"/])
      | (?:\\u[\da-fA-F]{4})++""",
    re.VERBOSE,
)
_ESCAPED = {"n": "\n", "r": "\n", "t": " ", '"': '"', "/": "/"}
_AOZORA_RUBY = re.compile(
    rf"[｜|]([^｜|《》\n]{{1,20}})《[ぁ-ヿ]{{1,30}}》|(?<=[{_KANJI}])《[ぁ-ゖー・]{{1,30}}》"
    r"|［＃[^［］\n]{1,80}］"
)
# What is left of ruby once a scraper has dropped its tags.
_READING = rf"(?<=[{_KANJI}].)[ぁ-ゖ][ぁ-ゖー・ 　]{{0,30}}"
_WIDE_READING, _NARROW_READING = re.compile(f"（{_READING}）"), re.compile(rf"\({_READING}\)")
_URL = r"(?:https?://|ftp://|www\.(?=\w)|pic\.twitter\.com/)[!#-'*-;=?-Z\\^-~]*+"
_MARKDOWN_LINK = re.compile(rf"(!?)\[([^\[\]\n]{{0,200}})\]\({_URL}\)")
_ADDRESS = re.compile(_URL)
_MAIL_DOMAIN = re.compile(r"@[\w-]{1,63}+(?:\.[A-Za-z][\w-]*+)++", re.ASCII)
_MAIL_NAME = string.ascii_letters + string.digits + "._+-:"

_RELATED_WORDS = (
    "関連(?:する)?(?:記事|リンク|情報|ニュース|サイト|キーワード|動画|写真)|[あ合併]わせて読(?:みたい|む)"
    "|(?:おすすめ|オススメ|人気|注目|最新)の?記事|こちらも(?:おすすめ|読まれています|注目)"
    "|(?:アクセス|記事)ランキング|よく読まれている記事"
    "|R(?:elated|ELATED)(?i: articles| stories| links| coverage| news)?|R(?:ead|EAD) (?i:more|also)"
)
_RELATED = re.compile(_RELATED_WORDS)
# Each of those has one of these, and a single character is by far the fastest thing to look for.
_RELATED_HINTS = [
    ("連", "関連"),
    ("読", "せて読"),
    ("記", "記事"),
    ("ち", "こちらも"),
    ("グ", "スランキング"),
]
_ENGLISH_HINT = re.compile("R[eE](?:lated|LATED|ad |AD )")
_BULLETS = "■□●○◆◇▼▽▶►▷★☆◎※・＞>#"
_OPENERS, _CLOSERS = r"【\[［〈<＜《≪〔(（", r"】\]］〉>＞》≫〕)）"
# A heading fills its line, or is marked off from the links that follow it on the line.
_HEADING = re.compile(
    rf"""(?:^|(?<=[。！？]))[ \t　]{{0,9}}+(?:
        (?:[{_BULLETS}{_OPENERS}][^\n。]{{0,24}}?)?(?:{_RELATED_WORDS})(?:一覧|はこちら)?
        (?:[{_CLOSERS}{_BULLETS}:： \t　\r]{{0,9}}$|[】\]］〉＞》≫〕:：])
      | [{_BULLETS}](?:{_RELATED_WORDS})[ 　・]
    )""",
    re.VERBOSE | re.MULTILINE,
)
# The rest of the heading's line, then each line until one that reads as prose.
_LINKS = re.compile(
    rf".*+(?:\n\s*+(?:[{_BULLETS}*-].*+|[^\n]{{0,100}}+(?<![。．.])(?<![。．.]\s)$))*+",
    re.MULTILINE,
)
# A line inside the body that advertises a gallery.
_TEASER = re.compile(r"\n[ 　]?【(?:写真|画像|動画|図解|一覧|映像)[^】\n]{0,12}】[^\n。]*+(?=\n|$)")


def plain_text(text: str) -> str:
    """A text without its markup, ruby, addresses and lists of related links.

    Parameters
    ----------
    text : str

    Returns
    -------
    str
        Spelling and width are as they were.

    Examples
    --------
    >>> from sktdt.text import plain_text
    >>> plain_text("<p><ruby>火災<rt>かさい</rt></ruby>&amp;停電</p><nav>トップ</nav>")
    '火災&停電'
    """
    if "<" in text or "&" in text or "\\" in text:
        text = _unescaped(text)
    if "." in text:
        text = _without_addresses(text)
    if "《" in text or "＃" in text:
        text = _AOZORA_RUBY.sub(lambda match: match[1] or "", text)
    if "（" in text:
        text = _WIDE_READING.sub("", text)
    if "(" in text:
        text = _NARROW_READING.sub("", text)
    if "【" in text and "\n" in text:
        text = _TEASER.sub("", text)
    hints = [hint.start() for hint in _ENGLISH_HINT.finditer(text)] if "R" in text else []
    for character, hint in _RELATED_HINTS:
        at = text.find(hint) if character in text else -1
        while at >= 0:
            hints.append(at)
            at = text.find(hint, at + 1)
    return _without_links(text, sorted(hints)) if hints else text


def _unescaped(text: str) -> str:
    if "\\" in text:
        text = _ESCAPE.sub(_unescape, text)
    for _ in range(_MOST_ESCAPES):
        before = text
        if "<" in text:
            # Imported late, because most streams have no markup.
            from sktdt.text._html import without_tags

            text = without_tags(text)
        if text == before:
            text = _ENTITY.sub(lambda match: html.unescape(match[0]), text)
        if text == before:
            break
    return text


def _unescape(match: re.Match[str]) -> str:
    escape = match[0]
    if escape.startswith("\\u"):
        return bytes.fromhex(escape.replace("\\u", "")).decode("utf-16-be", "replace")
    return _ESCAPED[escape[-1]] if escape[0] == "\\" else escape


def _without_addresses(text: str) -> str:
    if "]" in text and "](" in text:
        text = _MARKDOWN_LINK.sub(lambda match: "" if match[1] else match[2], text)
    if "://" in text or "www." in text or ".com/" in text:
        text = _ADDRESS.sub(" ", text)
    if "@" in text:
        *before, rest = _MAIL_DOMAIN.split(text)
        text = " ".join([*(part.rstrip(_MAIL_NAME) for part in before), rest])
    return text


def _without_links(text: str, hints: list[int]) -> str:
    kept, position, searched = [], 0, 0
    # Headings are slow to look for, so the search starts just before each telling word.
    for hint in hints:
        word = _RELATED.search(text, max(searched, hint - 8), hint + 24)
        if word is None or word.start() > hint:
            continue
        start = max(position, word.start() - 35)
        line_end = text.find("\n", word.end(), word.end() + 20)
        heading = _HEADING.search(text, start, word.end() + 20 if line_end < 0 else line_end)
        searched = word.end()
        # A text that opens with such a heading has nothing else to say.
        if heading and heading.start() and (links := _LINKS.match(text, heading.end())):
            kept.append(text[position : heading.start()])
            position = links.end()
            searched = max(searched, position)
    if not kept:
        return text
    return "".join([*kept, text[position:]]).strip() or text
