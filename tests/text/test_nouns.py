import pickle
import shutil
import subprocess
import sys
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import fugashi
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.pipeline import make_pipeline

from sktdt import NounExtractor
from sktdt.datasets import load_sample, make_stream
from sktdt.text._tagger import BUNDLED_DICTIONARY, normalize

TEXTS = load_sample()["text"].tolist()


def nouns(text, **params):
    return NounExtractor(**params).transform([text])[0]


def test_plain_nouns_equal_a_loop_over_features():
    tagger = fugashi.GenericTagger(f'-d "{BUNDLED_DICTIONARY}" -r "{BUNDLED_DICTIONARY}/mecabrc"')
    # Places with ヶ are joined up where MeCab cuts them.
    for text in (normalize(text).replace("ヶ", "") for text in TEXTS):
        expected = [
            word.surface
            for word in tagger(normalize(text))
            if word.feature[:2] in (("名詞", "普通名詞"), ("名詞", "固有名詞"))
            and word.surface.isalpha()
            and not word.surface.isascii()
        ]
        found = nouns(text, compounds=False, stop_words=None)
        assert [word for word in found if not word.isascii()] == expected


def test_compounds_are_adjacent_pairs_and_whole_runs():
    assert nouns("東京都知事の選挙") == [
        "東京",
        "都",
        "東京都",
        "知事",
        "都知事",
        "東京都知事",
        "選挙",
    ]
    assert "再逮捕" in nouns("男を再逮捕した。")
    assert "会社役員" not in nouns("会社 役員、会社、役員")


def test_numbers_count_only_inside_compounds():
    assert nouns("3.5キロを1,000人と42が") == ["3.5キロ", "1,000人"]


def test_names_keep_their_spelling():
    assert nouns("伊藤と伊東と𠀋田がトラックで") == ["伊藤", "伊東", "𠀋", "田", "𠀋田", "トラック"]
    assert nouns("伊藤の工場", repeat_names=True) == ["伊藤", "伊藤", "工場"]


def test_latin_words_are_lower_cased():
    assert nouns("The ECB's A380 deal in ZÜRICH") == ["ecb", "a380", "deal", "zürich"]
    assert nouns("ＮＨＫとNHK") == ["nhk", "nhk"]


def test_stop_words_are_normalised_like_the_text():
    assert nouns("the NHKの火災と工場", stop_words={"ＮＨＫ", "火災"}) == ["the", "工場"]
    with pytest.raises(ValueError, match="stop_words"):
        nouns("火災", stop_words="火災")


@pytest.mark.parametrize(
    "written",
    [
        "ｶﾞｽの工場で男を逮捕",
        unicodedata.normalize("NFD", "ガスの工場で男を逮捕"),
        "\ufeffガスの\u3000工場で\xa0男を逮捕\r\n",
        "ガスの工場で男を逮\n捕",
        "ガスの工場で男を逮\r\n捕",
        "ガスの工場で男を逮\u200b捕",
        "ガスの\0工場で\x01男を\x02逮捕",
        "ガスの\ud800工場で男を逮捕",
        "ガスの" + " " * 70_000 + "工場で男を逮捕",
    ],
    ids=range(9),
)
def test_awkward_text_loses_nothing(written):
    assert nouns(written) == ["ガス", "工場", "男", "逮捕"]


@pytest.mark.parametrize(
    ("unit", "times"), [("ab ", 220_000), ("工場で火災が起きた。", 110_000), ("工場の", 9000)]
)
def test_text_of_any_length(unit, times):
    assert nouns(unit * times) == nouns(unit) * times


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(st.text(st.characters() | st.sampled_from("東京逮捕ア1., \n\0aA")), max_size=4))
def test_any_text_gives_pieces_of_itself_whatever_its_neighbours(texts):
    rows = NounExtractor().transform(texts)
    assert rows == [nouns(text) for text in texts]
    for text, row in zip(texts, rows, strict=True):
        lowered = "".join(c.lower()[0] if ord(c) < 0x2000 else c for c in normalize(text))
        assert all(token and token in lowered for token in row)


def test_threads_processes_and_pickles_agree():
    texts = make_stream(400, random_state=0)["text"].tolist()
    extractor = NounExtractor()
    expected = extractor.transform(texts)
    assert NounExtractor(n_jobs=2).transform(texts) == expected
    assert pickle.loads(pickle.dumps(extractor)).transform(texts[:3]) == expected[:3]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda text: extractor.transform([text])[0], texts)) == expected


def test_an_undownloaded_unidic_does_not_shadow_ours(tmp_path):
    (tmp_path / "unidic.py").write_text("DICDIR = 'missing'")
    code = "from sktdt.text._tagger import *; print(Tagger('%m|', '%m|').parse('a b'))"
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.stdout.strip() == "a|b|", done.stderr


def test_user_dictionary(tmp_path):
    source, compiled = tmp_path / "words.csv", tmp_path / "my words.dic"
    source.write_text("ぬるもち堂,4786,4786,-5000,名詞,固有名詞,一般\n", encoding="utf-8")
    builder = shutil.which("fugashi-build-dict", path=Path(sys.executable).parent)
    options = ["-d", BUNDLED_DICTIONARY, "-u", "words.dic", "-f", "utf8", "-t", "utf8", source.name]
    subprocess.run([builder, *options], cwd=tmp_path, check=True, capture_output=True)
    (tmp_path / "words.dic").rename(compiled)
    assert "ぬるもち堂" not in nouns("ぬるもち堂で火災")
    assert nouns("ぬるもち堂で火災", user_dictionary=compiled) == ["ぬるもち堂", "火災"]
    late = "市が発表した。" * 3 + "ぬるもち堂で火災"
    assert "ぬるもち堂" in nouns(late, user_dictionary=compiled, opening=5)


def test_a_named_system_dictionary_is_read_by_its_features():
    named = NounExtractor(dictionary=BUNDLED_DICTIONARY, repeat_names=True)
    assert named.transform(TEXTS) == NounExtractor(repeat_names=True).transform(TEXTS)


@pytest.mark.parametrize("name", ["dictionary", "user_dictionary"])
def test_a_missing_dictionary_is_named(name):
    with pytest.raises(ValueError, match="nowhere"):
        nouns("火災", **{name: "nowhere"})


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ("火災", "bare string"),
        (["火災", None], "Row 1.*missing"),
        (["火災", np.nan], "Row 1.*missing"),
        ([["火災"]], "Row 0.*must be a string"),
    ],
)
def test_bad_input_names_the_row(X, message):
    with pytest.raises(ValueError, match=message):
        NounExtractor().transform(X)


def test_a_pipeline_may_end_in_it():
    assert make_pipeline(NounExtractor()).fit(["火災"]).transform(["", "工場"]) == [[], ["工場"]]
