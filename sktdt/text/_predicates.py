"""The event that ends a sentence. Worker processes import this module, so it stays light."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from ._conjugation import past_form, usual_spelling
from ._sentences import ASIDE, split_sentences
from ._tagger import Tagger

END_OF_STORY = "EOS"

_TAGGER = Tagger("\t%m\t%f[0]\t%F-[1,2]\t%f[4]\t%f[7]\t%f[10]", "\t%m\t%f[0]\t%F-[1,2]\t\t%m\t%m")
_LONGEST_PREDICATE = 32
_LONGEST_ASIDE = 400
_PAST_ENDINGS = ("た", "んだ", "いだ")
_NOT_WORDS = re.compile("[「」『』“”〝〟\"'\n]")
_LAST_WORD = re.compile(r".*[\w、,]", re.DOTALL)
# The predicate starts at the last comma, or the last particle that surely ends a word, unless the
# verb after it needs what comes before.
_CONTEXT = re.compile(
    r"(?s).*(?=[、,]|を[^しさせえいなで得致出]"
    r"|(?<![間目])[をがとにはでもへの](?!出来|[得来居有無致])[ァ-ヺ一-鿿])"
)
# Unaided, MeCab reads 再選出した as 再選 + 出した, and 足をけがした as 汚した.
_AGAIN = re.compile("再(?=(?![度三])[一-鿿]{2}[しさ])")

_ENDINGS = {"れる": "passive", "られる": "passive", "せる": "causative", "させる": "causative"}
_ENDINGS["たい"] = "wish"
# Verbs that, after て, only add aspect or courtesy. In kanji, 行く and 見る are full verbs.
_HELPERS = frozenset(
    "いる 居る おる ある くる 来る いく ゆく しまう おく みる みせる もらう 貰う くれる あげる "  # noqa: SIM905
    "いただく 頂く いただける くださる 下さる いらっしゃる まいる".split()
)
_NOT_IN_COMPOUND = re.compile("副詞可能|数詞|固有名詞|助動詞語幹")
_DO = ("為る", "出来る", "致す", "為さる")


@dataclass(slots=True)
class _Word:
    surface: str
    pos: str
    detail: str
    conjugation: str
    lemma: str
    base: str


_NO_WORD = _Word("", "", "", "", "", "")


def predicate_of(sentence: str) -> str:
    """The end of a normalised sentence, which alone is tagged; "" if it cannot be in the past."""
    sentence = sentence.rstrip("。")
    if not sentence.endswith(_PAST_ENDINGS):
        if sentence[-1:].isalpha() and "=" not in sentence:
            return ""
        last_word = _LAST_WORD.match(_without_asides(sentence))
        if not last_word or not (sentence := last_word[0]).endswith(_PAST_ENDINGS):
            return ""
    predicate = _last_phrase(sentence)
    if predicate[1:].isalpha():
        return predicate
    return _last_phrase(_NOT_WORDS.sub("", _without_asides(sentence)))


def _without_asides(sentence: str) -> str:
    return ASIDE.sub("", sentence[-_LONGEST_ASIDE:])


def _last_phrase(sentence: str) -> str:
    tail = sentence[-_LONGEST_PREDICATE:]
    context = _CONTEXT.match(tail)
    return tail[context.end() :] if context else tail


@lru_cache(maxsize=1 << 16)  # news repeats its predicates
def event_of(predicate: str) -> str | None:
    """The symbol of a predicate that is a verb in the past tense."""
    predicate = _AGAIN.sub("再 ", predicate).replace("けがし", "怪我し")
    fields = iter(_TAGGER.parse(predicate).split("\t")[1:])
    # The words are taken off the end one by one; the padding makes looking back safe.
    words = [_NO_WORD] * 4 + list(map(_Word, *[fields] * len(_Word.__slots__)))
    if words.pop().conjugation != "助動詞-タ":
        return None
    endings: list[str] = []
    negative = potential = False
    while True:
        word = words.pop()
        if word.lemma in ("ない", "ず") and word.pos == "助動詞":
            negative = not negative
        elif word.lemma in _ENDINGS and word.pos == "助動詞":
            endings.insert(0, _ENDINGS[word.lemma])
        elif _pop_copula(word, words):
            # 受け入れたのだった tells an event; 課題だった does not.
            if negative or words.pop().detail != "準体助詞":
                return None
        elif word.pos == "助動詞" and word.lemma != "べし":
            continue
        elif word.pos != "動詞" or (word.lemma == "御座る" and words[-1].pos != "助詞"):
            return None  # ありがとうございました is a greeting
        elif word.lemma == "出来る" and words[-2].lemma == "事" and words[-3].pos == "動詞":
            del words[-2:]
            potential = True
        elif endings or not _pop_te(word, words):
            break
    verb, kind = _dictionary_form(word), word.conjugation
    if negative and verb == "ある" and not (endings or potential):
        return None  # ありませんでした is the polite form of the adjective なかった
    lead = _complement(word, words)
    if lead and verb in ("いたす", "なさる"):
        verb, kind = "する", "サ行変格"
    if potential:
        verb, kind = ("できる" if verb == "する" else verb + "ことができる"), "上一段"
    return lead + past_form(verb, kind, endings, negative)


def _pop_copula(word: _Word, words: list[_Word]) -> bool:
    """Whether `word` ends だ, です or である; if so, the rest of it is taken off `words`."""
    if word.pos == "助動詞":
        return word.lemma == "だ" or (word.lemma == "です" and words[-1].lemma != "ず")
    if word.lemma not in ("有る", "御座る"):
        return False
    start = -2 if words[-1].surface in ("は", "も") else -1
    if words[start].surface != "で" or words[start].detail == "接続助詞":
        return False
    del words[start:]
    return True


def _pop_te(word: _Word, words: list[_Word]) -> bool:
    """Whether `word` is a helper after て; if so, the て is taken off `words`."""
    start = -2 if words[-1].surface in ("は", "も") else -1
    if word.base not in _HELPERS or words[start].lemma != "て":
        return False
    if word.lemma == "来る" and words[start - 1].lemma == "遣る":
        return False
    del words[start:]
    return True


def _dictionary_form(verb: _Word) -> str:
    lemma = verb.lemma.partition("-")[0]
    if lemma in ("為る", "御座る"):
        return "する" if lemma == "為る" else "ある"
    if verb.conjugation.startswith("下一段") and verb.base[-2:] != lemma[-2:]:
        # The lemma of 勝てる is 勝つ, but でる is simply 出る.
        if lemma[-1] != "る" or verb.base.endswith("れる"):
            return usual_spelling(verb.base, lemma[:-1] + verb.base[-2:])
    elif verb.base[-1] != lemma[-1]:
        return verb.base
    return usual_spelling(verb.base, lemma)


def _complement(verb: _Word, words: list[_Word]) -> str:
    """What belongs to the verb from the words before it: 再逮捕, 明らかに, 通報が, 走り."""
    last, before = words[-1], words[-2]
    if verb.lemma == "来る" and last.lemma == "て" and before.lemma == "遣る":
        return "やって"
    if last.pos == "動詞" and (verb.detail == "非自立可能" or verb.lemma == "込む"):
        return _complement(last, words[:-1]) + last.surface
    if last.pos == "接頭辞":
        return last.surface
    if verb.lemma == "有る":
        is_action = last.surface in ("が", "も") and "サ変" in before.detail
        return _spelled(before) + "が" if is_action else ""
    if verb.lemma not in (*_DO, "成る"):
        return ""
    if last.pos == "形容詞" or (last.pos == "副詞" and verb.lemma in _DO):
        return last.surface
    if last.surface in ("に", "と"):
        particle = "に" if verb.lemma == "成る" else last.surface
        if before.lemma == "事" and words[-3].pos == "動詞":
            return (
                _complement(words[-3], words[:-3]) + _dictionary_form(words[-3]) + "こと" + particle
            )
        if before.pos == "動詞" and before.surface != before.base and verb.lemma in _DO:
            return _complement(before, words[:-2]) + before.surface + particle
        is_state = before.pos == "形状詞" or "可能" in before.detail.replace("助数詞可能", "")
        if before.pos != "動詞" and (is_state or (verb.lemma, particle) == ("為る", "に")):
            return _noun(words[:-1]) + particle
        return "" if verb.lemma == "成る" else particle
    if verb.lemma == "成る":
        return ""
    if last.surface in ("を", "が", "は", "も"):
        if "サ変" in before.detail and before.lemma != "怪我":
            return _noun(words[:-1])  # 発表をした is 発表した
        noun = _noun(words[:-1])
        return noun and noun + last.surface
    if last.pos == "動詞":
        return _complement(last, words[:-1]) + last.surface
    return _noun(words)


def _noun(words: list[_Word]) -> str:
    """The compound that ends `words`, without any time, number or name before it."""
    if words[-1].pos not in ("名詞", "接尾辞", "形状詞", "代名詞"):
        return ""
    start = len(words) - 1
    while _is_compound_part(words[start - 1]):
        start -= 1
    if words[start - 1].detail == "数詞":
        if start == len(words) - 1 and words[-2].surface.isalpha():
            return words[-2].surface + words[-1].surface  # 二分
        start = min(start + 1, len(words) - 1)  # the number's unit
    # A suffix left at the front belongs to the name or number that was cut off.
    while start < len(words) - 1 and words[start].pos == "接尾辞":
        start += 1
    if start == len(words) - 1:
        return _spelled(words[-1])
    return "".join(word.surface for word in words[start:])


def _is_compound_part(word: _Word) -> bool:
    if word.pos not in ("名詞", "接頭辞", "接尾辞", "形状詞"):
        return False
    return not (_NOT_IN_COMPOUND.search(word.detail) or word.surface.endswith("日"))


def _spelled(word: _Word) -> str:
    """A noun as written, but with one spelling for あきらか and 明らか, or けが and 怪我."""
    if word.pos == "形状詞" or word.lemma == "怪我":
        return usual_spelling(word.surface, word.lemma.partition("-")[0])
    return word.surface


def events_of_stories(stories: Sequence[Sequence[str]]) -> list[list[str]]:
    """The symbols of each story's texts, and then `END_OF_STORY`."""
    result = []
    for texts in stories:
        sentences = [sentence for text in texts for sentence in split_sentences(text)]
        events = map(event_of, filter(None, map(predicate_of, sentences)))
        result.append([*filter(None, events), END_OF_STORY])
    return result
