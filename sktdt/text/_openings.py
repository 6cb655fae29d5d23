"""Give MeCab only the opening of each text. Worker processes import this, so it stays light."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from sktdt.text._markup import plain_text
from sktdt.text._tagger import Tagger, normalize, tag_texts

_BETWEEN_WORDS = re.compile(r"[\s、をはのがに]")


class Tagged(NamedTuple):
    """MeCab's words of each opening, each followed by NUL, and the rest of each text."""

    openings: str
    rests: list[str]


def tag_openings(tagger: Tagger, length: int | None, texts: Sequence[str]) -> Tagged:
    """Tag each plain text up to the end of the sentence at `length`, or all of it for None."""
    if length is None:
        return Tagged(tag_texts(tagger, texts), [""] * len(texts))
    openings, rests = [], []
    for text in texts:
        opening, rest = (text, "") if len(text) <= length else _split(plain_text(text), length)
        openings.append(opening)
        rests.append(rest)
    return Tagged(tag_texts(tagger, openings), rests)


def _split(text: str, length: int) -> tuple[str, str]:
    end = text.find("。", length - 1, 2 * length) + 1
    if not end:
        gap = _BETWEEN_WORDS.search(text, length, 2 * length)
        end = gap.end() if gap else 2 * length
    rest = text[end:]
    # The skimmer respells one character at a time, but these join their neighbours.
    for mark in "\u3099\u309aﾞﾟ゛\u200b":
        if mark in rest:
            return text[:end], normalize(rest)
    return text[:end], rest
