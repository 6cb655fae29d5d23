import re
import unicodedata

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sktdt import NounExtractor, StoryDetector
from sktdt.datasets import load_sample
from sktdt.text import normalize
from sktdt.text._skimming import skim, skimming_tables
from sktdt.text._tagger import Tagger
from sktdt.text._tokens import to_code_points
from sktdt.text._words import AFFIX, LATIN, NOUN, NUMERAL, Words

SAMPLE = load_sample()
KANJI = "[々一-鿿\U00020000-\U0003ffff]"
WORD = re.compile(rf"((?:[a-zé0-9]|(?<=\d)[.,](?=\d))+)|[ァ-ヴ][ァ-ヴー]*|[가-힣]+|{KANJI}{{1,2}}")


def slow_skim(text):
    text, found, end = "".join(map(normalize, text)).lower(), [], 0
    while match := WORD.search(text, end):
        word, is_joined = match[0], bool(found) and match.start() == end
        if is_joined and found[-1][1] == NUMERAL and re.match(KANJI, word):
            word = word[0]
        if match[1]:
            role = LATIN if re.search("[a-zé]", word) else NUMERAL
        else:
            role = NOUN if len(word) > 1 else AFFIX
        found.append((word, role, is_joined))
        end = match.start() + len(word)
    return found


@given(st.text("火災々髙𩸽ガスｱーのをaＢÉ1２.,．、 \n\0😀한", max_size=30))
@settings(deadline=None, derandomize=True, max_examples=500)
def test_the_kernel_equals_a_regular_expression(text):
    size = len(text) + 1
    words = Words(*(np.zeros(size, kind) for kind in (np.uint32, np.int64, np.uint8, np.uint8)))
    n = skim(to_code_points(text), words, 0, *skimming_tables())
    spelled = "".join(map(chr, words.characters))
    found = [
        (spelled[words.ends[i] : words.ends[i + 1]], words.roles[i], bool(words.joined[i]))
        for i in range(n)
    ]
    assert found == slow_skim(text)


def skimmed(text, **params):
    return NounExtractor(opening=3, **params).transform([f"それは。{text}"])[0]


def test_skimmed_words_are_spelled_and_joined_like_tagged_ones():
    text = "２４日、ＪＲの会社役員が髙﨑でガスを3.5台のA380に。"
    assert skimmed(text) == NounExtractor().transform([text])[0]
    assert skimmed("ｶﾞｽと") == skimmed(unicodedata.normalize("NFD", "ガスと")) == ["ガス"]
    assert skimmed("会社役員の<b>逮捕</b>", compounds=False, stop_words=["役員"]) == [
        "会社",
        "逮捕",
    ]


def test_skimming_finds_most_of_the_words_that_mecab_finds():
    whole, quick = (NounExtractor(opening=n).transform(SAMPLE["text"]) for n in (None, 1))
    shares = [len({*a} & {*b}) / len({*a}) for a, b in zip(whole, quick, strict=True)]
    assert 0.7 < np.mean(shares) < 1


def test_english_loses_nothing():
    text = "Police said a 3.5-ton truck hit the A380 at Zürich on Monday. " * 20
    assert NounExtractor(opening=50).transform([text]) == NounExtractor().transform([text])


@pytest.mark.parametrize("sentence", ["港の倉庫で火災が起きた。", "港の倉庫 ", "倉庫"])
def test_mecab_is_given_only_the_opening_but_the_end_is_read(sentence, monkeypatch):
    given, parse = [], Tagger.parse
    monkeypatch.setattr(Tagger, "parse", lambda self, text: given.append(text) or parse(self, text))
    text = f"<script>{'x' * 900}</script><p>{sentence * 500}、ラッコが誕生した。</p>"
    assert StoryDetector().read([text]).tokens[0][-2:] == ["ラッコ", "誕生"]
    assert 150 <= sum(map(len, given)) <= 300
    given.clear()
    StoryDetector().set_params(extractor__opening=None).read([text])
    assert sum(map(len, given)) > 1000


def test_tokens_depend_on_neither_batches_nor_processes():
    texts, extractor = SAMPLE["text"].tolist() * 8, NounExtractor(opening=40)
    alone = [extractor.transform([text])[0] for text in texts[:150]]
    assert extractor.set_params(n_jobs=2).transform(texts) == alone * 8


@pytest.mark.parametrize("opening", [0, 1.5, "all"])
def test_a_bad_opening_is_refused(opening):
    with pytest.raises(ValueError, match="opening"):
        NounExtractor(opening=opening).transform(["火災"])
