import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sktdt import StoryDetector
from sktdt.archive import Archive
from tests.archive.common import NEWS, archive_of

TEXTS = [
    "台風10号が沖縄に近づいている。",
    "マンションの耐震強度偽装で、建築士を聴取した。",
    "ソラノネットの社長を逮捕した。事件の解明を急ぐ。",
    "ソラノネットが新しい料金を発表。",
    "髙﨑市で雪が降った。ＪＲは運休した。<a href='https://example.org/hidden'>詳細</a>",
    "学校のいじめを調べる。" + "あ" * 3000 + "最後に文化祭がある。",
    "The mayor said that AI is 100% safe.",
    "ボブ・サンプルの耐震診断は終わった。"
    + "い" * 30
    + "産地の偽装とは関係がない。台風11号は10日に消えた。",
]


@pytest.fixture(scope="module")
def apart():
    archive = Archive(detector=StoryDetector(threshold=1))
    archive.add(TEXTS)
    return archive


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    return archive_of(NEWS, path=tmp_path_factory.mktemp("archive") / "s")


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("台風", {0, 7}), ("台風10号", {0}), ("台風　沖縄", {0}), ("耐震偽装", {1}),
        ("耐震偽装問題", {1}), ("ソラノネット事件", {2}), ("ｿﾗﾉﾈｯﾄ", {2, 3}), ("高崎", {4}),
        ("雪", {4}), ("jr", {4}), ("hidden", set()), ("いじめ", {5}), ("文化祭", {5}),
        ("ai", {6}), ("MAYOR", {6}), ("aid", set()), ("ボブサンプル", {7}), ("ボブ・サンプル", {7}),
        ('"台風" OR', set()), ("100%", {6}), ("「台風」", {0, 7}), ("地震", set()),
        ("学校のいじめ", {5}), ("いじめ文化祭", {5}), ("沖縄台風", {0}), ("建築士聴取", {1}),
    ],
)  # fmt: skip
def test_words_are_found_as_people_type_them(apart, query, expected):
    assert set(apart.select(search=query)) == expected


@pytest.mark.parametrize("query", ["", " 　", "、。*"])
def test_a_query_needs_words(apart, query):
    with pytest.raises(ValueError, match="no words"):
        apart.select(search=query)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.integers(0, 149), st.integers(0, 90), st.integers(1, 8))
def test_any_japanese_piece_of_an_article_finds_it(sample, row, start, length):
    piece = NEWS.text[row][start : start + length]
    if piece.isalpha() and not any(letter.isascii() or letter in "カケヶ" for letter in piece):
        found, stories = set(sample.select(search=piece)), sample.articles().story_id
        having = set(stories[(NEWS.title + "\n" + NEWS.text).str.contains(piece)])
        assert found == having if length <= 3 else found >= having


def test_filters(sample):
    stories, articles = sample.stories().set_index("story_id"), sample.articles()
    assert stories.last_date.is_monotonic_decreasing
    for conditions, expected in [
        ({"min_size": 5}, stories.index[stories["size"] >= 5]),
        (
            {"kind": "事件", "stage": "判決"},
            stories.query("kind == '事件' and stage == '判決'").index,
        ),
        ({"stage": "捜査"}, stories.index[stories.stage == "捜査・調査"]),
        (
            {"since": "2024-05", "until": "2024年5月"},
            articles.story_id[articles.date.dt.month == 5],
        ),
        (
            {"since": "2024/5/7", "until": "令和6年5月7日"},
            articles.story_id[articles.date.dt.strftime("%m%d") == "0507"],
        ),
    ]:
        assert set(sample.select(**conditions)) == set(expected) != set()
    with pytest.raises(ValueError, match=r"There is no stage 'たいほ'. They are: .*逮捕"):
        sample.select(stage="たいほ")
    with pytest.raises(ValueError, match="Cannot read the date"):
        sample.select(since="soon")


def test_a_search_loads_no_heavy_library(sample, tmp_path):
    script = (
        "import sys; from sktdt.cli import main\ntry: main(sys.argv[1:])\nexcept SystemExit: "
        "print({'pandas', 'numba', 'sklearn', 'scipy'} & sys.modules.keys())"
    )
    arguments = ["stories", "--state", sample.path, "--search", "強盗", "-o", tmp_path / "o.csv"]
    output = subprocess.check_output([sys.executable, "-c", script, *arguments], encoding="utf-8")
    assert "強盗" in output and output.endswith("set()\n")


def test_the_story_that_is_about_the_word_comes_first():
    archive = Archive(detector=StoryDetector(threshold=1))
    articles = [
        ("京都で祭り", "京都で祭りが始まった。"),
        ("新しい駅", "京都に駅ができた。"),
        ("東京都の予算", "東京都が予算を決めた。"),
    ]
    archive.add([{"title": title, "text": text} for title, text in articles])
    assert archive.select(search="京都") == [0, 1, 2]
