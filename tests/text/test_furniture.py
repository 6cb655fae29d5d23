import pickle
import sys
from copy import deepcopy

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.exceptions import NotFittedError

from sktdt import FurnitureRemover
from sktdt.datasets import load_sample
from sktdt.persistence import load, save
from sktdt.text import plain_text

HEADLINES = [
    "港の冷凍倉庫で火災",
    "山岳鉄道が大雪で運休",
    "製菓会社が新工場を建設",
    "霧野高校が決勝に進出",
    "県議会が予算案を可決",
    "水族館でラッコが誕生",
]
TEXTS = [f"3日、{headline}したことが分かった。" for headline in HEADLINES]


def online(X):
    return FurnitureRemover().partial_fit_transform(X).texts


def same_state(first, second):
    one, other = first.export_state(), second.export_state()
    return all(np.array_equal(one[key], other[key]) for key in one)


@pytest.mark.parametrize(
    ("form", "clean"),
    [
        ("{}（杉里かわら版） - もちポータル", HEADLINES),
        ("{}｜もちポータル", HEADLINES),
        ("{}（杉里スポーツ） - Mochi!ニュース", HEADLINES),
        ("{} | もちポータル 地域の話題をいち早くお届けする総合情報サイト", HEADLINES),
        ("{} :: もちポータル", HEADLINES),
        ("{}　もちポータル", HEADLINES),
        ("もちポータル　{}", TEXTS),
        ("{} | 地域 | もちポータル", HEADLINES),
        ("もち便り｜{}", HEADLINES),
        ("{}：杉里新聞デジタル", HEADLINES),
        ("{}　杉里新聞", HEADLINES),
        ("【まちかど探検】{}", HEADLINES),
        ("{}［まちかど探検］", HEADLINES),
        ("【杉里新聞】この記事は会員限定です。{}", TEXTS),
        ("杉里新聞デジタル　{}", TEXTS),
        ("もち便り 2024年5月{n}日号\n{}", TEXTS),
        ("地域の今を毎朝お届け。{}", TEXTS),
        ("{}（山田花子）", TEXTS),
        ("{}\n購読のお申し込みは、お近くの販売店までお願いします。\n© 杉里社", TEXTS),
    ],
)
def test_furniture_goes_from_its_second_appearance(form, clean):
    furnished = [form.format(text, n=n) for n, text in enumerate(clean)]
    assert online(furnished)[1:] == clean[1:]
    assert FurnitureRemover().fit_transform(furnished).texts == clean


@pytest.mark.parametrize(
    "form",
    [
        "杉里新聞デジタル{}",
        "{}\n雨の日も風の日も、皆さまの暮らしに寄り添う情報を毎朝お届けしています。",
    ],
)
def test_doubtful_furniture_goes_after_a_few_appearances(form):
    assert online([form.format(text) for text in TEXTS])[3:] == TEXTS[3:]


def test_outlets_that_appear_once_go_by_their_name_or_by_the_habit_of_the_stream():
    assert online(["倉庫で火災（杉里日報）", "倉庫で火災（杉里町）"]) == [
        "倉庫で火災",
        "倉庫で火災（杉里町）",
    ]
    outlets = ["Mochi", "まめ便", "ZAKKA", "くらし帖", "Tabi", "のりもの"]
    for form in ("{}（{}）", "{} - {}", "{}｜{}"):
        assert online(list(map(form.format, HEADLINES, outlets)))[2:] == HEADLINES[2:]


@pytest.mark.parametrize(
    "texts",
    [
        [TEXTS[0] + "消防が原因を調べている。"] * 12,
        [f"{headline}\n{TEXTS[0]}{TEXTS[1]}" for headline in HEADLINES],
        [f"{text}山林火災は先月、笹倉山で起きた。" for text in TEXTS],
        [f"笹倉山の火災で{text}笹倉山の火災は延焼が続いている。" for text in TEXTS],
        [f"笹倉山火災　{headline}" for headline in HEADLINES],
        [f"杉里テレビ {headline}" for headline in HEADLINES],
        ["笹倉山火災で避難指示", *(f"【笹倉山火災】{headline}" for headline in HEADLINES)],
        ["霧野が 3 - 1 で勝利", "沢見が 2 - 1 で勝利", "杉里が 4 - 1 で勝利"],
    ],
    ids=["reprint", "retitled", "past", "background", "name", "outlet", "tag", "score"],
)
def test_what_a_story_repeats_stays(texts):
    assert online(texts) == texts
    assert FurnitureRemover().fit_transform(texts).texts == texts


def test_a_place_that_ends_some_headlines_stays():
    texts = [text + "　杉里中央区" * (row % 2) for row, text in enumerate(HEADLINES)]
    assert online(texts) == texts


