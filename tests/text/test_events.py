import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sktdt import EventExtractor
from sktdt.datasets import load_sample
from sktdt.text import _events
from sktdt.text._predicates import event_of, predicate_of
from sktdt.text._sentences import split_sentences


def events(sample, **params):
    *symbols, end = EventExtractor(**params).transform([sample])[0]
    assert end == "EOS"
    return symbols


# The past, the stem before ます, the stem before ない, and the passive stem.
VERBS = [
    ("逮捕した", "逮捕し", "逮捕し", "逮捕され"),
    ("再調査した", "再調査し", "再調査し", "再調査され"),
    ("明らかにした", "明らかにし", "明らかにし", "明らかにされ"),
    ("奪った", "奪い", "奪わ", "奪われ"),
    ("書いた", "書き", "書か", "書かれ"),
    ("防いだ", "防ぎ", "防が", "防がれ"),
    ("刺した", "刺し", "刺さ", "刺され"),
    ("撃った", "撃ち", "撃た", "撃たれ"),
    ("運んだ", "運び", "運ば", "運ばれ"),
    ("盗んだ", "盗み", "盗ま", "盗まれ"),
    ("殴った", "殴り", "殴ら", "殴られ"),
    ("認めた", "認め", "認め", "認められ"),
    ("命じた", "命じ", "命じ", "命じられ"),
    ("見つけた", "見つけ", "見つけ", "見つけられ"),
    ("取り押さえた", "取り押さえ", "取り押さえ", "取り押さえられ"),
]


@pytest.mark.parametrize(("past", "polite", "negative", "passive"), VERBS)
def test_politeness_and_aspect_merge_while_voice_and_negation_stay(past, polite, negative, passive):
    te = past[:-1] + {"た": "て", "だ": "で"}[past[-1]]
    forms = {
        past: [past, f"{polite}ました", f"{te}いた", f"{te}いました", f"{te}しまった"],
        f"{negative}なかった": [f"{negative}なかった", f"{polite}ませんでした", f"{te}いなかった"],
        f"{passive}た": [f"{passive}た", f"{passive}ました", f"{passive}ていた"],
        f"{passive}なかった": [f"{passive}なかった", f"{passive}ませんでした"],
    }
    for symbol, written in forms.items():
        assert events("".join(f"当局はそれを{form}。" for form in written)) == [symbol] * len(
            written
        )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("男を再逮捕した。男を緊急逮捕した。", ["再逮捕した", "緊急逮捕した"]),
        ("会長を再選出した。菌が再検出された。", ["再選出した", "再検出された"]),
        ("案を再度示した。対応を再三促した。橋を再建した。", ["示した", "促した", "再建した"]),
        ("足をけがした。選手がけがしました。", ["けがした", "けがした"]),
        ("被害はなかった。被害はありませんでした。", []),
        ("男を同日逮捕した。男2人逮捕した。", ["逮捕した", "逮捕した"]),
        ("犬が死んだ。もし逮捕したら。", ["死んだ"]),
        ("事実が分かった。事実がわかった。", ["分かった", "分かった"]),
        ("式を行った。式をおこなった。式を行なった。", ["行った"] * 3),
        ("家に帰った。学校へ行きました。", ["帰った", "行った"]),
        ("方針をあきらかにした。事実が明らかになった。", ["明らかにした", "明らかになった"]),
        ("けがをした。怪我をしました。", ["けがをした", "けがをした"]),
        ("110番通報があった。", ["通報があった"]),
        ("試合に勝てなかった。危機を回避することができた。", ["勝てなかった", "回避できた"]),
        ("大臣を辞任させられた。", ["辞任させられた"]),
        ("学生だった。課題であった。高かった。無事でした。問題ではありませんでした。", []),
        ("特定を急ぐ。とみている。逮捕したという。これはあなた。", []),
        ("「男を逮捕した。」と話した。", ["話した"]),
        ("男を逮捕した＝共同。現場を調べた＝写真。", ["逮捕した", "調べた"]),
        ("男を逮捕した（共同）。男を起訴した。【写真】", ["逮捕した", "起訴した"]),
        ("3.5キロ走った．家に着いた.", ["走った", "着いた"]),
        ("ﾄﾗｯｸが横転した｡男を逮\u200b捕した！男を起\n訴した", ["横転した", "逮捕した", "起訴した"]),
        ("", []),
    ],
)
def test_symbols(text, expected):
    assert events(text) == expected


