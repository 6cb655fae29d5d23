import csv
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from sktdt import NounExtractor
from sktdt.text._tagger import BUNDLED_DICTIONARY
from sktdt.text._user_dictionary import _entries

WORDS = [
    "ＪＲ北極鉄道",
    "ﾇﾙﾓﾁ堂の森",
    "髙嶺の沢ケ谷",
    "(株)山の田商店",
    "㈱ほのか",
    "ぬる,もち",
    "＆ぬるり",
]
ROWS = [[word, 4786, 4786, -5000, "名詞", "固有名詞", "一般"] for word in WORDS]
ROWS.append([WORDS[0], 4786, 4785, 9000, "名詞", "普通名詞", "一般"])


@pytest.fixture(scope="module")
def dictionary(tmp_path_factory):
    folder = tmp_path_factory.mktemp("words")
    with open(folder / "words.csv", "w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(ROWS)
    builder = shutil.which("fugashi-build-dict", path=Path(sys.executable).parent)
    command = [builder, "-d", BUNDLED_DICTIONARY, "-u", "words.dic", "words.csv"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return (folder / "words.dic").rename(folder / "社名, 地名.dic")


def test_entries_are_read_back(dictionary):
    assert sorted(_entries(dictionary.read_bytes())) == sorted(ROWS)


@pytest.mark.parametrize(
    ("written", "token"),
    [
        ("ＪＲ北極鉄道", "jr北極鉄道"),
        ("JR北極鉄道", "jr北極鉄道"),
        ("ヌルモチ堂の森", "ヌルモチ堂の森"),
        ("高嶺の沢ヶ谷", "高嶺の沢ヶ谷"),
        ("（株）山の田商店", "山の田商店"),
        ("(株)ほのか", "ほのか"),
        ("&ぬるり", "ぬるり"),
        ("ぬる,もち", "ぬる,もち"),
    ],
)
def test_an_entry_matches_in_any_spelling(dictionary, written, token):
    extractor = NounExtractor(user_dictionary=dictionary, compounds=False)
    assert extractor.transform([f"{written}で火災", f"火災は {written}で"]) == [
        [token, "火災"],
        ["火災", token],
    ]