def test_a_headline_stays_whoever_reprints_it():
    outlets = ["Mochi", "まめ便", "くらし帖", "杉里日報", "のりもの", "旅行情報館"]
    assert all(HEADLINES[0] in text for text in online([f"{HEADLINES[0]} - {o}" for o in outlets]))


def test_clean_articles_are_left_alone():
    news = load_sample()
    cleaned = FurnitureRemover().fit_transform(news)
    assert (cleaned.texts, cleaned.titles) == (news["text"].tolist(), news["title"].tolist())


def test_order_and_dates_are_kept_and_nothing_is_emptied():
    notice = "この記事は会員限定です。"
    dates = ["2024-05-03", "2024-05-01", "2024-05-02"]
    news = pd.DataFrame({"title": ["火災", "", "（杉里日報）"], "text": notice, "date": dates})
    cleaned = FurnitureRemover().fit_transform(news)
    assert cleaned.titles == ["火災", "", "（杉里日報）"]
    assert cleaned.texts == ["", notice, notice]
    assert cleaned.dates.astype("datetime64[D]").astype(str).tolist() == dates


PIECES = [*"【】（）。\n ｜.！a\ud800𠮷", " - ", "新聞", "火災", "た", "©", *HEADLINES]


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=90).map("".join)), st.integers(0, 9))
def test_any_stream_only_loses_characters_and_batches_do_not_matter(texts, cut):
    whole, parts = FurnitureRemover(), FurnitureRemover()
    cleaned = whole.partial_fit_transform(texts).texts
    batches = (parts.partial_fit_transform(batch).texts for batch in (texts[:cut], texts[cut:]))
    assert [text for batch in batches for text in batch] == cleaned
    assert same_state(whole, parts)
    for text, result in zip(map(plain_text, texts), cleaned, strict=True):
        letters = iter(text)
        assert all(letter in letters for letter in result)
        assert bool(result.strip()) == bool(text.strip())


def test_a_long_text_loses_both_ends():
    texts = [f"【まちかど探検】{text * 100}\nもち便り" for text in TEXTS]
    assert online(texts)[1:] == [text * 100 for text in TEXTS[1:]]


MENU = [f"{first}{second}欄" for first in "海山川空森" for second in "東西南北春夏秋冬"]


@pytest.mark.parametrize("gap", ["\n", " ", " | "])
def test_a_long_menu_goes_at_either_end(gap):
    menu = gap.join(MENU)
    assert online([f"{menu}{gap}{text}" for text in TEXTS])[3:] == TEXTS[3:]
    assert online([f"{text * 50}\n{menu}" for text in TEXTS])[3:] == [t * 50 for t in TEXTS[3:]]


@pytest.mark.parametrize(
    "form", ["火災 {} 警察 消防 住民 午後 現場 原因 調査", "{} は 県 の 発表 で 分かっ た 。"]
)
def test_words_between_spaces_are_no_menu(form):
    texts = [form.format(headline) + f" {headline[:4]}" for headline in HEADLINES]
    assert all(form[3:-2].strip("{} ") in text for text in online(texts))


def test_transform_is_frozen():
    with pytest.raises(NotFittedError):
        FurnitureRemover().transform(TEXTS)
    remover = FurnitureRemover().fit(TEXTS)
    before, tagged = deepcopy(remover), [f"【まちかど探検】{text}" for text in HEADLINES]
    assert remover.transform(tagged).texts == tagged
    assert same_state(remover, before)


def test_a_saved_stream_continues(tmp_path):
    tagged = [f"【まちかど探検】{text}" for text in TEXTS]
    remover = FurnitureRemover().fit(tagged[:1])
    save(remover, tmp_path / "model.sktdt")
    for copy in (load(tmp_path / "model.sktdt"), pickle.loads(pickle.dumps(remover))):
        assert same_state(copy, remover)
        assert copy.partial_fit_transform(tagged[1:]).texts == TEXTS[1:]
    with pytest.raises(ValueError, match="places"):
        remover.import_state(remover.export_state() | {"places": np.array([-1])})


@pytest.mark.parametrize("method", ["fit", "partial_fit", "fit_transform"])
def test_an_interrupted_update_changes_nothing(method):
    tagged = [f"【まちかど探検】{text}" for text in TEXTS]
    remover = FurnitureRemover().fit(tagged[:1])
    before, countdown = deepcopy(remover), 0

    def interrupt(frame, event, argument):
        nonlocal countdown
        if event == "line" and frame.f_code.co_name in ("_start", "_clean", "_clean_fields"):
            countdown -= 1
            if countdown < 0:
                raise KeyboardInterrupt
        return interrupt

    for line in range(1000):
        countdown, tracer = line, sys.gettrace()
        sys.settrace(interrupt)
        try:
            getattr(remover, method)(tagged[1:3])
            break
        except KeyboardInterrupt:
            assert same_state(remover, before)
        finally:
            sys.settrace(tracer)
    assert line > 15
    assert not same_state(remover, before)