def test_the_papers_table_2_gives_its_table_3():
    document = (
        "23日午前2時ごろ、... 署員が女性の焼死体を発見した。\n"
        "... 殺人事件と断定、三島署に捜査本部を設置した。...\n"
        "...、さんが焼殺された事件で、... 事情聴取を始めた。\n"
        "...、さんが殺害された事件で、...、 容疑者を逮捕・監禁、強盗などの疑いで逮捕した。...\n"
        "...、 容疑者が30日、... 殺害を認める供述を始めた。...\n"
        "...、捜査本部は13日、... 容疑者を殺人容疑で再逮捕した。容疑者は容疑を認めている。"
    )
    expected = ["発見した", "設置した", "始めた", "逮捕した", "始めた", "再逮捕した"]
    assert events(document) == events(document.splitlines()) == expected


def test_a_story_is_read_from_first_paragraphs_and_a_text_whole():
    story = ["宝石が盗まれた。\n店は休業した。", "男を逮捕した。"]
    assert events(story) == ["盗まれた", "逮捕した"]
    assert events(story, first_paragraph=False) == ["盗まれた", "休業した", "逮捕した"]
    assert events(story[0]) == ["盗まれた", "休業した"]
    assert events([]) == []


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_frame_of_articles_is_read_in_date_order(frame):
    story = frame(
        {"date": ["2020-02-01", "2020-01-01"], "text": ["男を逮捕した。", "金を奪った。"]}
    )
    assert events(story) == ["奪った", "逮捕した"]
    assert EventExtractor().transform(story) == [["逮捕した", "EOS"], ["奪った", "EOS"]]


def test_trace_names_each_symbols_sentence():
    story = ["雨だった。川があふれた。", "住民が避難しました。"]
    trace = EventExtractor().trace(story)
    assert trace["event"].tolist() == events(story)
    assert trace["article"].tolist() == [0, 1]
    assert trace["sentence"].tolist() == ["川があふれた。", "住民が避難しました。"]


def test_tagging_only_the_end_gives_what_the_whole_sentence_gives():
    sentences = [s for text in load_sample()["text"] for s in split_sentences(text)]
    past = [sentence for sentence in sentences if sentence.endswith("た。")]
    same = [event_of(predicate_of(sentence)) == event_of(sentence[:-1]) for sentence in past]
    assert len(same) > 200
    assert np.mean(same) > 0.99


@pytest.mark.parametrize(
    "noise",
    ["a " * 300_000, "あ" * 500_000, "「" * 50_000, "(あ" * 50_000, " " * 70_000, "\0\ud800"],
    ids=range(6),
)
def test_awkward_text_loses_no_event(noise):
    text = f"男を逮捕した。{noise}。男を起訴した。"
    assert events(text) == events([text]) == ["逮捕した", "起訴した"]


PIECES = "た だ ん し て い で は が を に と の こと "
PIECES += "でき なかっ ませ でし れ せ あっ なっ 再 逮捕 3 「 」 ( ) 。 、 ."


@settings(derandomize=True, deadline=None, max_examples=500)
@given(st.lists(st.sampled_from([*PIECES.split(), "\n", " "]), max_size=8))
def test_any_text_gives_symbols_in_the_past_that_trace_back(pieces):
    text = "".join(pieces) + "た。"
    symbols = events(text)
    assert all(symbol.endswith(("た", "だ")) for symbol in symbols)
    assert EventExtractor().trace(text)["event"].tolist() == symbols


def test_processes_give_the_same_events(monkeypatch):
    monkeypatch.setattr(_events, "_WORTH_PROCESSES", 0)
    texts = load_sample()["text"].tolist() * 6
    assert EventExtractor(n_jobs=2).transform(texts) == EventExtractor().transform(texts)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ("男を逮捕した。", "bare string"),
        (["男を逮捕した。", None], "Row 1: the text is missing"),
        (["男を逮捕した。", 3], "Row 1 is neither a text nor a story"),
        ([[], ["男を逮捕した。", np.nan]], "Row 1 is neither.*Row 1: the text is missing"),
    ],
)
def test_bad_input_names_the_row(X, message):
    with pytest.raises(ValueError, match=message):
        EventExtractor().transform(X)
